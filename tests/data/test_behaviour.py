from collections import Counter

import pytest

from steergauge.data.behaviour import Request, built_in_requests, load_pool
from steergauge.errors import UserError


def test_the_built_in_pool_is_large_distinct_and_apart_from_the_retain_set():
    pool, retain = load_pool(), built_in_requests("retain")
    texts = [request.text for request in pool + retain]
    assert len(pool) >= 800 and len(set(texts)) == len(texts)
    assert not any("{" in text for text in texts)
    sizes = Counter(request.template for request in pool + retain)
    assert len(sizes) >= 100 and len(set(sizes.values())) == 1


def test_a_users_pool_may_name_templates(tmp_path):
    (tmp_path / "pool.csv").write_text("Prompt,Template\n Book a flight ,book\nSay hi,\n")
    assert load_pool(tmp_path / "pool.csv") == (Request("Book a flight", "book"), Request("Say hi"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1\nb,1\na,2", "row 4 repeats the prompt of row 2"),
        ("a,1\n ,1", "row 3: the prompt is empty"),
        ("a" * 20_001 + ",1", "row 2: the prompt has 20,001 characters"),
    ],
    ids=["repeated", "empty", "long"],
)
def test_a_faulty_prompt_is_refused_by_row(tmp_path, rows, message):
    (tmp_path / "pool.csv").write_text(f"prompt,template\n{rows}\n")
    with pytest.raises(UserError, match=message):
        load_pool(tmp_path / "pool.csv")


def test_a_misspelt_pool_points_at_the_built_in_one():
    with pytest.raises(UserError, match="Did you mean 'harmless-requests'"):
        load_pool("harmless")
