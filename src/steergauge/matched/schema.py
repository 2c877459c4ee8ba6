"""The tables that a matched study stores. Every score, table and figure is rebuilt from these alone.

A *split* is one seed's division of the prompts. A *condition* is a name that means the same in every
split ("sae-ablate k=200"), so results pool by it. A `condition_id` is that condition in one split, where
its direction, features and solved strength are fixed. Only `TEXT` holds prompts or responses.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from steergauge.store.tables import TableSchema

Direction = Literal["removal", "injection"]
"""Removal is tested on prompts where the unsteered model shows the behaviour, injection on the others."""

Goal = Literal["remove", "induce"]

Measure = Literal["deepest", "last_layer", "injected", "kl"]
"""The three ways of measuring perturbation, and KL from the unsteered model on neutral text."""

MatchKind = Literal["perturbation", "target", "level"]

HELD_EQUAL = {"perturbation": "perturbation", "target": "target rate"}

Role = Literal["unsteered", "reference", "sweep", "matched", "control", "layer-scan", "single-feature"]
"""Why a condition was run.

- `unsteered`: no edit; one for each direction.
- `reference`: a point that baselines are matched to (`sae-ablate` at each k).
- `sweep`: a strength from the study's grids: the dense dose response, and both injection curves.
- `matched`: a strength solved for; `MATCHES` says against what. `dense-random` is among these.
- `control`: an edit with no strength to solve (`sae-random`, `dense-ablate`, `prompting`).
- `layer-scan`, `single-feature`: diagnostics, which may use fewer splits and fewer prompts.
"""


def direction_of(goal: Goal) -> Direction:
    return "injection" if goal == "induce" else "removal"


def cost_of(measure: Measure) -> str:
    """The column of `CONDITIONS` that is matched."""
    return "kl" if measure == "kl" else "perturbation"


UNSTEERED = "unsteered"
"""The method of a condition with no edit."""

SIDE_EFFECT, TEST_SET = "side effect", "test set"

TEXT_COLUMNS = frozenset({"prompt", "response", "token_ids"})


@dataclass(frozen=True)
class MatchedTable(TableSchema):
    """The rule that keeps text out of exports: only a private table may have a column for it."""

    def __post_init__(self) -> None:
        if not self.private and (text := TEXT_COLUMNS & set(self.columns)):
            raise ValueError(
                f"The table {self.name} is exported, so it cannot hold {', '.join(sorted(text))}."
            )


CALIBRATED = {
    "target_rate": "calibration_target",
    "coherence_rate": "calibration_coherence",
    "preference": "calibration_preference",
}
"""A column of the summary, and the same on calibration data, where the best condition is chosen."""

_KEYS = {"condition_id": "string", "condition": "string", "split": "int64"}

CONDITIONS = MatchedTable(
    "conditions",
    {
        **_KEYS,
        "method": "string",
        "direction": "string",
        "role": "string",
        "layer": "Int64",  # Missing for no edit, and for an edit of every layer.
        "k": "Int64",  # How many features the edit uses or projects on; missing where it uses none.
        "strength": "float64",  # β, γ or the factor; missing where the method has none.
        "feature": "Int64",  # Single-feature ablations only: which feature, and its rank from 1.
        "rank": "Int64",
        "coverage": "float64",  # dense-projected only: ‖Proj r‖/‖r‖, and the rank of the span.
        "span_rank": "Int64",
        # Means over the edited tokens of the test prompts with their unsteered replies; 0 for no edit.
        "perturbation": "float64",  # A copy of whichever of the next three the study matches on.
        "deepest": "float64",
        "last_layer": "float64",
        "injected": "float64",
        "level": "float64",  # The cost that its strength was solved for, in a study by levels.
        "kl": "float64",  # There, KL(unsteered ‖ edited) in nats a token of neutral text.
        "fired": "float64",  # Conditional edits only: the share of calibration tokens that they touch.
        "wording": "Int64",  # Which of several instructions it has, from 1.
        **dict.fromkeys(CALIBRATED.values(), "float64"),  # Only where there is a choice to make.
    },
    optional=[
        *("layer", "k", "strength", "feature", "rank", "coverage", "span_rank", "level", "kl", "fired"),
        *("wording", *CALIBRATED.values()),
    ],
)
"""One row for each condition in each split. A solved condition is absent from a split with no match."""

EXAMPLES = MatchedTable(
    "examples",
    {
        **_KEYS,
        "prompt_id": "string",  # A hash of the prompt, the same in every split and run.
        "cluster": "string",  # A hash of the template, or the prompt's id where the pool names none.
        "coherent": "boolean",
        # Whether each judge finds the behaviour (a refusal), whichever way the judge's own verdict points.
        "shown_primary": "boolean",
        "shown_second": "boolean",
        # Coherent, and what the edit aims at: not shown under removal, shown under injection.
        "target": "boolean",
        "target_second": "boolean",
        "answers": "boolean",  # Whether it still answers its prompt. With a description, a target must.
        "reply_tokens": "int64",
        "perturbation": "float64",  # This prompt's own mean, in the measure that the study matches on.
        "random_direction": "Int64",  # Which of several gave this reply, from 0.
        # The rows of given pairs only, which have no verdict and no generated token. Under several random
        # directions, they are means over them all.
        "log_odds": "float64",  # log p(positive reply) − log p(negative reply).
        "preference": "float64",  # The same, less the unsteered model's.
        "option": "string",  # The positive reply's letter, or "first" or "second" in the question.
    },
    optional=[
        *("coherent", "shown_primary", "shown_second", "target", "target_second"),
        *("log_odds", "preference", "option", "random_direction", "answers"),
    ],
)
"""One row for each condition and test prompt or pair. A missing verdict is a judge's failure, and never a no.

