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
    ("values", "warning"),
    [
        ([0.1, 0.4, 0.2, 0.3, 0.5], "Too few clusters (5)"),
        ([0.1, 0.4, 0.2, 0.3, 0.5, 0.6], "Too few clusters (6) to show whether"),
        ([1] * 20, "nearly all alike"),
        ([1.3**i for i in range(20)], "skewed (+1."),
        ([i / 10 for i in range(20)], None),
    ],
)
def test_doubts_about_the_interval_are_in_the_json_too(compare, values, warning):
    rows = [f"sae,7,p{i},{value}\ndense,7,p{i},0" for i, value in enumerate(values)]
    _, out, err = compare(rows, "--json")
    found = json.loads(out)
    assert found["low"] < found["high"]
    assert [warning in text and text in err for text in found["warnings"]] == [True] * bool(warning)


def test_one_huge_cluster_is_too_few(compare):
    rows = [f"sae,7,p{i},{int(i % 5 > 0)},{min(i, 9)}\ndense,7,p{i},0,{min(i, 9)}" for i in range(60)]
    _, out, _ = compare(rows, "--json", "--cluster", "t", header=HEADER + ",t")
    assert "10 count as 1.4" in json.loads(out)["warnings"][0]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[:-1], [], "1 unpaired row: row 21 (condition 'sae', split '13', prompt_id 'p9')"),
        (ROWS[8:], [], "; and 3 more"),
        ([*ROWS, ROWS[3]], [], "row 5 (condition 'sae', split '7', prompt_id 'p3'); row 42 (condition"),
        ([*ROWS, ",7,p1,1"], [], "row 42: `condition` is empty"),
        ([*ROWS, "sae,7,,1"], [], "row 42: `prompt_id` is empty"),
        (["sae,7,p0,high", *ROWS[1:]], [], "row 2: `success` is 'high'"),
        (["sae,7,p0,1e308", "dense,7,p0,-1e308"], [], "row 2: `success` is '1e308'"),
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


@pytest.mark.parametrize(
    ("separator", "values", "mean"),
    [
        (";", ["1.250", "980", "2.100"], None),
        (";", ["1.251", "2.101"], None),
        ("\t", ["1.250", "980", "2.100"], None),
        (";", ["1.250", "0.750"], 1),
        (";", ["1,250", "0,75"], 1),
        ("\t", ["1.251", "2.749"], 2),
        (",", ["1.250", "2", "2.750"], 2),
    ],
)
def test_a_dot_that_may_mark_thousands_is_not_guessed_at(compare, separator, values, mean):
    rows = [f"sae|7|p{i}|{value}\ndense|7|p{i}|0".replace("|", separator) for i, value in enumerate(values)]
    status, out, err = compare(rows, "--json", header=HEADER.replace(",", separator))
    if mean is None:
        assert status == 2 and "row 2" in err and "thousands or decimals" in err
    else:
        assert json.loads(out)["difference"] == mean


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "None"])
def test_a_missing_cluster_is_not_one_large_cluster(compare, mark):
    status, _, err = compare([f"{row},{mark}" for row in ROWS], "--cluster", "t", header=HEADER + ",t")
    assert status == 2 and "row 2: `t`" in err and "empty" in err
