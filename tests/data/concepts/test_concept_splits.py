import pytest

from steergauge.data.concepts import CONCEPTS, load_concept
from steergauge.errors import UserError

HIERARCHIES = ["animals", "plants", "vehicles", "countries"]
HELD_OUT = [(name, kind) for name in CONCEPTS for kind in load_concept(name).split_kinds if kind != "all"]


def ten_splits(name, kind):
    return [load_concept(name).split(kind, seed) for seed in range(10)]


def categories(name, instances):
    return {instance.category for instance in load_concept(name).instances if instance.name in instances}


@pytest.mark.parametrize(("name", "kind"), HELD_OUT)
def test_ten_splits_differ_and_each_divides_the_instances(name, kind):
    everything = sorted(instance.name for instance in load_concept(name).instances)
    splits = ten_splits(name, kind)
    assert len({split.held_out for split in splits}) == 10
    for split in splits:
        assert sorted(split.train + split.held_out) == everything
        assert 0 < len(split.held_out) < len(split.train)


@pytest.mark.parametrize("name", HIERARCHIES)
def test_a_held_out_category_has_no_member_in_training(name):
    for split in ten_splits(name, "category"):
        assert not categories(name, split.train) & categories(name, split.held_out)


@pytest.mark.parametrize("name", [*HIERARCHIES, "random"])
def test_holding_out_entities_leaves_every_category_on_both_sides(name):
    for split in ten_splits(name, "entity"):
        assert categories(name, split.train) == categories(name, split.held_out)


def test_the_first_and_last_years_are_never_held_out():
    assert all({"1920", "2019"} <= set(split.train) for split in ten_splits("years", "value"))


def test_the_split_of_all_values_holds_nothing_out():
    split = load_concept("days").split("all", seed=3)
    assert (len(split.train), split.held_out) == (7, ())


def test_a_split_that_the_concept_lacks_is_refused():
    with pytest.raises(UserError, match="kind of split for days"):
        load_concept("days").split("category", seed=0)
