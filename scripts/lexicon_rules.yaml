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
    canary, cuckoo, cub, bull, lark, hound, crow, calf, turkey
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
    chrysalis, instar, anemone, torpedo, skate, kite, sitter, fluke, chum, maverick, pout, snook, apar, tup,
    two-year-old horse, three-year-old horse, three year old, two year old, cacique, britt, brit, cisco, cur,
    daw, ern, olm, orang, barker, genet, gib, springer, stepper, weaver, wheeler, guinea, hart, drake
  idioms: >-
    computer mouse, mouse button, mouse click, mouse pointer, mouse pad, mouse wheel, wireless mouse,
    elephant in the room, raining cats and dogs, baseball bat, cricket bat, on the fly,
    night owl, early bird, black sheep, pet peeve, pet project, bear in mind, bear with, cold turkey,
    chicken out, fish out, wolf down, pig out, monkey around, horse around, dog eared, creature of habit,
    hot dog, piggy bank, seal of approval, seal the deal, lion's share, butterfly effect, social butterfly
plants:
  categories:
    succulent: succulent, cactus, agave, yucca, sedum
    fern or moss: pteridophyte, bryophyte
    conifer: gymnosperm, gymnospermous tree
    grass: gramineous plant, sedge
    aquatic: aquatic plant
    vine: vine
    broadleaf tree: tree
    shrub: shrub, woody plant
    flower: flower, wildflower, bulbous plant, cormous plant, weed, composite 2
    herb or vegetable: herb, vascular plant
  without: ""
  products: true
  add:
    broadleaf tree: >-
      ash, palm, orange, pear, plum, banana, coconut, almond, lime, apricot, avocado, sycamore, cocoa, acacia,
      mahogany, teak
    conifer: hemlock
    shrub: blackberry, cranberry, cotton, sage, laurel
    flower: pansy, geranium, primrose, bluebell, buttercup, lupine, snapdragon
    herb or vegetable: >-
      strawberry, pepper, bean, broccoli, kale, celery, radish, beet, oregano, dill, tobacco, soybean, lentil,
      pineapple, peanut, cilantro
    vine: squash, melon, zucchini, grapevine
    aquatic: water lily, seaweed, kelp
  group: >-
    tree, flower, shrub, bush, grass, herb, vine, weed, wildflower, houseplant, succulent, conifer, evergreen,
    blossom
  generic: plant, vegetation, flora, foliage, seedling, sapling, vegetable, greenery
  none: ""
  noun: >-
    plant, rose, lily, daisy, holly, ivy, heather, jasmine, violet, iris, olive, reed, mint, pine, spruce, bush,
    weed, blossom, rosemary, poppy, pepper, flora, succulent, evergreen
  cue: ash, palm, orange, lime, cotton, sage, laurel, squash, cocoa, mahogany, plum, tobacco, almond
  drop: >-
    coffee, tea, cola, wood, stock, pink, rush, flag, box, bay, plane, dock, rape, broom, date, gum, grain,
    cereal, annual, perennial, biennial, legume, nut, berry, fruit, bulb, hay, malt, bread, tare, may, pride,
    honesty, thrift, rocket, cosmos, veronica, erica, hazel, myrtle, timothy, elder, simple, mustard, cane,
    chili, chile, chilli, vanilla, cinnamon, savory, savoury, organ, ebony, indigo, chocolate, opium, angelica, arbor,
    benny, cassie, cheese, chess, clary, clocks, coco, cole, dahl, daphne, fuji, heath, kali, ling, marguerite,
    mandarin, mei, milo, mum, pia, pollard, popcorn, rowan, rue, samba, sang, trumpets, tuna, tung, viola,
    andromeda, bluegrass, climber, cultivar, galax, haw, hepatic, medic, locust, bennet, blinks, roble, snowball,
    hops
  idioms: >-
    family tree, decision tree, binary tree, apple of my eye, apple of his eye, apple of her eye, big apple,
    cherry on top, cherry pick, couch potato, hot potato, beat around the bush, mint condition, rose colored,
    rose tinted, olive branch, grass roots, raspberry pi, power plant, apples and oranges, apples to apples,
    rose up, rose above, rose by, rose to its, rose to their, rose to his, rose from the,
    sun rose, moon rose, curtain rose, voice rose, temperature rose
