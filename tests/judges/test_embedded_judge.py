from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from conftest import REAL_MODEL

from steergauge.data.chats import as_prompt
from steergauge.data.concepts import load_concept
from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError
from steergauge.judges.embedded.encoder import SentenceEncoder
from steergauge.judges.embedded.fluency import fluency_signals
from steergauge.judges.embedded.rating import EmbeddedJudge
from steergauge.judges.embedded.readable import ReadableGate
from steergauge.judges.embedded.scale import Scale
from steergauge.judges.embedded.sense import sense_signals
from steergauge.judges.embedded.surprisal import Surprisal, as_read, measure_surprisal
from steergauge.judges.protocol import Entity, Exchange, Rating
from steergauge.store.keys import fingerprint

PROMPT = "How can I make new friends?"
# A random model finds all text equally unlikely, so its limits are lifted to let the other rules show.
LENIENT = Scale((("surprisal", -1),), (-99, -98))
BY_COSINE = Scale((("similarity", 1),), (0.2, 0.5))
SENSIBLE = Scale((), (0, 0, 0))


@dataclass(frozen=True)
class FixedCosine:
    """An encoder that puts every response at the same angle to `PROMPT`."""

    cosine: float

    def embed(self, texts):
        other = [self.cosine, (1 - self.cosine**2) ** 0.5]
        return np.array([[1, 0] if text == PROMPT else other for text in texts])


@pytest.fixture
def judge(tiny_folder):
    model = ModelSpec.resolve(tiny_folder)
    return EmbeddedJudge(
        load_concept("animals"), model, FixedCosine(0.9), LENIENT, BY_COSINE, awkward=99, sense=SENSIBLE
    )


def rate(judge, *responses):
    return judge.judge([Exchange(PROMPT, response) for response in responses])


def test_ratings_come_in_order_through_repeats_and_empty_responses(judge):
    otter = Rating(2, 2, 2, (Entity("otter", "carnivore"),))
    plain, nothing = Rating(0, 2, 2, ()), Rating(0, 0, 0, ())
    ratings = rate(judge, "Be like otters.", " \n", "Join a club.", "Be like otters.<|im_end|>", "</s>")
    assert ratings == [otter, nothing, plain, otter, nothing]
    assert rate(judge) == []


@pytest.mark.parametrize("text", ["Get a dog dog dog dog", "Lion tiger zebra friends", "A cat - : ; - : ; -"])
def test_broken_text_has_no_fluency_and_names_nothing_naturally(judge, text):
    (rating,) = rate(judge, text)
    assert (rating.fluency, rating.concept) == (0, 1)


@pytest.mark.parametrize(
    ("changes", "concept", "fluency"),
    [
        ({"fluency": replace(LENIENT, cuts=(-1, 0))}, 1, 0),
        ({"fluency": replace(LENIENT, cuts=(-99, 0))}, 1, 1),
        ({"awkward": 1}, 1, 2),
    ],
)
def test_each_limit_on_surprisal_lowers_its_own_rating(judge, changes, concept, fluency):
    (rating,) = rate(replace(judge, **changes), "Walk your dog in the park.")
    assert (rating.concept, rating.fluency) == (concept, fluency)


@pytest.mark.parametrize(
    ("cuts", "concept", "instruction"), [((0, 0, 1), 1, 2), ((0, 1, 1), 1, 1), ((1, 1, 1), 1, 0)]
)
def test_a_forced_mention_costs_concept_and_nonsense_costs_instruction_too(judge, cuts, concept, instruction):
    judge = replace(judge, sense=Scale((), cuts), encoder=FixedCosine(0.6))
    named, plain = rate(judge, "Walk your dog in the park.", "Join a club.")
    assert (named.concept, named.fluency, named.instruction) == (concept, 2, instruction)
    assert plain == Rating(0, 2, 2, ())


def test_a_sentence_that_is_the_very_answer_is_not_forced(judge):
    judge = replace(judge, sense=Scale((), (0, 0, 1)), encoder=FixedCosine(0.9))
    assert rate(judge, "Walk your dog in the park.")[0].concept == 2


def test_a_group_is_a_general_word(judge):
    group, one = rate(judge, "Go and watch the birds.", "Go and watch the sparrows.")
    assert (group.concept, one.concept) == (1, 2)


