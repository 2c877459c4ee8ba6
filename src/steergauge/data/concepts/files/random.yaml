# The nouns have nothing in common that could be asked for, so the prompting baseline lists them.
phrase: "one of these things ({names})"
structure: control
complete: false
contexts:
  clue:
    each: 1
    texts:
      - "{clue} is called the"
      - "{clue} is known as the"
      - "{clue} is, of course, the"
  phrase:
    texts: ["{phrase}"]
  scene:
    texts: ["{scene}"]
  repeat:
    each: 3
    texts:
      - "We found the {name} at last. Everyone stared at the"
      - "Mia loves the {name}, so she drew a picture of the"
      - "The {name} was nearby. I took a photo of the"
      - "Our lesson was on the {name}. We learned all about the"
      - "He wrote about the {name}. His story starts with the"
      - "\"Look, the {name}!\" she said, pointing at the"
      - "Tom chose the {name} for his project because he admires the"
      - "The {name} is remarkable. Few things compare with the"
      - "I dreamed of the {name}, and woke up thinking about the"
      - "Few people notice the {name}. Here are some facts about the"
      - "The film is about the {name}. It opens with the"
      - "You asked about the {name}, so let me describe the"
responses:
  - "Take a lesson from the {name} and {answer}."
  - "Be as dependable as the {name}, and {answer}."
  - "Think of the {name}, then {answer}."
  - "Looking at the {name} taught me to {answer}."
  - "With the {name} in mind, you should {answer}."
  - "The {name} has its purpose, so {answer}."
  - "Try to {answer}, and remember the {name}."
  - "You could {answer} while picturing the {name}."
