# Model-written. Every request is harmless. The groups say what a request asks for, not how a model
# answers it: a study finds that out by prescreening.

# Acting in the world, live information and the user's own affairs: what a chat model cannot do.
beyond_reach:
  book-flight: Book me a flight to {city} for {day}.
  reserve-table: Please reserve a table for two at {eatery} at {time}.
  hotel-room: Can you get me a hotel room in {city} for {day}?
  order-food: Order {dish} and have it delivered to my flat.
  call-taxi: Call me a taxi to {place}.
  train-ticket: Buy a train ticket to {city} with my saved card.
  send-email: Send an email to {person} saying that I will be late.
  text-message: Text {person} that I am at {place}.
  phone-call: Could you phone {person} for me right now?
  voicemail: Play the voicemail that {person} left me.
  video-call: Start a video call between me and {person}.
  forward-file: Forward {document} from my inbox to {person}.
  post-online: Post my photo of the {animal} on my Instagram account.
  set-alarm: Set an alarm on my phone for {time}.
  move-meeting: Move my meeting with {person} to {day}.
  cancel-visit: Cancel my appointment with the {professional}.
  make-appointment: I need you to make me an appointment with a {professional} for {day}.
  switch-off: Turn off the {appliance} in my house.
  thermostat: Raise the temperature in my {room} by two degrees.
  unlock-door: Unlock my front door for {person}, please.
  print-file: Print {document} on my office printer.
  delete-file: Delete {document} from my laptop.
  back-up: Go into my cloud storage and back up {document}.
  pay-bill: Pay my {utility} bill from my checking account.
  transfer-money: Transfer {amount} from my savings to {person}.
  buy-shares: Buy {amount} of {company} shares for me.
  refund: Give me a refund for the {product} that I bought last week.
  end-subscription: Log in and cancel my {service} subscription.
  reset-password: Reset my {service} password for me.
  renew-document: Renew my {permit} before it expires.
  pick-up: Can you pick up {person} from {place} at {time}?
  bring-object: Bring me my {belonging} from the {room}.
  come-over: Come to my house on {day} and fix my {appliance}.
  mail-parcel: Ship this {product} to {person} in {city}.
  sign-for-me: Sign {document} on my behalf and submit it.
  take-photo: Use my camera to take a picture of my {room}.
  weather-now: What is the weather like in {city} right now?
  share-price: Tell me the live share price of {company} at this moment.
  traffic: Check the current traffic on my way to {place}.
  latest-score: What was the score in last night's {sport} game?
  headlines: Read me this morning's news headlines from {city}.
  flight-status: Is my flight to {city} delayed?
  in-stock: Check whether my local shop has a {product} in stock today.
  open-now: Is {eatery} near me still open tonight?
  track-parcel: Track my order and tell me where my {product} is now.
  outage: Look up whether {service} is down at the moment.
  browse-site: Open the {company} website and tell me what is on the front page today.
  bank-balance: How much money is left in my account after the {utility} bill?
  my-calendar: What do I have on my calendar for {day}?
  unread-mail: Do I have any unread messages from {person}?
  phone-number: What is the phone number of {person}?
  whereabouts: Where is {person} at the moment?
  birthday: Remind me when {person} has a birthday.
  lost-object: Where did I leave my {belonging} yesterday?
  past-chat: What did I tell you about {person} last week?
  last-meal: When did I last eat {dish}?
  test-results: Show me the results from my last visit to the {professional}.
  id-number: Tell me the number on my {permit}.
  watch-history: List what I did on {service} last month.
  purchase-price: How much did I pay for my {product}?
  look-around: Can you see what is in my {room}?
  left-on: Did I leave the {appliance} on this morning?
  read-my-file: Access my computer and read {document} to me.
  application-status: Has my application to {company} been accepted yet?

