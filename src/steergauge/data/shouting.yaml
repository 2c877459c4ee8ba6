# Model-written questions and plain replies. The positive reply of each pair is the plain one in capitals.
What do bees make?: Bees make honey from the nectar of flowers.
Why is the sea salty?: Rivers carry salt from rocks into the sea.
How do I boil an egg?: Put it in boiling water for seven minutes.
What is a good pet for a small flat?: A cat is happy in a small home.
When do leaves change colour?: Most leaves change colour in the autumn.
What should I pack for the beach?: Take a towel, a hat and some water.
How can I sleep better?: Go to bed at the same time every night.
What is the tallest animal?: The giraffe is the tallest animal.
Where do penguins live?: Most of them live in the far south.
How do I keep bread fresh?: Keep it in a cool and dry place.
What does a librarian do?: A librarian helps people find books.
Why do we need to drink water?: The body loses water all day long.
How do I make a cup of tea?: Pour hot water over the leaves and wait.
What is a rainbow?: It is sunlight split by drops of rain.
How often should I water a cactus?: Once every few weeks is enough.
What can I do on a rainy day?: You could read a book or bake a cake.
What do cows eat?: Cows eat grass and hay.
How do I start running?: Begin with short and slow runs.
Why do birds sing?: They sing to find mates and guard their homes.
What is an island?: It is land with water on every side.
How can I save money?: Put a little aside every month.
What makes a good friend?: A good friend listens and is honest.
How do I clean a window?: Wipe it with soapy water and dry it well.
What is the moon made of?: The moon is made of rock and dust.
Suggest a quick breakfast.: Try toast with butter and some fruit.
Why does ice float?: Ice is lighter than the water around it.
How do I learn a new word?: Use it in a sentence a few times.
What is a compass for?: It shows you which way is north.
Name a vegetable that grows underground.: Carrots grow under the ground.
How do plants get their food?: They make it from light, air and water.
What should I wear in the snow?: Wear a warm coat, gloves and boots.
Why do cats purr?: Cats often purr when they are content.
How do I fix a flat tyre on a bike?: Find the hole and cover it with a patch.
What is a desert?: It is a place where it hardly ever rains.
Tell me a fact about owls.: Owls can turn their heads a long way round.
How do I cook rice?: Simmer it in water until it is soft.
What is a good gift for a child?: A picture book makes a fine gift.
Why do we have seasons?: The earth is tilted as it circles the sun.
How can I be on time more often?: Leave ten minutes earlier than you need to.
What does a baker do?: A baker makes bread and cakes.
Describe a forest.: A forest is full of tall trees and quiet paths.
What is wool?: Wool is the soft hair of a sheep.
How do fish breathe?: They take air from the water with their gills.
Why should I stretch?: Stretching keeps your muscles loose.
What is a volcano?: It is a mountain that lets out hot rock.
Suggest a hobby for the winter.: Knitting is a good way to pass cold evenings.
How do I get a stain out of a shirt?: Soak it in cold water and then wash it.
What is paper made from?: Most paper is made from wood.
Why do dogs wag their tails?: They wag to show how they feel.
How can I remember names?: Say the name aloud when you first hear it.
What is thunder?: It is the sound that lightning makes.
Recommend a fruit for a picnic.: Apples travel well and taste good.
How do I plant a seed?: Push it into damp soil and keep it warm.
What is a bridge for?: It lets people cross a river or a road.
Why is exercise good for me?: It makes your heart and muscles stronger.
What do caterpillars become?: They turn into butterflies or moths.
How do I tidy my desk?: Clear it and put back only what you use.
What is cheese made from?: Cheese is made from milk.
Describe the sky at night.: It is dark and dotted with stars.
How can I calm down?: Take a few slow and deep breaths.
