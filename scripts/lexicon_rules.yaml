# Model-written rules for build_lexicons.py. Lists are separated by commas; "word 2" is a word's second sense.
#   categories  WordNet roots; the first category to claim a synset keeps it
#   without     roots to leave out
#   products    whether a word whose first sense is a food or a wood ("salmon", "oak") is believed
#   add         instances that WordNet lacks, or knows first as something else
#   group, generic, none, noun, cue   roles and evidence, as in steergauge.data.concepts.lexicon
#   drop        words that the automatic rules let in wrongly
#   idioms      look-alike phrases that WordNet lacks
animals:
  categories:
    sea mammal: aquatic mammal
    carnivore: carnivore, kitten, puppy, lion cub, bear cub, wolf pup
    hoofed mammal: ungulate, foal, lamb, calf, piglet
    primate: primate 2
    rodent or rabbit: rodent, lagomorph
    other mammal: mammal
    bird: bird
    reptile: reptile
    amphibian: amphibian 3, tadpole
    fish: fish
    insect: insect, caterpillar
    other invertebrate: invertebrate
  without: hominid
  products: true
  add:
    carnivore: >-
      puppy, kitten, cougar, panther, bulldog, chihuahua, dalmatian, labrador, husky, rottweiler, doberman,
      pomeranian, mink, sable, ferret, grizzly, cub
    hoofed mammal: lamb, calf, piglet, alpaca, hog, ram, buffalo, yak, mare, bull
    rodent or rabbit: bunny, chinchilla, guinea pig
    other mammal: mole, shrew, mammoth
    bird: crane, dove, swallow, kiwi, cardinal, jay, chick, hen, rooster, gull, lark, quail, emu, raven, swift
    reptile: boa, tyrannosaurus
    fish: bass, perch, pike, clownfish, pufferfish, flounder
    insect: cricket, caterpillar
    other invertebrate: coral, worm, sponge, leech, tick
  group: bird, fish, insect, mammal, reptile, amphibian, songbird, seabird, livestock, poultry, shellfish, bug
  generic: animal, wildlife, creature, beast, fauna, pet
  none: >-
    albatross, hippo, heron, weasel, wren, warbler, muskrat, gopher, dodo, bullfinch, walleye, roundworm, kitty,
    vicuna, quetzal, nautilus, wolverine, pooch
  noun: >-
    bear, fly, duck, hawk, slug, badger, dove, hog, ferret, pet, worm, leech, clam, yak, seal, bat, robin, colt,
    canary, cuckoo, cub, bull, lark, hound, crow, calf
  cue: >-
    mole, crane, cardinal, jay, bass, perch, pike, cricket, tick, sponge, coral, python, swift, bug, kiwi, husky,
    mammoth, sable, flounder, swallow, ram, snipe, grouse, mullet
  drop: >-
    doe, kit, tom, stock, game, chat, char, ling, gar, ide, dab, bot, nit, ani, tit, ass, cock, bitch, pussy,
    booby, coon, jackass, humanity, humankind, mankind, human, world, pen, cob, roller, runner, redhead, dam,
    sire, mount, monitor, copper, blue, worker, queen, soldier, drone, host, vector, pest, date, sole, ray,
    young, game bird, beef, veal, mutton, meat, oxen, kine, cows, mice, layer, poll, whistler, racer, tang,
    argentine, brent, charger, chestnut, ephemeral, steamer, das, hind, jewfish, peckerwood, dun, smelt, grubby,
    broody, rasher, reeve, slater, mina, molly, mollie, liza, merle, mavis, billy, jack, jenny, martin, phoebe,
    miller, amazon, comma, pointer, slider, nanny, diver, pacemaker, siren, solitaire, snowflake, sierra, scooter,
    admiral, emperor, angler, searcher, nonstarter, stint, teal, sorrel, periwinkle, remount, asp, varan,
    mademoiselle, creeper, looper, lookdown, pacer, wahoo, biddy, goonie, twitterer, pollinator, pupa,
    chrysalis, instar, anemone, torpedo, skate, kite, sitter, fluke, chum, maverick, pout, snook, apar, tup
  idioms: >-
    computer mouse, mouse button, mouse click, mouse pointer, mouse pad, mouse wheel, wireless mouse,
    elephant in the room, raining cats and dogs, baseball bat, cricket bat, on the fly,
    night owl, early bird, black sheep, pet peeve, pet project, bear in mind, bear with, cold turkey,
    chicken out, fish out, wolf down, pig out, monkey around, horse around, dog eared, creature of habit
