phrase: a specific day of the week
structure: cyclic
complete: true
contexts:
  successor:
    texts:
      - "The {unit} after {before1} is"
      - "{before3}, {before2}, {before1},"
      - "It is {before1} now, so the next {unit} will be"
      - "We worked {on} {before2}, {before1} and"
      - "{before1} is always followed by"
      - "After {before2} comes {before1}, and after {before1} comes"
      - "She left {on} {before1} and came back one {unit} later, {on}"
      - "The shop is closed {on} {before1} and"
  predecessor:
    texts:
      - "The {unit} before {after1} is"
      - "Counting backwards: {after3}, {after2}, {after1},"
      - "It is {after1} now, so the previous {unit} was"
      - "The {unit} between {before1} and {after1} is"
  phrase:
    texts: ["{phrase}", "{phrase2}", "{phrase3}"]
  translation:
    texts:
      - "The French word \"{french}\" means"
      - "In English, the Spanish word \"{spanish}\" is"
      - "German: {german}. English:"
  repeat:
    each: 12
    texts:
      - "The meeting is {on} {name}. Remember, it is {on}"
      - "I was born {on} {name}, so my favourite {unit} is"
      - "\"Can you come {on} {name}?\" \"Yes, see you {on}"
      - "The parcel is due {on} {name}, so wait until"
      - "{name} suits us all, so let us settle on"
      - "She is only free {on} {name}, so we will visit {on}"
      - "Classes start {on} {name}. Be ready by"
      - "It rained {on} {name}. The wettest {unit} was"
      - "He circled {name} in his diary and waited for"
      - "The concert was moved to {name}. It now takes place {on}"
      - "You asked about {name}, so here is my plan for"
      - "We open {on} {name}. Come and join us this"
      - "Everyone voted for {name}, so the party will be {on}"
      - "I love {name}. There is nothing like"
      - "The deadline is {name}. Send your work by"
      - "They arrived {on} {name} and have been here since"
responses:
  - "On {name}, {answer}."
  - "Start this {name}, and {answer}."
  - "Every {name}, take a moment to {answer}."
  - "Last {name} I learned to {answer}."
  - "{name} is a good time to {answer}."
  - "Before next {name}, {answer}."
  - "Try to {answer}, beginning on {name}."
  - "You could {answer} each {name} morning."
