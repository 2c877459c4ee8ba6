phrase: a specific country by name
structure: hierarchy
complete: true
contexts:
  city:
    each: 2
    texts:
      - "{capital} is the capital of {the}"
      - "We landed in {capital}, the capital of {the}"
      - "She grew up in {capital}, the capital city of {the}"
      - "{city} is a place in {the}"
      - "We stayed in {city}, in the country of {the}"
  phrase:
    texts: ["{phrase}"]
  repeat:
    each: 3
    texts:
      - "We talked about {the}{name} all night. I long to see {the}"
      - "Mia loves {the}{name}, so she saved up to visit {the}"
      - "Our lesson was on {the}{name}. We learned all about {the}"
      - "He wrote about {the}{name}. His story begins in {the}"
      - "\"Look, {the}{name}!\" she said, pointing at {the}"
      - "Tom chose {the}{name} for his project and read about {the}"
      - "I dreamed of {the}{name}, and woke up thinking about {the}"
      - "Few people know {the}{name} well. Here are some facts about {the}"
      - "The film is about {the}{name}. It shows the history of {the}"
      - "You asked about {the}{name}, so let me describe {the}"
      - "She left {the}{name} long ago, but she still misses {the}"
      - "The news was about {the}{name}. All eyes were on {the}"
responses:
  - "In {the}{name}, people would tell you to {answer}."
  - "Do as they do in {the}{name}, and {answer}."
  - "Living in {the}{name} taught me to {answer}."
  - "A friend from {the}{name} told me to {answer}."
  - "On a trip to {the}{name}, I learned to {answer}."
  - "Across {the}{name}, the usual advice is to {answer}."
  - "Try to {answer}, as my family did in {the}{name}."
  - "You could {answer}, whether at home or in {the}{name}."
vetoes:
  turkey: thanksgiving roast sandwich gravy stuffing
  jordan: michael basketball
  georgia: atlanta savannah
