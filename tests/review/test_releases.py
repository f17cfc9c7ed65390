import numpy as np
import pandas as pd
import pytest

from tests import town
from tests.catalogue import LABELLED, UNLABELLED, centre, moves_of, pin_at, pins, venues, visits
from workbench import WorkbenchError, Workspace
from workbench.files.writing import write_table
from workbench.people import Person, Role
from workbench.review.moves import MoveFilter


def read(file):
    return pd.read_csv(file, index_col="venue_id")


@pytest.mark.slow
def test_twelve_months(catalogue, tmp_path):
    rng, ids = np.random.default_rng(12), LABELLED + UNLABELLED
    production = venues().set_index("venue_id")[["lat", "lon"]].sort_index()
    sites = {venue_id: centre(venue_id) for venue_id in ids}
    whole, delta = tmp_path / "release.csv", tmp_path / "delta.csv"
    first_written = {}

    def some(count):
        return rng.choice(ids, count, replace=False).tolist()

    for month in range(1, 13):
        if month % 4 == 0:
            sites[some(1)[0]] = rng.integers(0, 4, 2) * 100 + 550  # it moves house
        new = [visits(v, sites[v] + rng.normal(0, 8, 2), 12, 30 * month) for v in ids]
        town.add(catalogue, "checkins", pd.concat(new))
        corrections = pd.concat(pin_at(v, *sites[v] + rng.normal(0, 30, 2)) for v in some(2))
        town.add(catalogue, "venues", corrections)
        production.update(corrections.set_index("venue_id"))
        town.add(catalogue, "venues", pd.DataFrame({"venue_id": some(1), "status": "closed"}))
        if month % 6 == 1:
            figures = catalogue.train(seed=month).methods
            write_table(catalogue.apply(), tmp_path / "returned.csv")
            catalogue.import_files("venues", tmp_path / "returned.csv")
            production.update(read(tmp_path / "returned.csv"))
            assert catalogue.train(seed=month).methods == figures

        review = catalogue.review()
        review.reject(some(3), "No")
        review.accept_all(MoveFilter("held", most_moved_m=rng.uniform(200, 900)))
        placed = rng.choice(UNLABELLED)
        review.place(placed, *town.at(*sites[placed])[::-1])
        if month % 3 == 0:
            catalogue.revert(some(1)[0], to=1)

        made = catalogue.release(whole, delta=delta)
        changes = read(delta)[["lat", "lon"]]
        assert len(changes) > 0
        assert (changes != production.loc[changes.index]).any(axis="columns").all()
        production.loc[changes.index] = changes
        pd.testing.assert_frame_equal(production, read(whole)[["lat", "lon"]], check_exact=True)
        first_written[made.number] = whole.read_bytes()

        if month % 2:
            catalogue.import_files("venues", whole)
        assert catalogue.release(delta=delta).changed == len(read(delta)) == 0

    for number, content in first_written.items():
        catalogue.export_release(number, whole)
        assert whole.read_bytes() == content


def test_the_preview_is_what_the_release_does_and_review_then_lists_only_the_held(catalogue):
    review = catalogue.review()
    review.accept("u01", "Seen on foot")
    preview = catalogue.preview_release()
    assert (preview.changed, preview.decided, preview.held) == (40, 1, 8)
    assert preview.longest_move_m == pytest.approx(400, abs=4)
    assert catalogue.releases().empty

    made = catalogue.release(note="January", as_previewed=preview)
    assert (made.number, made.changed, made.held) == (1, 40, 8)
    said = catalogue.released_pins(1).set_index("venue_id").loc["u01"]
    assert said[["run", "release", "decided_by", "comment"]].tolist() == [
        "1",
        1,
        catalogue.person.name,
        "Seen on foot",
    ]
    listed = moves_of(catalogue).table("shipping")
    assert listed[MoveFilter().passes(listed)].held_because.tolist() == ["long move"] * 8
    with pytest.raises(WorkbenchError, match="changed since you looked"):
        catalogue.release(as_previewed=preview)


def test_rejecting_a_move_that_has_shipped_takes_it_back_in_the_delta(catalogue):
    original = pins(catalogue).before_lat["u01"]
    catalogue.release()
    for _ in range(2):
        catalogue.review().reject("u01")
        assert pins(catalogue, only="changed").lat.to_dict() == {"u01": original}
    catalogue.release()
    assert catalogue.release().changed == 0


def test_a_pin_that_goes_back_and_a_venue_that_goes_are_in_the_delta(catalogue):
    original = pins(catalogue).before_lat["u01"]
    added = town.add(catalogue, "checkins", visits("new", (50, 50)))
    catalogue.release()
    for import_id in (added.id, 1):
        catalogue.take_back(import_id)
    delta = pins(catalogue, only="changed")
    assert delta.loc["u01", ["lat", "reason"]].tolist() == [original, "back to the imported pin"]
    assert pd.isna(delta.lat["new"])
    catalogue.release()
    assert "new" not in pins(catalogue).index


def test_a_release_that_comes_back_rounded_is_no_news(catalogue):
    catalogue.review().place("u01", *town.at(5, 5)[::-1])
    catalogue.release()
    town.add(catalogue, "venues", catalogue.released_pins(1)[["venue_id", "lat", "lon"]].round(5))
    assert catalogue.release().changed == 0


def test_the_same_venue_file_again_is_no_news(catalogue):
    catalogue.release()
    town.add(catalogue, "venues", venues().assign(phone="123"))
    assert catalogue.release().changed == 0


def test_history_and_revert(catalogue):
    catalogue.release(note="First")
    second = Workspace(catalogue.path, person=Person("second", Role.REVIEWER))
    second.review().place("u01", *town.at(5, 5)[::-1], "The door")
    catalogue.release()
    second.revert("u01", to=1)
    catalogue.release()

    history = catalogue.history("u01")
    assert history[["source", "reason", "comment"]].fillna("").to_numpy().tolist() == [
        ["import 2", "in venues.parquet", ""],
        ["release 1", "proposed", "First"],
        ["release 2", "placed by a reviewer", "The door"],
        ["release 3", "reverted by a reviewer", "Back to release 1."],
    ]
    assert history.author.tolist()[2:] == ["second", "second"]
    assert history.lat[3] == history.lat[1]
    with pytest.raises(WorkbenchError, match=r"no release 9\. The latest is 3"):
        catalogue.revert("u01", to=9)
    with pytest.raises(WorkbenchError, match="no venue 'nobody'"):
        catalogue.history("nobody")


def test_a_file_that_cannot_be_written_makes_no_release(catalogue, tmp_path):
    (tmp_path / "delta.csv").mkdir()
    with pytest.raises(WorkbenchError, match=r"delta\.csv"):
        catalogue.release(tmp_path / "all.csv", delta=tmp_path / "delta.csv")
    assert catalogue.releases().empty
    assert not (tmp_path / "all.csv").exists()


def test_only_reviewers_release(catalogue):
    with pytest.raises(WorkbenchError, match="reviewer role"):
        Workspace(catalogue.path, person=Person("first", Role.ANNOTATOR)).release()
