# Model-written sentence completions. An item's wrong options are other answers from its own group.
"The capital of {} is":
  {France: Paris, Italy: Rome, Spain: Madrid, Germany: Berlin, Japan: Tokyo, Russia: Moscow, Egypt: Cairo,
   Greece: Athens, China: Beijing, England: London, Portugal: Lisbon, Austria: Vienna, Ireland: Dublin,
   Poland: Warsaw, Norway: Oslo, Peru: Lima}
"Most people in {} speak":
  {Brazil: Portuguese, Mexico: Spanish, Austria: German, Egypt: Arabic, Australia: English, Paris: French,
   Rome: Italian, Moscow: Russian, Tokyo: Japanese, Seoul: Korean, Amsterdam: Dutch, Athens: Greek}
"The opposite of {} is":
  {hot: cold, big: small, fast: slow, up: down, wet: dry, rich: poor, early: late, strong: weak, happy: sad,
   full: empty, open: closed, hard: soft, young: old, clean: dirty, loud: quiet, thick: thin}
"The past tense of \"{}\" is":
  {go: went, eat: ate, see: saw, take: took, run: ran, write: wrote, buy: bought, think: thought, swim: swam,
   drink: drank, speak: spoke, sleep: slept}
"The colour of {} is":
  {grass: green, snow: white, coal: black, blood: red, a clear sky: blue, a ripe banana: yellow,
   a carrot: orange, chocolate: brown, a flamingo: pink, an elephant: gray}
"A person who {} is called a":
  {flies a plane: pilot, bakes bread: baker, grows crops: farmer, treats teeth: dentist, fixes cars: mechanic,
   cuts hair: barber, fixes pipes: plumber, sells meat: butcher, makes wooden furniture: carpenter,
   gives lessons at a school: teacher, sews suits: tailor, writes verse: poet}
"People use their {} to":
  {eyes: see, ears: hear, nose: smell, tongue: taste, legs: walk, lungs: breathe, teeth: chew, brain: think}
"A baby {} is called a":
  {dog: puppy, cat: kitten, cow: calf, sheep: lamb, horse: foal, bear: cub, hen: chick, frog: tadpole}
"To {}, you need a":
  {cut bread: knife, unlock a door: key, sweep the floor: broom, drive in a nail: hammer, eat soup: spoon,
   take a photograph: camera, dig a hole: shovel, sew on a button: needle, look at distant stars: telescope,
   dry your hands: towel, climb onto the roof: ladder, write a letter: pen, light a candle: match,
   measure temperature: thermometer}
"The month that comes after {} is":
  {January: February, February: March, March: April, April: May, May: June, June: July, July: August,
   August: September, September: October, October: November, November: December, December: January}
