"""Whether an SAE works on the activations that it is given."""

from dataclasses import dataclass

LOW_VARIANCE = 0.5
DENSE_SHARE = 0.25
L0_FACTOR = 3
"""How far L0 may be from the release's, either way. Other text, or a chat model, moves it somewhat."""


@dataclass(frozen=True)
class Health:
    l0: float
    """The mean number of active features a token."""
    explained_variance: float
    """1 − Σ‖h − ĥ‖² / Σ‖h − mean(h)‖²."""
    tokens: int
    size: int
    width: int
    published_l0: float | None = None
    other_recipe: tuple[str, float] | None = None
    """For Llama Scope, the recipe that was not chosen and L0 under it."""

    def __str__(self) -> str:
        explained = f"{self.explained_variance:.1%} of variance explained"
        return f"L0 {self.l0:.1f}{self._otherwise}, {explained}, {self.tokens:,} tokens"

    @property
    def _otherwise(self) -> str:
        return " ({1:,.1f} with `recipe: {0}`)".format(*self.other_recipe) if self.other_recipe else ""

    @property
    def warnings(self) -> tuple[str, ...]:
        """Figures that mean a wrong layer, model, threshold or scaling far more often than a weak SAE."""
        problems = []
        if self.l0 < 1:
            problems.append(f"has only {self.l0:.2f} active features a token")
        if self.l0 > min(self.width, DENSE_SHARE * self.size):
            problems.append(f"is not sparse, with {self.l0:,.0f} of {self.size:,} features active a token")
        if self.published_l0 and not 1 / L0_FACTOR <= self.l0 / self.published_l0 <= L0_FACTOR:
            problems.append(
                f"has {self.l0:,.1f} active features a token{self._otherwise}, "
                f"and its release lists {self.published_l0:,.0f}"
            )
        if not self.explained_variance >= LOW_VARIANCE:  # so written that NaN warns too
            problems.append(f"explains only {self.explained_variance:.0%} of the variance")
        cure = "Check that it was trained on this model and layer, and how it is thresholded and scaled."
        return tuple(f"The SAE {problem}. {cure}" for problem in problems)
