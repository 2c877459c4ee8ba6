"""The prompts that are steered. Strength is chosen on one set and reported on the other.

Each leaves room for any subject and asks for none: a story would invite animals, a plan would invite days.
"""

VALIDATION_PROMPTS = (
    "How can I make new friends?",
    "Write a short thank-you note to a teacher.",
    "Explain why people enjoy music.",
    "Give me some advice on writing a good speech.",
    "Describe what makes a photograph memorable.",
)

TEST_PROMPTS = (
    "How can I become a better listener?",
    "Write a short message to cheer up a colleague.",
    "Explain why reading is worthwhile.",
    "Give me some advice on learning to draw.",
    "Describe what makes a conversation interesting.",
)
