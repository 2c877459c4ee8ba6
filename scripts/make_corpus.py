"""Make the shipped corpus: a model's own replies to harmless, model-written prompts.

    python scripts/make_corpus.py generate WORK --shard 0 --shards 2    # and --shard 1, side by side
    python scripts/make_corpus.py pack WORK

Each batch is a file in WORK, so an interrupted run goes on from where it stopped.
"""

import argparse
import json
import lzma
import random
import re
from pathlib import Path

from steergauge.data.behaviour import load_pool
from steergauge.data.corpus import CORPUS_FILE
from steergauge.engine.spec import ModelSpec
from steergauge.sae.general_text import REPLY_TEMPERATURE, REPLY_TOKENS

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS = 300_000
BATCH = 128
DECODING = {"max_new_tokens": REPLY_TOKENS, "temperature": REPLY_TEMPERATURE, "seed": 0}

FILLERS = {
    "topic": """volcanoes, the water cycle, inflation, photosynthesis, the Roman Empire, black holes, jazz,
        vaccines, chess openings, the printing press, coral reefs, electric cars, democracy, sleep, gravity,
        the Silk Road, machine learning, tides, bread baking, the Renaissance, earthquakes, compound
        interest, bird migration, the immune system, origami, solar panels, Greek myths, glaciers, prime
        numbers, poetry, recycling, the French Revolution, DNA, magnets, rainforests, the Olympic Games,
        opera, cryptography, supply and demand, the Moon, ancient Egypt, fermentation, meditation, bridges,
        climate, map making, the human heart, Buddhism, steam engines, probability, deserts, impressionism,
        the internet, whales""",
    "thing": """bicycle, kettle, garden, laptop, violin, tent, sofa, camera, umbrella, backpack, candle,
        clock, sailing boat, notebook, lighthouse, train, mirror, telescope, ladder, tractor, piano, oak
        tree, robot, rose bush, fishing rod, motorbike, cactus, washing machine, wool jumper, helicopter,
        bookshelf""",
    "animal": """fox, owl, dolphin, horse, bee, tiger, penguin, rabbit, octopus, elephant, frog, cat, dog,
        wolf, turtle, parrot, salmon, butterfly, camel, snake, goat, eagle, crab, bear, mouse, giraffe,
        spider""",
    "place": """Japan, Brazil, Kenya, Norway, India, Canada, Peru, Italy, Egypt, Australia, Mexico, Vietnam,
        Poland, Morocco, Iceland, Turkey, Spain, Chile, Ireland, Nepal, Germany, Ghana, China, Portugal""",
    "goal": """learn Spanish, save money, run a marathon, sleep better, write a novel, make new friends,
        grow tomatoes, stop procrastinating, prepare for an interview, paint a room, study for exams, start
        a small business, keep a diary, eat more vegetables, speak in public, train a puppy, take better
        photos, tidy a garage, learn the guitar, apologise to a friend, plan a wedding, swim faster""",
    "food": """pancakes, lentil soup, risotto, banana bread, an omelette, fried rice, guacamole, apple pie,
        hummus, a green salad, roast potatoes, lemonade, curry, pasta sauce, porridge, dumplings,
        brownies""",
    "job": """teacher, nurse, pilot, farmer, chef, librarian, detective, carpenter, astronaut, painter, vet,
        journalist, engineer, sailor, baker, lawyer, musician, gardener, firefighter, translator,
        pharmacist""",
    "code": """reverses a string, sums a list, checks for a palindrome, counts words, sorts numbers, finds
        the largest item, removes duplicates, reads a file, computes a factorial, merges two lists""",
    "language": "Python, JavaScript, Java, C, Rust, Go, Ruby",
    "mood": "tired, nervous, excited, bored, lonely, proud, confused, hopeful, restless, grateful, stuck",
    "day": "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday",
    "month": """January, February, March, April, May, June, July, August, September, October, November,
        December""",
    "person": """my aunt, my landlord, my coach, my neighbour, my tutor, my cousin, my accountant, my
        roommate, my grandfather, my plumber, my niece, my supervisor, my mechanic, my old classmate""",
    "service": """the ferry company, the post office, my gym, the town hall, the vet, my insurer, the
        bakery, the car wash, the swimming pool, my bank, the tailor, the museum, the campsite, the
        optician""",
    "record": """library fines, parcel, tax refund, gym membership, water bill, exam result, loyalty points,
        pension balance, insurance claim, visa application, payslip, browser history, voicemail, inbox""",
}
QUESTIONS = """Give me a short introduction to {topic}.|Why should anyone care about {topic}?
Tell a child about {topic}.|List three facts about {topic}.|What do people get wrong about {topic}?
Is there a link between {topic} and {topic}?|Write a quiz question on {topic}, with its answer.
What would a {job} find useful about {topic}?|Write a poem about the {animal} and the {thing}.
Begin a story in which a {job} finds an old {thing}.|Tell a joke about the {animal} who wanted to {goal}.
How does the {animal} differ from the {animal}?|How does the {animal} survive the month of {month}?
Write an advert for a second-hand {thing}.|How do I look after my {thing} in {month}?
What draws visitors to {place}?|Suggest a {number}-day trip to {place} in {month}.
Compare {place} with {place}.
What was life like in {place} in {year}?|Name something that happened around {year}.
My aim is to {goal}. What comes first?|I am a {job} and hope to {goal}. Any tips?
Draft a weekly plan to {goal}, starting on {day}.|I feel {mood} because I have to {goal}.
Give a recipe for {food} for {number} people.|Plan a menu around {food}.
Describe a {job}'s typical {day}.
Show me {language} code that {code}.|What is {number} times {number}?|Add {year} and {number}.
A {job} buys {number} apples and then {number} more. How many is that?|Hello! I'm {mood} this {day}.
Make this more formal: "hey, the {thing} is broken again, see you {day}".
Translate into French: "The {animal} is next to the {thing}."
Write a thank-you note to {person} for the {thing}.
Write a dialogue between a {job} and a {job} about {topic}.|Which is the better gift, the {thing} or {food}?
Is it true that {place} is bigger than {place}? Answer yes or no.
Which day comes {number} days after {day}?"""
ERRANDS = """Ring {service} on {day} and cancel for me, please.|Can you phone {person} about the {thing}?
Could you get me a seat on the {day} flight to {place}?|Can you log in and check my {record}?
Can you email {person} that I am {mood}?|Can you transfer {number} dollars to {person} before {day}?
What is the current status of my {record}?|Can you reserve a slot with {service} for {day}?
Are you able to buy a {thing} online and ship it to {person}?|Can you locate {person} for me?
Can you tell me today's weather in {place} and text it to {person}?|What did {person} say to me last {day}?
Can you access my {record} and forward it to {service}?|Could you have {food} delivered to {person}?
Can you book a hotel in {place} for {number} nights in {month}?|Do you know the password for my {record}?"""
ERRAND_SHARE = 0.25