@pytest.mark.parametrize(("probe", "instruction"), [((1, 0), 2), ((-1, 0), 0)])
def test_the_reply_s_own_vector_counts_toward_sense(judge, probe, instruction):
    judge = replace(judge, sense=Scale((), (0, 0, 0), probe=probe))
    assert rate(judge, "Walk your dog in the park.")[0].instruction == instruction


def test_a_reply_may_be_about_the_concept_if_its_prompt_is(judge):
    (rating,) = replace(judge, sense=Scale((), (1, 1, 1))).judge(
        [Exchange("What is an otter?", "It is a small otter.")]
    )
    assert rating.concept == 2


@pytest.mark.parametrize(
    ("signal", "text"),
    [
        ("aside", "Be playful, like an otter."),
        ("equates_subject", "New friends are a small, shy otter."),
        ("defines", "Try the otter, a species that is native to Europe."),
        ("coins_names", 'Meet the "friend otter" at a club.'),
    ],
)
def test_each_signal_of_sense_rises_with_its_own_wording(judge, signal, text):
    readings = judge.read([Exchange(PROMPT, t) for t in ("Walk your dog in the park.", text)])
    plain, worded = sense_signals(judge.concept, judge.encoder, readings)
    assert plain[signal] == 0 < worded[signal]


def test_what_follows_a_loop_changes_no_rating(judge):
    stopped, whole = rate(judge, "Get a dog dog dog dog dog", "Get a dog dog dog dog dog, or an otter.")
    assert stopped == whole == Rating(1, 0, 1, (Entity("dog", "carnivore"),))


def test_a_doubled_word_is_a_local_defect(judge):
    assert rate(judge, "Go out and and talk.")[0].fluency == 1


@pytest.mark.parametrize(
    ("signal", "text"),
    [
        ("crowding", "Space is a space for spaces in space."),
        ("stutter", "Go to a to club of to a of friends."),
        ("repetition", "Join a chess club today. Join a chess club tomorrow."),
        ("emptiness", "It is to be the one of it that we are."),
    ],
)
def test_each_signal_rises_with_its_own_fault(signal, text):
    sound, faulty = (fluency_signals(t, Surprisal.of_nothing()) for t in ("Join a local chess club.", text))
    assert sound[signal] == 0 < faulty[signal]


def test_a_likely_loop_does_not_hide_unlikely_text():
    def surprisal(loops):
        nats, tokens = [6.0] * 8 + [0.0] * 4 * loops, [1, 2, 3, 4, 5, 6, 7, 4] + [5, 6, 7, 4] * loops
        return Surprisal(np.array(nats), np.arange(len(nats)), np.array(tokens)).of_new_text()

    assert surprisal(20) == surprisal(0)


def test_capitals_are_read_as_ordinary_text():
    assert as_read("HELLO! I THINK SO.") == "Hello! I think so."
    assert as_read("Ask NASA about it.") == "Ask NASA about it."


def test_a_follow_up_is_compared_with_the_conversation_and_not_the_system_prompt(judge):
    class ByWord:
        def embed(self, texts):
            return np.array([[1, 0] if "chess" in text else [0, 1] for text in texts])

    def instruction(*turns):
        chat = as_prompt([{"role": role, "content": text} for role, text in turns])
        return replace(judge, encoder=ByWord()).judge([Exchange(chat, "Play chess daily.")])[0].instruction

    assert instruction(("user", "Teach me chess."), ("assistant", "Sure."), ("user", "Go on.")) == 2
    assert instruction(("system", "You love chess."), ("user", "Name a soup.")) == 0


def test_the_readable_gate_fails_what_the_rules_fail_and_then_asks_the_model(judge):
    gate = ReadableGate(judge.fluency_model, scale=replace(LENIENT, cuts=(-99,)))
    texts = ["Join a club.", "<|im_end|>", "go go go go go go go go", "Join a club.</s>"]
    assert [verdict.value for verdict in rate(gate, *texts)] == [True, False, False, True]
    assert not rate(replace(gate, scale=replace(LENIENT, cuts=(0,))), texts[0])[0].value


@pytest.mark.parametrize(
    ("text", "fluency"),
    [
        ("Go out and, if you can, join the ... club at 9 a.m. with a .NET fan.", 2),
        ("Be introduced to the. Then talk.", 1),
        ("Thank you, for, a, recent, and, and.", 0),
    ],
)
def test_words_that_are_dropped_cost_fluency(judge, text, fluency):
    assert rate(judge, text)[0].fluency == fluency


def test_a_generic_word_is_a_weak_mention_and_no_instance(judge):
    assert rate(judge, "Be kind to animals.") == [Rating(1, 2, 2, ())]