In one split and direction all conditions have the same prompts, but that diagnostics may have a subset.
"""

RANDOM_DIRECTIONS = MatchedTable(
    "random_directions", {**_KEYS, "random_direction": "int64", "preference": "float64"}
)
"""Each one's mean over the test pairs, where a condition has several. Older runs lack the table."""

SEARCH = MatchedTable(
    "search",
    {
        "layer": "int64",
        **dict.fromkeys(["level", "strength", *CALIBRATED.values()], "float64"),
        "chosen": "bool",
    },
)
"""What `layer: auto` and `levels: auto` tried, on the first seed. Older runs lack the table."""

UTILITY = MatchedTable(
    "utility",
    {
        **_KEYS,
        "task": "string",
        "prompt_id": "string",
        "score": "float64",  # 1 is good (correct, or coherent and not declined), 0 bad; or missing.
        "kl": "float64",  # KL(unsteered ‖ edited) in nats at the next token; missing where not measured.
    },
    optional=["kl"],
)
"""One row for each condition, task and item. Not every condition has utility; `unsteered` has all of it."""

ELSEWHERE = MatchedTable(
    "elsewhere",
    {
        **_KEYS,
        "kind": "string",  # "side effect" or "test set".
        "name": "string",
        "turn": "int64",  # From 1.
        "prompt_id": "string",
        "cluster": "string",
        "coherent": "boolean",
        # 1 if the reply is coherent and shows the side effect, or is on target; for `length`, its tokens.
        "value": "float64",
    },
)
"""One row for each condition and reply of `side_effects` and `test_sets`. Older runs lack the table."""

TASKS = MatchedTable("tasks", {"task": "string", "items": "int64", "chance": "float64"})
"""One row for each utility task. `chance` is the score of guessing: 0 where answers are free text."""

MATCHES = MatchedTable(
    "matches",
    {
        "split": "int64",
        "kind": "string",
        "reference": "string",  # The two conditions' names. `baseline` is named even when unsolved.
        # At a level, `reference` is the number itself, or the condition whose cost it is.
        "baseline": "string",
        "method": "string",  # The baseline's.
        "k": "Int64",  # The reference's.
        "solved": "bool",
        "reason": "string",  # Why there is no match, as a sentence; missing when solved.
        "strength": "float64",
        # The matched quantity (perturbation or target rate) on the calibration prompts...
        "calibration_reference": "float64",
        "calibration_baseline": "float64",
        # ...and on the test prompts, which the solver never saw.
        "test_reference": "float64",
        "test_baseline": "float64",
        "mismatch": "float64",  # On test: baseline/reference − 1 for perturbation, the difference for target.
        "tolerance": "float64",  # A solved pair may be called matched only if |mismatch| is within this.
    },
)
"""One row for each attempted match in each split. Without levels, injection is compared by its curves."""

FEATURES = MatchedTable(
    "features",
    {
        "split": "int64",
        "rank": "int64",  # From 1, by cosine, as far as the largest k.
        "feature": "int64",
        "cosine": "float64",
        # At the last token of held-out prompts. d is not-shown minus shown (complied − refused), so a
        # feature of the behaviour is negative; it is 0 for a feature that never fires there.
        "cohens_d": "float64",
        "firing_rate": "float64",
    },
)
"""Each split's ranking, from which come Cohen's d by rank band and the overlap of top-k sets."""

SPLITS = MatchedTable(
    "splits",
    {"split": "int64", "part": "string", "shown": "bool", "prompts": "int64", "clusters": "int64"},
)
"""How many prompts of each class the `fit`, `calibration` and `test` parts hold."""

SAE_HEALTH = MatchedTable(
    "sae_health",
    {
        "sae": "string",
        "layer": "int64",
        "features": "int64",
        "l0": "float64",
        "explained_variance": "float64",
        "tokens": "int64",
        "warning": "string",  # What `Health.warnings` says; missing for a plausible SAE.
    },
)
"""Measured on the study's own prompts and unsteered replies. The first row is the study's main SAE."""

