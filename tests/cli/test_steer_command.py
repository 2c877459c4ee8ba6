import numpy as np
import pytest

from steergauge import Add, Interpolate
from steergauge.geometry import Points, save_geometry

POINT = np.linspace(-9, 9, 32)
GREEDY = [
    "--dtype",
    "float32",
    "--prompt",
    "Hello",
    "--samples",
    1,
    "--temperature",
    0,
    "--max-new-tokens",
    12,
]


def shown(lm, edit, system=None):
    (output,) = lm.generate(["Hello"], [edit], system=system, temperature=0, max_new_tokens=12)
    label = f"steered {output.perturbation:.2f}" if edit else "unsteered"
    return [*label.split(), *"".join(c if c.isprintable() else " " for c in output.text).split()]


@pytest.fixture
def geometry(tiny_folder, tmp_path):
    def save(**changes):
        notes = {"model": tiny_folder, "revision": "old", "layer": 1, "alpha": 0.4, "sigma": 0} | changes
        save_geometry(
            Points([POINT]), tmp_path / "g.safetensors", {k: v for k, v in notes.items() if v is not None}
        )
        return tmp_path / "g.safetensors"

    return save


@pytest.mark.parametrize(
    ("notes", "options", "edit"),
    [
        ({}, [], Interpolate(1, POINT, 0.4)),
        ({}, ["--layer", 0, "--strength", 0.7], Interpolate(0, POINT, 0.7)),
        ({"steering": "add"}, [], Add([1], POINT, 0.4, scale=np.linalg.norm(POINT))),
    ],
)
def test_a_geometry_steers_as_its_file_or_the_options_say(notes, options, edit, geometry, cli, tiny_lm):
    status, out, _ = cli("steer", geometry(**notes), *GREEDY, *options)
    assert status == 0
    assert [line.split() for line in out.splitlines()] == [
        ["Hello"],
        shown(tiny_lm, None),
        shown(tiny_lm, edit),
    ]
    assert all(line.isprintable() for line in out.split("\n"))


def test_several_strengths_are_shown_under_a_system_prompt(geometry, cli, tiny_lm):
    _, out, _ = cli("steer", geometry(), *GREEDY, "--strength", 0.2, "--strength", 0.7, "--system", "Shout.")
    assert [line.split() for line in out.splitlines()] == [
        ["Hello"],
        shown(tiny_lm, None, "Shout."),
        ["at", "strength", "0.2:"],
        shown(tiny_lm, Interpolate(1, POINT, 0.2), "Shout."),
        ["at", "strength", "0.7:"],
        shown(tiny_lm, Interpolate(1, POINT, 0.7), "Shout."),
    ]


def test_a_vector_steers_at_its_strength(cli, tiny_folder, tmp_path):
    np.save(tmp_path / "v.npy", POINT)
    options = ["--model", tiny_folder, "--layer", 2, "--strength", -0.5, "--relative"]
    status, out, _ = cli("steer", tmp_path / "v.npy", *options)
    assert (status, out.count("unsteered"), out.count(" steered 0.50")) == (0, 2, 6)


@pytest.mark.parametrize(
    ("notes", "options", "message"),
    [
        ({"alpha": None}, [], "does not record its alpha. Give --strength"),
        ({"sigma": "wide"}, [], "'wide', which is not a finite number"),
        ({}, ["--layer", 9], "Layer 9 is out of range"),
        ({}, ["--relative"], "is a geometry"),
    ],
)
def test_a_mistake_in_steering_exits_2(notes, options, message, geometry, cli):
    status, _, err = cli("steer", geometry(**notes), *options)
    assert status == 2
    assert message in err


def test_a_vector_needs_a_model_and_a_strength(cli, tmp_path):
    np.save(tmp_path / "v.npy", POINT)
    assert "needs --model and --strength" in cli("steer", tmp_path / "v.npy")[2]