vehicles:
  categories:
    military: military vehicle, warplane, armored vehicle, submarine
    space: spacecraft, rocket
    air: aircraft
    ship: ship
    small boat: vessel 2, hovercraft
    rail: train, locomotive, car 2, streetcar
    cycle: bicycle, motorcycle, tricycle, unicycle, scooter 2, skateboard
    drawn: horse-drawn vehicle, wagon, sled, cart, handcart
    passenger road: car, bus, recreational vehicle
    work vehicle: wheeled vehicle
  without: missile, guided missile
  products: false
  add:
    passenger road: suv, automobile, cab, limo, coach, motorhome, race car
    work vehicle: lorry, pickup, fire truck, snowmobile
    cycle: bike, motorbike
    air: plane, aeroplane, zeppelin, fighter jet, hot air balloon, chopper
    space: space shuttle
    rail: metro, cable car, bullet train
    ship: liner, cruise ship
    small boat: jet ski
    military: aircraft carrier
  group: aircraft, watercraft
  generic: vehicle
  none: ""
  noun: train, ship, pickup, convertible, rocket, ferry, barge, cart, buggy, jet, shuttle, cab, plane, raft
  cue: coach, tank, balloon, trailer, camper, liner, metro, destroyer, chopper, bomber, drone
  drop: >-
    machine, auto, wheel, cycle, craft, vessel, transport, carrier, fighter, coaster, runner, gig, trap, hack,
    smoker, diner, sleeper, tender, launch, shell, bark, junk, scull, tug, pontoon, semi, rig, stroller, wreck,
    shipwreck, hulk, pirate, slaver, steamer, compact, electric, bus route, satellite, orbiter, lighter, cutter,
    amphibian, bandwagon, clarence, commuter, dandy, derelict, dinky, dory, finisher, flagship, galley, hoy,
    ironclad, kamikaze, limber, nautilus, nonsmoker, pusher, remise, sharpie, sharpshooter, shay, stanhope, sulky,
    surrey, oiler, tandem, troika, eggbeater, outboard, applecart, interceptor, orthopter, brig, pung,
    transporter
  idioms: >-
    train of thought, on the same boat, in the same boat, rocket science, shopping cart, think tank, tank top,
    jet lag, jet black, movie trailer, miss the boat, rock the boat, van gogh, van der, van de, ludwig van
countries:
  regions:
    western europe: Western Europe, Northern Europe
    southern europe: Southern Europe
    eastern europe: Eastern Europe
    western asia and northern africa: Western Asia, Northern Africa
    central and southern asia: Central Asia, Southern Asia
    eastern and south-eastern asia: Eastern Asia, South-eastern Asia
    western and middle africa: Western Africa, Middle Africa
    eastern and southern africa: Eastern Africa, Southern Africa
    northern and central america: Northern America, Central America, Caribbean
    south america: South America
    oceania: Australia and New Zealand, Melanesia, Micronesia, Polynesia
  # Places that are often named as countries and are not UN members, and former states. Forms follow ";".
  add:
    western europe: Faroe Islands;Faroese, East Germany, West Germany, Prussia;Prussian
    southern europe: Kosovo;Kosovar, Vatican City;Vatican;Holy See, Yugoslavia;Yugoslav
    eastern europe: Soviet Union;Soviet;USSR, Czechoslovakia
    western asia and northern africa: Palestine;Palestinian, Western Sahara, Ottoman Empire
    eastern and south-eastern asia: Taiwan;Taiwanese, Hong Kong, Macau, Tibet;Tibetan
    eastern and southern africa: Somaliland, Rhodesia
    northern and central america: Greenland, Puerto Rico;Puerto Rican, Bermuda, Aruba
    oceania: Cook Islands, Niue, New Caledonia, French Polynesia
  capital: Turkey, China, Chad, Guinea, Poland, Jordan, Chile, Panama, Sweden
  generic: country, nation
  idioms: >-
    guinea pig, french fry, french toast, french press, new mexico, new england, new south wales, new guinea,
    south america, north america, central america, latin america, south american, north american,
    central american, latin american, native american, african american, americas, indian ocean,
    american indian, persian gulf, german shepherd, great dane, swiss cheese, swiss army, greek yogurt,
    brazil nut, country music, country road, cross country, british columbia, polish your, polish the
random:
  noun: >-
    mirror, anchor, drum, flag, mask, rope, whistle, fence, puzzle, crown, uniform, wheel, cave, fork, map,
    bottle, clock, dice, blanket, honey
