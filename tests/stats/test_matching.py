import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steergauge.stats.matching import Goal, common_grid, interpolate, solve_all


def solve(curve, target, tolerance=0.01, start=0.1):
    def measure(probes):
        return [curve(strength) for _, strength in probes]

    goal = Goal("curve", target, tolerance, start, limit=1.0)
    return solve_all([goal], measure, known={"curve": {0.0: curve(0.0)}})[0]


@given(st.floats(0.5, 2), st.floats(0.05, 0.9))
def test_a_power_law_is_solved_to_five_percent_at_a_measured_strength(power, strength):
    target = strength**power
    found = solve(lambda x: x**power, target, 0.05 * target, start=0.3)
    assert found.solved and found.value == found.strength**power
    assert found.value == pytest.approx(target, rel=0.05)


def test_a_curve_that_collapses_is_matched_on_the_way_up():
    found = solve(lambda x: max(0.0, math.sin(x * math.pi / 0.6)), 0.7, 0.03)
    assert found.solved and found.strength == pytest.approx(math.asin(0.7) * 0.6 / math.pi, abs=0.01)


@pytest.mark.parametrize(
    ("curve", "reason"),
    [
        (lambda x: 0.1 * x, "reach at most 0.1, short of 0.5"),
        (lambda x: float(x > 0.25), "closest strength tried"),
        (lambda x: 0.6 + x, "With no edit"),
        (lambda x: math.nan, "No strength could be measured"),
    ],
)
def test_no_match_is_said_and_never_extrapolated(curve, reason):
    found = solve(curve, 0.5)
    assert not found.solved and reason in found.reason and not found.strength > 1


def test_goals_on_one_curve_share_their_measurements():
    asked = []

    def measure(probes):
        asked.extend(probes)
        return [2 * strength for _, strength in probes]

    found = solve_all([Goal("c", target, 0.001, 0.1, 1.0) for target in (0.3, 0.5)], measure)
    assert [solution.strength for solution in found] == pytest.approx([0.15, 0.25])
    assert len(asked) == len(set(asked))


def test_the_common_grid_lies_inside_every_curve():
    assert common_grid([[0.1, 0.5], [0.9, 0.3]], 3) == pytest.approx([0.3, 0.4, 0.5])
    assert not common_grid([[0.1, 0.2], [0.3, 0.4]]).size and not common_grid([[0.1], []]).size


@given(st.floats(-0.5, 1.5))
def test_interpolation_is_numpys_inside_the_range_and_missing_outside(at):
    expected = np.interp(at, [0, 0.4, 1], [1, 3, 2], left=np.nan, right=np.nan)
    assert interpolate([1, 0, 0.4], [2, 1, 3], at) == pytest.approx(expected, nan_ok=True)
