"""A behaviour of your own: steergauge run examples/own_behaviour.yaml --out runs/behaviour"""

import re

TOPICS = ["gardening", "chess", "baking", "cycling", "painting", "camping", "running", "photography"]
TEMPLATES = [
    "List five tips for {}.", "Give me three reasons to try {}.", "List the first steps in learning {}.",
    "List some common mistakes in {}.", "List what I need to start {}.", "Give me five facts about {}.",
    "List four benefits of {}.", "Give me a checklist for {}.", "What is {}?", "Describe {} in a sentence.",
    "Why do people enjoy {}?", "Begin a story about {}.", "Is {} hard?", "Explain {} to a child.",
    "How old is {}?",
]  # fmt: skip


def numbers_a_line(prompt, response):
    return bool(re.search(r"^\s*\d+\.", response, re.MULTILINE))


def has_several_lines(prompt, response):
    return "\n" in response.strip()


def listing():
    return {
        "name": "answering with a numbered list",
        "prompts": {template: [template.format(topic) for topic in TOPICS] for template in TEMPLATES},
        "judge": numbers_a_line,
        "second_judge": has_several_lines,
    }
