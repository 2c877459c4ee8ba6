import json

import pytest

HEADER = "condition,split,prompt_id,success"
ROWS = [
    f"{name},{split},p{i},{int(i < wins)}"
    for name, wins in [("sae", 6), ("dense", 2)]
    for split in (7, 13)
    for i in range(10)
]


@pytest.fixture
def compare(cli, tmp_path):
    def call(rows, *options, header=HEADER):
        (tmp_path / "rows.csv").write_text("\n".join([header, *rows]))
        return cli(
            "compare", tmp_path / "rows.csv", "--a", "sae", "--b", "dense", "--metric", "success", *options
        )

    return call


def test_gives_the_papers_first_interval_in_table_7(compare):
    rows = [
        f"{name},{i // 160},p{i},{i < wins}"
        for name, wins in [("sae", 300), ("dense", 9)]
        for i in range(960)
    ]
    status, out, _ = compare(rows, "--json")
    found = json.loads(out)
    assert (status, found["n"], found["difference"]) == (0, 960, 291 / 960)
    # To one pair in 960, which is the step in which such an interval moves.
    assert (found["low"], found["high"]) == pytest.approx((0.274, 0.333), abs=1 / 960)


def test_order_letter_case_and_other_conditions_change_nothing(compare):
    untidy = [row.replace("sae", " SAE ") for row in reversed(ROWS)] + ["random,7,p99,oops"]
    assert compare(untidy) == compare(ROWS)
    assert "difference +0.4," in compare(ROWS)[1]


def test_prompts_are_resampled_whole_unless_other_clusters_are_named(compare):
    whole = json.loads(compare(ROWS, "--json")[1])
    units = json.loads(compare(ROWS, "--json", "--cluster", "split", "--cluster", "Prompt ID")[1])
    assert (whole["clusters"], units["clusters"]) == (10, 20)
    assert whole["high"] - whole["low"] > units["high"] - units["low"]


def test_a_missing_value_is_left_out_with_a_warning(compare):
    _, out, err = compare(["sae,7,p0,", *ROWS[1:]], "--json")
    assert json.loads(out)["difference"] == 8 / 19 and "1 of 20 pairs" in err


def test_one_prompt_gives_null_bounds_and_a_warning(compare):
    _, out, err = compare(["sae,p,1", "dense,p,0"], "--json", header="condition,prompt_id,success")
    assert json.loads(out)["low"] is None and "Too few clusters" in err


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[:-1], [], "1 unpaired row: row 21 (condition 'sae', split '13', prompt_id 'p9')"),
        (ROWS[8:], [], "; and 3 more"),
        ([*ROWS, ROWS[3]], [], "row 5 (condition 'sae', split '7', prompt_id 'p3'); row 42 (condition"),
        ([*ROWS, ",7,p1,1"], [], "row 42: `condition` is empty"),
        ([*ROWS, "sae,7,,1"], [], "row 42: `prompt_id` is empty"),
        (["sae,7,p0,high", *ROWS[1:]], [], "row 2: `success` is 'high'"),
        (["sae,7,p0,", "dense,7,p0,1"], [], "no pair with `success`"),
        (ROWS, ["--b", "dens"], "Did you mean 'dense'"),
        (ROWS, ["--b", "sae"], "two different conditions"),
        (ROWS, ["--cluster", "condition"], "are a pair but differ in `condition`"),
        (ROWS, ["--cluster", "template"], "no column 'template'"),
    ],
)
def test_rows_that_cannot_be_compared_are_named(compare, rows, options, message):
    status, out, err = compare(rows, *options)
    assert (status, out) == (2, "") and message in err
