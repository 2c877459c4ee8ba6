import os
import subprocess
import sys
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import torch

from steergauge import Interpolate
from steergauge.store.keys import fingerprint


@dataclass(frozen=True)
class Work:
    version: ClassVar[int] = 1
    seed: int = 0
    label: str = field(default="", compare=False)


def scaled_by(factor):
    return lambda value: value * factor


def test_values_that_differ_have_different_keys():
    point = torch.ones(3)
    values = [
        *(None, 0, 0.0, False, "0", b"0", [], {}, set()),
        *(("ab", "c"), ("a", "bc"), [[1], 2], [[1, 2]], {"a": 1, "b": 2}, {"a": 2, "b": 1}),
        *(np.zeros((2, 3)), np.zeros((3, 2)), np.zeros((2, 3), dtype=int)),
        *(pd.DataFrame({"a": ["x"]}), pd.DataFrame({"b": ["x"]}), pd.DataFrame({"a": ["y"]})),
        *(Interpolate(1, point, 0.3), Interpolate(2, point, 0.3), Interpolate(1, 2 * point, 0.3)),
        *(Interpolate(1, point, 0.4), Interpolate(1, point, 0.3, "prompt")),
        *(Work(), Work(seed=1), scaled_by(1), scaled_by(2)),
    ]
    assert len(set(map(fingerprint, values))) == len(values)


def test_order_of_keys_and_uncompared_fields_do_not_count():
    assert fingerprint({"a": 1, "b": {2, 3}}) == fingerprint({"b": {3, 2}, "a": 1})
    assert fingerprint(Work()) == fingerprint(replace(Work(), label="other"))


def test_a_new_algorithm_version_changes_the_key(monkeypatch):
    before = fingerprint(Work())
    monkeypatch.setattr(Work, "version", 2)
    assert fingerprint(Work()) != before


def test_a_file_counts_by_its_contents(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    first.write_text("x")
    second.write_text("x")
    assert fingerprint(first) == fingerprint(second)
    second.write_text("y")
    assert fingerprint(first) != fingerprint(second)


def test_keys_are_the_same_in_another_process():
    code = "from steergauge.store.keys import fingerprint; print(fingerprint({'a', 'b', 'c', 'd'}))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "1"})
    assert printed.decode().strip() == fingerprint({"a", "b", "c", "d"})


def test_a_value_that_cannot_be_keyed_is_an_error():
    with pytest.raises(TypeError, match="Cannot key"):
        fingerprint([object()])
