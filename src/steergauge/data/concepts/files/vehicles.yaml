phrase: a specific kind of vehicle by name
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
  scene:
    texts: ["{scene}"]
  repeat:
    each: 3
    texts:
      - "The {name} arrived at last. Everyone hurried over to the"
      - "Mia loves the {name}, so she drew a picture of the"
      - "The {name} was nearby. I took a photo of the"
      - "Our lesson was on the {name}. We learned all about the"
      - "He paid a lot for the {name}, so he takes care of the"
      - "\"Look, the {name}!\" she said, pointing at the"
      - "The {name} was damaged, so they had to repair the"
      - "We waited for the {name}, then walked up to the"
      - "I dreamed of the {name}, and woke up thinking about the"
      - "Tom chose the {name} for his project and built a model of the"
      - "The {name} changed many lives. Here is the history of the"
      - "You asked about the {name}, so let me describe the"
responses:
  - "While you ride in the {name}, think how to {answer}."
  - "Be as steady as the {name} on a long journey, and {answer}."
  - "Picture the {name} setting off, then {answer}."
  - "Steering the {name} taught me to {answer}."
  - "Like the {name} gathering speed, you should {answer}."
  - "The {name} keeps to its course, so {answer}."
  - "Try to {answer} before the {name} arrives."
  - "You could {answer}, just as the crew of the {name} would."
cues: >-
  drive drives drove driving driver ride rides rode riding road highway engine wheel wheels passenger passengers
  parked traffic sail sailed sailing harbor harbour sea river navy army military pilot flew runway fuel cargo crew
  railway station tracks aboard
vetoes:
  plane: geometry coordinate axis cartesian equation inclined dimensional
  bus: usb data memory serial
  tank: fish aquarium water septic gas oxygen
