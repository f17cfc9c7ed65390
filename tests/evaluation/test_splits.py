import pandas as pd

from tests.town import box
from workbench.evaluation.splits import assign_splits, find_groups


def test_blocks_group_when_they_share_over_half_of_the_smaller():
    blocks = {
        "a": box(0, 0, 100, 100),
        "b": box(2, -1, 103, 99),  # the same block, drawn by another hand
        "c": box(10, 10, 30, 30),  # a small one inside it
        "d": box(95, 0, 200, 100),  # the next block, overlapping a little
    }
    assert find_groups(pd.Series(blocks)).to_dict() == {"a": "a", "b": "a", "c": "a", "d": "d"}


def groups_of_two(count):
    return pd.Series({f"v{n}": f"g{n // 2}" for n in range(count)})


def test_splits_reach_their_shares_with_whole_groups_in_any_order():
    groups = groups_of_two(100)
    splits = assign_splits(groups, {})
    assert splits.value_counts().to_dict() == {"train": 60, "validation": 20, "test": 20}
    assert (splits.groupby(groups).nunique() == 1).all()
    assert assign_splits(groups[::-1], {}).to_dict() == splits.to_dict()


def test_venues_stay_in_their_split_as_labels_are_added():
    earlier = assign_splits(groups_of_two(30), {}).to_dict()
    later = assign_splits(groups_of_two(100), earlier)
    assert earlier.items() <= later.to_dict().items()
    assert later.value_counts()["test"] == 20


def test_when_groups_merge_the_held_out_side_wins():
    merged = pd.Series({"a": "a", "b": "a", "c": "c", "d": "c"})
    earlier = {"a": "train", "b": "test", "c": "validation", "d": "train"}
    assert assign_splits(merged, earlier).tolist() == ["test", "test", "validation", "validation"]
