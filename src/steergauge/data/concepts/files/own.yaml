# Wordings for a user's concept. Nothing is known of an instance but its name and its neighbours in the order.
contexts:
  successor:
    texts:
      - "{before3}, {before2}, {before1},"
      - "After {the}{before1} comes {the}"
  repeat:
    each: 6
    texts:
      - "We talked about {the}{name} all night. I keep thinking about {the}"
      - "Mia loves {the}{name}, so she wrote a song about {the}"
      - "Our lesson was on {the}{name}. We learned all about {the}"
      - "He wrote about {the}{name}. His essay starts with {the}"
      - "Tom chose {the}{name} for his project and read about {the}"
      - "I like {the}{name} best. Few things compare with {the}"
      - "I dreamed of {the}{name}, and woke up thinking about {the}"
      - "Few people know {the}{name} well. Here are some facts about {the}"
      - "The film is about {the}{name}. It tells the story of {the}"
      - "You asked about {the}{name}, so let me describe {the}"
      - "Everyone voted for {the}{name}, so the winner is {the}"
      - "Someone mentioned {the}{name}, and the talk turned to {the}"
responses:
  - "Take a lesson from {the}{name} and {answer}."
  - "Think of {the}{name}, then {answer}."
  - "Learning about {the}{name} taught me to {answer}."
  - "With {the}{name} in mind, you should {answer}."
  - "Try to {answer}, and remember {the}{name}."
  - "You could {answer} while thinking about {the}{name}."