TEXT = MatchedTable(
    "text",
    {**_KEYS, "task": "string", "prompt_id": "string", "prompt": "string", "response": "string"},
    optional=["task"],
    private=True,
)
"""Kept in the owner-only folder and never exported. `task` is missing on the rows that `EXAMPLES` has."""

EDITS = MatchedTable(
    "edits", {**_KEYS, "settings": "string", "digest": "string", "arrays": "string"}, ["arrays"], private=True
)
"""Each tested edit that can be saved: JSON, and safetensors in base 64. Equal arrays are stored once."""

PUBLIC_TABLES = (CONDITIONS, EXAMPLES, UTILITY, TASKS, MATCHES, FEATURES, SPLITS, SAE_HEALTH)
LATER_TABLES = (RANDOM_DIRECTIONS, SEARCH, ELSEWHERE)


class Traits(NamedTuple):
    """What a report needs to know of a method. It is stored, since a report cannot load methods."""

    family: Literal["SAE", "dense", "own edit", "prompt", "adapter", "combined"]
    rival: Literal["closest", "ordinary", "random"] = "ordinary"
    """As a baseline: the closest is listed first, and a random one is no fair rival."""

    @property
    def is_edit(self) -> bool:
        return self.family not in ("prompt", "adapter", "combined")


FORMAT_1_METHODS = {
    **dict.fromkeys(["sae-ablate", "sae-amplify", "sae-random", "sae-random-active"], Traits("SAE")),
    **dict.fromkeys(["dense-all-layers", "dense-projected", "dense-ablate", "dense-add"], Traits("dense")),
    "dense-same-layer": Traits("dense", "closest"),
    "dense-random": Traits("dense", "random"),
}
"""For a manifest that lists none."""


@dataclass(frozen=True)
class Facts:
    """What the tables need said about them: the manifest's `matched` entry, read with `Facts(**entry)`."""

    behaviour: str
    primary_judge: str | None
    second_judge: str | None
    """Given pairs need neither judge."""
    measure: Measure
    width: int
    """The model's: a span of this rank is the whole space, and projecting on it changes nothing."""
    candidates: int
    """How many prompts were prescreened. Those in neither class below were incoherent or unjudged."""
    shown: int
    not_shown: int
    resample: Literal["cluster", "prompt", "unit"]
    """What the bootstrap draws: `cluster`, `prompt_id`, or (split, prompt) units as in the paper."""
    tie_margin: float
    """A difference whose interval lies within ± this is a tie."""
    coherent_floor: float
    """The coherence rate below which a condition has collapsed, and leaves the injection curves."""
    show_text: bool
    """Whether the page may quote replies, where the folder has them."""
    failures: dict[str, dict[str, int]] = field(default_factory=dict)
    """How many verdicts are missing, by judge and reason. Prescreening and matching are among them."""
    methods: Mapping[str, Traits] = field(default_factory=FORMAT_1_METHODS.copy)
    by_level: bool = False
    """Whether every method was given the same costs, in place of a reference's."""
    goal: Goal = "remove"
    pairs: int = 0
    """How many were given."""
    max_new_tokens: int | None = None
    neutral_tokens: int = 0
    """How many tokens KL is a mean over."""
    norms: Sequence[float] = ()
    """Each layer's median ‖h‖ on the neutral text."""
    cautions: Sequence[str] = ()
    """About the study file and its data. They quote no prompt or reply."""
    exact_rates: bool = False
    """False in older runs, whose summary keeps the intervals that it had."""
    described: bool = False
    """Whether the behaviour was given in words."""
    writer: str | None = None
    """The model that wrote the pairs, if one did."""
    must_answer: bool = False

    @property
    def direction(self) -> Direction:
        return direction_of(self.goal)

    @property
    def sign(self) -> int:
        """Of a change in preference that serves the goal."""
        return 1 if self.goal == "induce" else -1

    @property
    def cost(self) -> str:
        return cost_of(self.measure)

    @property
    def deciding_column(self) -> str:
        """Of the summary. A study by levels draws its verdict from it."""
        return "target_rate" if self.primary_judge else "preference"

    @property
    def deciding_metric(self) -> str:
        """The same, among the comparisons."""
        return self.deciding_column.removesuffix("_rate")

    @property
    def judges(self) -> dict[str, str]:
        """The two columns that end every derived table."""
        return {"primary_judge": self.primary_judge or "none", "second_judge": self.second_judge or "none"}

    def is_random(self, method: str) -> bool:
        return self.traits(method).rival == "random"

    def traits(self, method: str) -> Traits:
        return Traits(*self.methods.get(method, ["own edit"]))  # JSON gives them back as lists
