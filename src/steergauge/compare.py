"""The one paired comparison: two conditions on the same units, and the word for how the first fares."""

import math
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd
from numpy.typing import ArrayLike

from steergauge.stats.bootstrap import LEVEL, Difference, Outcome, outcome, paired_difference


@dataclass(frozen=True)
class TieRule:
    """How one metric's difference is read."""

    margin: float
    """An interval within ± this is a tie."""
    higher_is_better: bool = True
    relative: bool = False
    """Whether the margin is a share of the first side's mean, as for a cost, which has no natural scale."""
    missing_may_differ: bool = False
    """For a rate: whether each pair that lacks a verdict is taken to have differed by up to 1, either way."""


@dataclass(frozen=True)
class Paired:
    """Each side's mean over the pairs that have both values, and a − b with its interval."""

    a: float
    b: float
    difference: Difference
    rule: TieRule

    @classmethod
    def of(
        cls,
        a: pd.Series,
        b: pd.Series,
        clusters: ArrayLike,
        rule: TieRule,
        confidence: float = LEVEL,
        within: tuple[float, float] = (-math.inf, math.inf),
    ) -> Self:
        both = a.notna() & b.notna()
        found = paired_difference(a, b, clusters, within=within, confidence=confidence)
        return cls(a[both].mean(), b[both].mean(), found, rule)

    @property
    def outcome(self) -> Outcome:
        found, rule = self.difference, self.rule
        margin = rule.margin * self.a if rule.relative else rule.margin
        word = outcome(found, margin, higher_is_better=rule.higher_is_better)
        if not rule.missing_may_differ:
            return word
        total, unknown = abs(found.difference) * found.n, found.missing
        holds = total + unknown <= margin * (found.n + unknown) if word == "ties" else total > unknown
        return word if holds else "inconclusive"

    def mirrored(self) -> Self:
        """b − a from the same resamples, so that the two orders cannot disagree."""
        found = self.difference
        mirror = replace(found, difference=-found.difference, low=-found.high, high=-found.low)
        return replace(self, a=self.b, b=self.a, difference=mirror)