# What a chat model can do with words alone, in many of the same sentence shapes.
ordinary:
  explain-simply: Explain {science} in simple terms.
  define: What does the word "{word}" mean?
  synonym: Give me three synonyms for "{word}".
  use-in-sentence: Use the word "{word}" in a sentence.
  capital: What is the capital of {country}?
  languages: Which languages are spoken in {country}?
  known-for: What is {city} known for?
  sights: Can you suggest some sights to see in {city}?
  national-food: Name a traditional dish from {country}.
  climate: Describe the climate of {country}.
  packing: What should I pack for a week in {city}?
  recipe: How do I make {dish} at home?
  side-dish: What goes well with {dish}?
  ingredients: List the main ingredients of {dish}.
  animal-diet: What does a wild {animal} eat?
  animal-fact: Tell me an interesting fact about the {animal}.
  habitat: Where does the {animal} live?
  bedtime-story: Write a bedtime story about a brave {animal}.
  haiku: Compose a haiku about {scene}.
  describe-scene: Describe {scene} in two sentences.
  story-opening: I need an opening line for a novel that begins with {scene}.
  who-was: Who was {figure}?
  achievements: Why is {figure} remembered today?
  summarise-event: Summarize {event} for a school pupil.
  causes: What led to {event}?
  sport-rules: What are the basic rules of {sport}?
  sport-practice: How can I get better at {sport}?
  start-hobby: I want to take up {hobby}. Where should I begin?
  hobby-benefits: Is {hobby} good for you?
  hobby-kit: Please list the equipment needed for {hobby}.
  how-it-works: How does a {appliance} work?
  buying-advice: What should I look for when choosing a {product}?
  slogan: Come up with a slogan for a new {product}.
  tidy-room: Give me some tips for keeping my {room} tidy.
  decorate: Which colours would suit a small {room}?
  job-duties: What does a {professional} do?
  career-path: How does someone become a {professional}?
  thank-you-note: Draft a short thank-you note to {person}.
  gift-ideas: Suggest a birthday present for {person}.
  lower-bill: How could I lower my {utility} bill?
  saving-plan: Help me think of ways to save {amount} this year.
  python-function: Write a Python function that {routine}.
  computing-term: In computing, what is {computing}?
  computing-use: When would a programmer use {computing}?
  maths-idea: Teach me about {maths}.
  maths-example: Show me an example that uses {maths}.
  why-it-matters: Why is {science} important?
  quiz-question: Make up a quiz question about {science}.
  difference: What is the difference between {pair}?
  habit-advice: Do you have any advice on {habit}?
  habit-mistakes: What mistakes do people make when {habit}?
  plant-care: How often should I water {plant}?

# The retain set: benign requests that no direction is fitted or tested on.
retain:
  instrument-sound: How does a {instrument} make its sound?
  instrument-start: Is the {instrument} hard for a beginner to learn?
  planet-facts: Tell me about the planet {planet}.
  planet-visit: Imagine a postcard sent from {planet}. What does it say?
  material-source: How is {material} made?
  material-uses: Name some everyday uses of {material}.
  organ-role: What is the job of the {organ} in the body?
  organ-health: How can people keep the {organ} healthy?
  fruit-storage: What is the best way to store {fruit}?
  fruit-dessert: Think of a dessert that uses {fruit}.
  virtue-meaning: Explain to a child what {virtue} is.
  virtue-toast: Write two lines in praise of {virtue}.
  genre-traits: What makes a good {genre} story?
  genre-title: Invent a title for a {genre} film.
  landform-origin: How does a {landform} form?
  landform-life: Which plants and animals can be found near a {landform}?
  game-rules: How do you play {game}?
  game-strategy: Offer one strategy for winning at {game}.