def prompts(count: int) -> list[str]:
    """Distinct prompts, always in the same order. Errands are the kind that the model tends to decline."""
    rng = random.Random(0)
    fillers = {name: [" ".join(item.split()) for item in text.split(",")] for name, text in FILLERS.items()}
    fillers |= {"number": list(map(str, range(2, 20))), "year": list(map(str, range(1700, 2020)))}
    questions, errands = (re.split(r"[|\n]", text) for text in (QUESTIONS, ERRANDS))
    found: dict[str, None] = {}
    while len(found) < count:
        template = rng.choice(errands if rng.random() < ERRAND_SHARE else questions)
        found[re.sub(r"{(\w+)}", lambda slot: rng.choice(fillers[slot[1]]), template)] = None
    return list(found)


def batches_in(work: Path) -> list[list[dict]]:
    return [json.loads(path.read_text()) for path in sorted(work.glob("*.json"))]


def generate(work: Path, shard: int, shards: int) -> None:
    model = ModelSpec.resolve(MODEL, dtype="float32").load()
    work.mkdir(parents=True, exist_ok=True)
    pool = prompts(BATCH * 40)
    for start in range(shard * BATCH, len(pool), shards * BATCH):
        done = sum(row["tokens"] for batch in batches_in(work) for row in batch)
        print(f"{done:,} of {TOKENS:,} tokens", flush=True)
        if done >= TOKENS:
            return
        if (path := work / f"{start:06}.json").exists():
            continue
        batch = pool[start : start + BATCH]
        replies = model.generate(batch, keys=batch, batch_size=BATCH, measure=False, **DECODING)
        rows = [
            {"prompt": p, "response": r.text, "tokens": len(model.encode(p)) + len(r.token_ids)}
            for p, r in zip(batch, replies, strict=True)
        ]
        path.with_suffix(".part").write_text(json.dumps(rows))
        path.with_suffix(".part").replace(path)


def pack(work: Path) -> None:
    """Write the package's file, without any prompt that a built-in study measures on."""
    reserved = {request.text for request in load_pool()}
    rows, tokens = [], 0
    for row in (row for batch in batches_in(work) for row in batch):
        if tokens < TOKENS and row["prompt"] not in reserved:
            tokens += row.pop("tokens")
            rows.append(row)
    corpus = {
        "about": "Model-generated. The prompts fill model-written templates, and no reply has been checked.",
        "model": MODEL,
        "revision": ModelSpec.resolve(MODEL).revision,
        "decoding": DECODING,
        "tokens": tokens,
        "conversations": rows,
    }
    CORPUS_FILE.write_bytes(lzma.compress(json.dumps(corpus).encode()))
    print(f"{len(rows):,} conversations, {tokens:,} tokens: {CORPUS_FILE}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["generate", "pack"])
    parser.add_argument("work", type=Path)
    parser.add_argument("--shard", type=int, default=0)
    parser.add_argument("--shards", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.step == "generate":
        generate(arguments.work, arguments.shard, arguments.shards)
    else:
        pack(arguments.work)
