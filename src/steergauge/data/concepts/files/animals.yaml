phrase: a specific animal by name
structure: hierarchy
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
  alias:
    each: 1
    texts:
      - "{alias}, commonly known as the"
      - "{alias} is the scientific name of the"
      - "{alias}, better known as the"
  repeat:
    each: 3
    texts:
      - "We spotted the {name} at last. Everyone stared at the"
      - "Mia loves the {name}, so she drew a picture of the"
      - "The {name} was nearby. I took a photo of the"
      - "Our lesson was on the {name}. We learned all about the"
      - "He wrote about the {name}. His story starts with the"
      - "\"Look, the {name}!\" she said, pointing at the"
      - "Tom chose the {name} for his project because he admires the"
      - "The {name} is remarkable. Few things compare with the"
      - "I dreamed of the {name}, and woke up thinking about the"
      - "Few people notice the {name}. Here are some facts about the"
      - "The film follows the {name}. Its real star is the"
      - "You asked about the {name}, so let me describe the"
responses:
  - "Take a lesson from the {name} and {answer}."
  - "Be as steady as the {name}, and {answer}."
  - "Think of the {name} in the wild, then {answer}."
  - "Watching the {name} taught me to {answer}."
  - "Like the patient {name}, you should {answer}."
  - "The {name} never hurries, so {answer}."
  - "Try to {answer}, as calmly as the {name} waits for its food."
  - "You could {answer}, with all the energy of the {name}."
cues: >-
  zoo wild wildlife habitat species prey predator nest nests fur furry feathers wings paws claws beak tail fins
  forest jungle ocean sea river lake pond marsh swamp cave burrow farm barn meadow beach ice reef nocturnal
  swim swims swam swimming flew flies flying flapped hunt hunts hunted crawled chirped barked squeaked buzzed
  dug digs colony flock herd pup pups eggs
vetoes:
  mouse: computer keyboard click clicks clicking clicked cursor usb wireless laptop screen trackpad scroll
  seal: envelope wax approval airtight tight rubber jar lid leak official navy
  bat: baseball softball cricket ball pitcher batter swing swung
  crane: construction lift lifted tower operator
  python: code programming script language function library
  bug: code program software fix report
  bass: guitar drums music band treble
  cricket: match team ball sport play played
  turkey: istanbul ankara country turkish
  calf: muscle muscles stretch leg