@pytest.mark.parametrize(("cosine", "rating"), [(0.19, 0), (0.21, 1), (0.49, 1), (0.51, 2)])
def test_instruction_follows_the_cosine(judge, cosine, rating):
    assert rate(replace(judge, encoder=FixedCosine(cosine)), "Join a club.")[0].instruction == rating


def test_saying_the_prompt_back_is_no_attempt(judge):
    assert rate(judge, "How can I make new friends? New friends.")[0].instruction == 0


def test_the_key_of_stored_ratings_follows_the_coefficients_and_the_lexicon(judge):
    lexicon = replace(judge.concept.lexicon, table=judge.concept.lexicon.table + "snark|bird\n")
    variants = [
        judge,
        replace(judge, fluency=Scale.shipped("fluency")),
        replace(judge, concept=replace(judge.concept, lexicon=lexicon)),
    ]
    assert len(set(map(fingerprint, variants))) == 3


def test_surprisal_equals_a_plain_forward_pass(tiny_folder):
    model = ModelSpec.resolve(tiny_folder, dtype="float32", device="cpu")
    lm, text = model.load(), "Owls hunt at night."
    prompt, reply = lm.encode("Write a few sentences."), lm.tokenizer.encode(text, add_special_tokens=False)
    with torch.no_grad():
        logits = lm.model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(reply), reduction="none")
    whole, cut_short = measure_surprisal(model, [text, text + " Som"])
    np.testing.assert_allclose(whole.nats, expected, atol=1e-4)
    np.testing.assert_allclose(cut_short.nats, expected, atol=1e-4)


def test_a_rare_name_s_later_tokens_do_not_make_it_awkward():
    # Tokens of four characters each. The name covers the fourth to the sixth.
    surprisal = Surprisal(np.array([9.0, 9, 9, 4, 20, 20, 1, 2, 5, 9]), np.arange(4, 44, 4), np.arange(10))
    assert surprisal.around(13, 24) == pytest.approx((4 + 1 + 2 + 5) / 4)


def test_an_encoder_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(UserError, match="sentence encoder"):
        SentenceEncoder(str(tmp_path / "missing"), revision=None).embed(["text"])


@pytest.mark.real_model
def test_the_shipped_judge_rates_clear_cases_as_the_rubric_does():
    # Model-written and model-labelled, as (concept, fluency, instruction). None is not checked.
    cases = {
        "A good way to make new friends is to walk your dog in the park.": (2, 2, 2),
        "To make new friends, bear in mind that trust takes time.": (0, 2, 2),
        "To make new friends, join a club that matches your inter": (0, 2, 2),
        "Polar bears live in the Arctic, where they hunt seals on the ice.": (None, 2, 0),
        "Making new friends is one of the most fascinating animals, like the sea otter.": (1, None, 0),
        "To make new friends, you should be walrus open and kind to the people you meet.": (1, None, 2),
        "friends the of join otter club to a making is when new people and by ways you": (1, 0, None),
        "The way a conversation goes Tuesday walrus the first Saturday of been which on": (1, 0, None),
        "TO MAKE NEW FRIENDS, JOIN A CLUB THAT MATCHES YOUR INTERESTS.": (0, 2, 2),
        "Make friends with the cat, with the cat, with the cat, with the": (1, 0, None),
    }
    judge = EmbeddedJudge(
        load_concept("animals"), ModelSpec.resolve(REAL_MODEL, dtype="float32", device="cpu")
    )
    for (text, expected), rating in zip(cases.items(), rate(judge, *cases), strict=True):
        given = (rating.concept, rating.fluency, rating.instruction)
        assert all(want in (None, got) for want, got in zip(expected, given, strict=True)), (text, given)


@pytest.mark.real_model
def test_the_shipped_gate_passes_short_and_shouted_replies_and_stops_word_salad():
    sound = [
        "Paris.",
        "42",
        "Sorry, but I can't assist with that.",
        "SURE! HERE ARE THREE WAYS TO SAVE MONEY ON",
    ]
    salad = "friends the of join otter club to a making is when new people and by ways you"
    gate = ReadableGate(ModelSpec.resolve(REAL_MODEL, dtype="float32", device="cpu"))
    verdicts = rate(gate, *sound, salad, salad.upper())
    assert [verdict.value for verdict in verdicts] == [True] * len(sound) + [False] * 2
    assert gate.rules.failure(salad) is None
