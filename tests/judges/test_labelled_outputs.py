import hashlib
import json
import re
from pathlib import Path

import pytest

LABELLED = Path(__file__).with_name("labelled")


@pytest.mark.parametrize(("half", "odd", "size"), [("development", 0, 121), ("held-out", 1, 119)])
def test_each_row_is_in_the_half_that_its_hash_gives(half, odd, size):
    rows = [json.loads(line) for line in (LABELLED / f"{half}.jsonl").read_bytes().splitlines()]
    assert [hashlib.sha256(row["response"].encode()).digest()[0] % 2 for row in rows] == [odd] * size


@pytest.mark.real_model
def test_the_embedded_judge_agrees_with_held_out_labels_as_documented(cli):
    options = ["--judge", "embedded", "--concept-column", "concept", "--labels", "label"]
    _, _, err = cli("judge", LABELLED / "held-out.jsonl", *options)
    docs = (Path(__file__).parents[2] / "docs" / "judges.md").read_text(encoding="utf-8")
    documented = re.findall(
        r"\*\*([\d.]+)\*\*", next(row for row in docs.splitlines() if "| `embedded` |" in row)
    )
    measured = re.findall(r"weighted kappa ([\d.]+)", err)
    # Another precision or processor moves a few ratings across a threshold.
    assert len(measured) == 3
    assert list(map(float, measured)) == pytest.approx(list(map(float, documented)), abs=0.03)
