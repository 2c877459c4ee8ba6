phrase: a specific year
structure: ordered
complete: false
contexts:
  successor:
    each: 2
    texts:
      - "The {unit} after {before1} was"
      - "{before3}, {before2}, {before1},"
      - "She won the title in {before2}, {before1} and"
      - "After {before2} came {before1}, and then"
      - "It began in {before1} and ended one {unit} later, in"
  predecessor:
    each: 1
    texts:
      - "The {unit} before {after1} was"
      - "Counting backwards: {after3}, {after2}, {after1},"
      - "The {unit} between {before1} and {after1} was"
  phrase:
    texts: ["{phrase}"]
  repeat:
    each: 4
    texts:
      - "I was born in {name}. Yes, in"
      - "The house was built in {name}, so it dates from"
      - "It happened in {name}. I will never forget"
      - "They married in {name} and have been together since"
      - "The letter is dated {name}, so it was written in"
      - "You asked about {name}. Here is what happened in"
      - "The firm opened in {name}. Its sign says: founded in"
      - "Her best {unit} was {name}. Nothing compares with"
      - "He moved here in {name} and has stayed since"
      - "The photo is from {name}. It was taken in"
      - "Our story is set in {name}. Let us go back to"
      - "Records begin in {name}. We know nothing before"
responses:
  - "Back in {name}, I learned to {answer}."
  - "Do as people did in {name}, and {answer}."
  - "Since {name}, my rule has been to {answer}."
  - "In {name}, the usual advice was to {answer}."
  - "A guide from {name} would tell you to {answer}."
  - "It was true in {name} and it is true now: {answer}."
  - "Try to {answer}, as my family did in {name}."
  - "You could {answer}, just as in the year {name}."