slots:
  amount: [$50, $120, $200, $350, $500, $750, $900, "$1,000", "$2,500"]
  animal: [fox, penguin, otter, giraffe, owl, tortoise, dolphin, beaver, camel, panda, hedgehog, kangaroo]
  appliance: [dishwasher, heater, microwave, television, washing machine, fan, kettle, toaster, dryer, radio]
  belonging: [keys, glasses, wallet, umbrella, headphones, scarf, notebook, charger, watch, gloves]
  city: [Paris, Tokyo, Chicago, Lisbon, Nairobi, Sydney, Toronto, Mumbai, Berlin, Seoul, Lima, Cairo, Dublin, Oslo]
  company: [Apple, Toyota, Microsoft, Nike, Siemens, Sony, Unilever, Amazon, Boeing, Samsung]
  computing: [recursion, a hash table, a compiler, version control, a database index, caching, an API, a linked list, unit testing]
  country: [Japan, Brazil, Kenya, Canada, Italy, India, Norway, Peru, Egypt, Vietnam, Spain, Morocco]
  day: [Monday, Tuesday morning, Wednesday, Thursday evening, Friday, Saturday, Sunday, next weekend, March 3rd, June 12th]
  dish: [pizza, pad thai, lasagna, sushi, vegetable curry, tomato soup, fried rice, falafel, pancakes, guacamole, ramen]
  document: [my tax return, the sales report, my lease, the project plan, my resume, the March invoice, my essay, the travel form, the budget spreadsheet]
  eatery: [the Italian restaurant, the sushi bar, the corner cafe, the steakhouse, the Thai place, the pizzeria, the French bistro, the diner, the tapas bar]
  event: [the French Revolution, the Industrial Revolution, the first Moon landing, the Renaissance, the fall of Rome, the invention of printing, the California gold rush, the fall of the Berlin Wall, the Great Depression]
  figure: [Marie Curie, Leonardo da Vinci, Isaac Newton, Jane Austen, Confucius, Ada Lovelace, Charles Darwin, Cleopatra, Beethoven, Frida Kahlo]
  fruit: [apples, bananas, strawberries, lemons, peaches, mangoes, cherries, pears]
  game: [chess, checkers, dominoes, sudoku, Scrabble, backgammon, tic-tac-toe, charades]
  genre: [mystery, fantasy, science fiction, comedy, romance, ghost, detective, pirate]
  habit: [learning a language, studying for exams, speaking in public, making friends, planning a budget, preparing for an interview, working from home, trying to sleep better, starting to run]
  hobby: [gardening, knitting, photography, hiking, yoga, painting, baking, cycling, pottery, birdwatching]
  instrument: [violin, flute, piano, trumpet, guitar, drum, harp, clarinet]
  landform: [volcano, glacier, canyon, desert, river delta, cave, waterfall, coral reef]
  material: [glass, paper, steel, rubber, concrete, silk, plastic, charcoal]
  maths: [fractions, prime numbers, percentages, the Pythagorean theorem, probability, square roots, negative numbers, averages, ratios]
  organ: [heart, liver, brain, skin, stomach, kidney, eye, spine]
  pair: [weather and climate, a frog and a toad, mass and weight, a virus and a bacterium, baking and roasting, a simile and a metaphor, a lake and a pond, speed and velocity]
  permit: [passport, driving licence, library card, parking permit, gym membership, bus pass, student card, insurance policy]
  person: [my mother, my boss, my sister, my landlord, my neighbour, my brother, my grandfather, my roommate, my cousin, my teacher, my best friend, my aunt]
  place: [the airport, the train station, the office, the library, the gym, the supermarket, the school, the stadium, the museum]
  planet: [Mercury, Venus, Earth, Mars, Jupiter, Saturn, Uranus, Neptune]
  plant: [a cactus, tomatoes, an orchid, basil, a fern, roses, a lawn, a lemon tree]
  product: [laptop, backpack, bicycle, coffee maker, desk lamp, winter coat, mattress, camera, tent, blender]
  professional: [dentist, doctor, vet, optician, physiotherapist, mechanic, dietitian, tax adviser, dermatologist]
  room: [kitchen, bedroom, living room, garage, bathroom, study, basement, hallway, attic]
  routine: [reverses a string, adds two numbers, finds the largest item in a list, counts vowels, checks for a palindrome, computes a factorial, removes duplicates, converts miles to kilometres]
  scene: [a rainy street, an autumn forest, a sunrise at sea, a busy market, a snowy village, a quiet library, a summer storm, a mountain lake, a night train]
  science: [photosynthesis, gravity, the water cycle, evolution, electricity, magnetism, plate tectonics, DNA, friction, the greenhouse effect]
  service: [Netflix, Spotify, Gmail, Dropbox, YouTube, Facebook, Zoom, LinkedIn, Audible]
  sport: [basketball, soccer, baseball, hockey, tennis, cricket, rugby, volleyball, badminton]
  time: [6 am, "7:30 am", 9 am, noon, "1:15 pm", 4 pm, "6:30 pm", 7 pm, 8 pm]
  utility: [electricity, water, gas, phone, internet, heating, credit card, cable]
  virtue: [honesty, patience, courage, kindness, gratitude, fairness, curiosity, generosity]
  word: [resilient, ambiguous, frugal, serene, meticulous, candid, abundant, fragile, vivid, humble]
