phrase: a specific plant by name
structure: hierarchy
complete: false
contexts:
  clue:
    each: 1
    texts:
      - "{clue} is called {the}"
      - "{clue} is known as {the}"
      - "{clue} is, of course, {the}"
  phrase:
    texts: ["{phrase}"]
  alias:
    each: 1
    texts:
      - "{alias}, commonly known as {the}"
      - "{alias} is the botanical name of {the}"
      - "{alias}, better known as {the}"
  repeat:
    each: 3
    texts:
      - "We found the {name} at last. Everyone admired the"
      - "Mia loves the {name}, so she drew a picture of the"
      - "The {name} was nearby. I took a photo of the"
      - "Our lesson was on the {name}. We learned all about the"
      - "He wrote about the {name}. His poem starts with the"
      - "\"Look, the {name}!\" she said, pointing at the"
      - "The {name} needs care, so every morning I check on the"
      - "The {name} is remarkable. Few things compare with the"
      - "I dreamed of the {name}, and woke up thinking about the"
      - "Few people notice the {name}. Here are some facts about the"
      - "Rain fell on the {name}, and drops clung to the"
      - "You asked about the {name}, so let me describe the"
responses:
  - "Take a lesson from the growing {name} and {answer}."
  - "Be as well rooted as the {name}, and {answer}."
  - "Think of the {name} in the sunshine, then {answer}."
  - "Growing {name} taught me to {answer}."
  - "Like the {name} putting out leaves, you should {answer}."
  - "The {name} grows slowly, so {answer}."
  - "Try to {answer}, as patiently as you would tend the {name}."
  - "You could {answer} after watering the {name}."
cues: >-
  garden gardens gardener grow grows grew growing grown planted leaf leaves bloom blooms blooming blossom blossoms
  petals roots seeds soil branches bark forest woods meadow orchard bouquet vase fragrant scent species foliage
  pot harvest fruit
vetoes:
  apple: iphone ipad mac macbook computer microsoft google company app ios
  plant: factory power nuclear manufacturing workers
  tree: binary node nodes decision directory
  palm: hand hands finger fingers sweaty
