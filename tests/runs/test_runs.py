import shutil
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from tests import town
from tests.catalogue import moves_of
from workbench import PinMethod, WorkbenchError, geo, register_method
from workbench.labeling.label import Label
from workbench.labeling.queue import QueueFilter
from workbench.labeling.session import LabelingSession
from workbench.pins import methods
from workbench.runs import applying, fitted_methods, uncertainty
from workbench.runs.analysis import importances
from workbench.ui.background_jobs import BackgroundJob


def test_rolling_back_returns_to_the_run_that_was_in_use(catalogue):
    catalogue.train(seed=1, note="another seed")
    shutil.copytree(catalogue.run(2).folder, catalogue.path / "runs" / "3")
    assert catalogue.run_in_use().id == "3"
    for promoted in ([1], [2], [1, 1]):
        for run in promoted:
            catalogue.promote(run)
        assert catalogue.roll_back().id == "3"

    catalogue.promote(1)
    shutil.copytree(catalogue.run(2).folder, catalogue.path / "runs" / "4")
    catalogue.promote(4)
    assert [catalogue.roll_back().id for _ in range(4)] == ["1", "3", "2", "1"]
    assert catalogue.runs().query("in_use").index.tolist() == ["1"]
    assert catalogue.runs().note["2"] == "another seed"
    with pytest.raises(WorkbenchError, match="no run to go back to"):
        catalogue.roll_back()


@pytest.mark.parametrize("content", ["", "{}"])
def test_a_damaged_run_is_a_message(catalogue, content):
    (catalogue.run().folder / "run.json").write_text(content)
    with pytest.raises(WorkbenchError, match="Run 1 is damaged"):
        catalogue.apply()


def test_under_other_feature_code_a_run_is_refitted_from_what_it_froze(trained, monkeypatch):
    report, stored = trained.report(), trained.run().examples("forest")
    town.add(trained, "checkins", town.checkins(seed=1))
    town.add(trained, "labels", town.labels(["v31"]))
    town.add(trained, "venues", town.venues().assign(category="zoo"))
    pins = trained.apply(method="forest")

    for module in (fitted_methods, applying):
        monkeypatch.setattr(module, "feature_version", lambda: "another")
    (trained.run().folder / "methods" / "forest.parquet").write_text("of no use to other code")
    pd.testing.assert_frame_equal(trained.apply(method="forest"), pins, check_exact=True)
    (refitted,) = trained.path.glob("cache/refitted/1/another*/forest/forest.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(refitted), stored, check_exact=True)
    assert trained.report().methods == report.methods
    assert "refitted from its frozen labels" in trained.notes_on_pins()[-1]


def test_a_run_says_when_the_labels_have_changed(trained):
    town.add(trained, "labels", town.labels(["v31"]))
    assert trained.runs().changed_since["1"] == "labels"


class Shifted(PinMethod):
    """The median, moved by the mean error that it has at the labelled venues."""

    name = "shifted"

    @classmethod
    def examples(cls, batch, truth):
        centres = np.column_stack(geo.centres(truth.labels.venue.to_numpy()))
        return batch.pins(*(centres - np.column_stack(batch.checkins.median)).T)

    def fit(self, examples, settings):
        self.error = DummyRegressor().fit(examples, examples)

    def propose(self, batch):
        median = np.column_stack(batch.checkins.median)
        return batch.pins(*(median + self.error.predict(median)).T)


def test_a_users_method_is_loaded_or_under_another_scikit_learn_refitted(labelled, monkeypatch):
    monkeypatch.setattr(methods, "_registered", {})
    register_method(Shifted)
    labelled.train(folds=2, trees=2)
    with monkeypatch.context() as without_fitting:
        without_fitting.setattr(Shifted, "fit", None)
        stored = labelled.apply(method="shifted")

    shutil.rmtree(labelled.path / "cache" / "pins")
    (labelled.run().folder / "methods" / "shifted.skops").write_text("of no use to another version")
    monkeypatch.setattr(fitted_methods, "version", lambda package: "99.0")
    fitted_methods._load.cache_clear()
    pd.testing.assert_frame_equal(labelled.apply(method="shifted"), stored, check_exact=True)


def test_a_time_window_holds_for_training_and_applying_and_cached_equals_fresh(trained):
    window = {"since": "2025-03-10", "until": "2025-03-25"}
    after_another_window = trained.train(folds=3, **window)
    checkins = town.checkins().query("'2025-03-10T00:00Z' <= time < '2025-03-26T00:00Z'")
    pins = trained.apply(method="median").set_index("venue_id")
    assert pins.reason[pins.lat.isna()].to_dict() == {"v17": "fewer than 3 users"}
    assert pins.lat.dropna().to_dict() == pytest.approx(
        checkins.groupby("venue_id").lat.median().drop("v17").to_dict(), abs=1e-7
    )

    trained.train(folds=3, **window)
    shutil.rmtree(trained.path / "cache")
    assert trained.train(folds=3, **window).methods == after_another_window.methods
    cached, fresh = (trained.run(run).examples("forest") for run in (3, 4))
    pd.testing.assert_frame_equal(cached, fresh, check_exact=True)
    assert cached.checkin_count.equals(
        checkins.groupby("venue_id").size()[cached.index].astype(float)
    )


def test_new_check_ins_are_never_hidden_by_the_cache(trained):
    town.add(trained, "checkins", town.checkins(seed=1))
    trained.train()
    assert set(trained.run().examples("forest").checkin_count) == {60}


def test_features_are_chosen_and_may_be_the_teams_own_columns(labelled):
    town.add(labelled, "venues", town.venues().assign(floor=range(32)))
    labelled.train(features=["spread"], feature_columns=["floor"])
    used = set(importances(labelled.run())["forest"])
    assert {"floor (number)", "radius_p50_m"} <= used
    assert not {"category", "median_lat"} & used
    assert labelled.apply(method="forest").lat.notna().all()
    assert labelled.slices("floor").venues.sum() == labelled.report().methods["shipped"].venues


def test_the_synthesized_tables(trained, tmp_path):
    trained.export_tables(tmp_path / "tables")
    tables = {file.stem: pd.read_parquet(file) for file in (tmp_path / "tables").iterdir()}
    assert {split: rows.venue_id.nunique() for split, rows in tables.items()} == {
        "train": 18,
        "validation": 6,
        "test": 6,
    }
    rows, cell = pd.concat(tables.values()), ["venue_id", "eps_m", "min_pts"]
    assert set(rows[cell].itertuples(index=False)) == set(
        trained.sweep().query("accurate")[cell].itertuples(index=False)
    )
    assert rows.groupby("venue_id").weight.sum().tolist() == pytest.approx([1] * 30)


def test_two_runs_are_compared_on_shared_venues_by_the_later_labels(trained):
    moved = Label(town.box(90, 90, 95, 95), town.label_of("v00").block)
    town.add(trained, "labels", town.features({"v00": moved, "v31": town.label_of("v31")}))
    trained.train(folds=3)
    same = trained.compare("1:median", "2:median")
    assert (same.venues, same.difference, same.is_real) == (30, 0, False)
    better = trained.compare("1:before", "2")
    assert (len(better.gained), better.lost, better.is_real) == (29, [], True)
    assert "The difference is real" in str(better)
    trained.train(folds=2, radius_m=20, trees=2)
    assert "run 3's radius of 20 m, although run 1" in str(trained.compare("1", "3"))


def test_targeted_labels_train_but_are_not_in_the_headline(labelled):
    town.add(labelled, "labels", town.labels(town.IDS[-2:]), targeted=True)
    report = labelled.train(folds=3)
    assert report.methods["shipped"].venues == 30
    assert len(labelled.run().examples("forest")) == 32


def test_the_second_queue_order_starts_with_the_least_sure_venue(demo):
    unlabelled = moves_of(demo).shipping.model_pins.drop(demo.labels().venue_id)
    session = LabelingSession(demo)
    uncertainty.rate_unlabelled(demo.store)
    venue_id = session.next_venue(QueueFilter(least_sure_first=True))
    assert venue_id == unlabelled.confidence.idxmin()
    assert session.open(venue_id).draft.task == "uncertain"


def test_unlabelled_venues_are_rated_once_for_each_run_and_state_of_the_data(trained, monkeypatch):
    def stored():
        uncertainty.rate_unlabelled(trained.store)
        return dict(trained.store.query("SELECT * FROM uncertain_venues").to_numpy())

    def fresh():
        return uncertainty._confidence(trained.run(), town.IDS[-2:]).to_dict()

    first = stored()
    assert first == fresh()
    with monkeypatch.context() as without_rating:
        without_rating.setattr(uncertainty, "_confidence", None)
        assert stored() == first
    trained.take_back(4)  # the buildings
    assert first != stored() == fresh()
    second = stored()
    trained.train(folds=2, trees=1, radius_m=3)
    assert second != stored() == fresh()


def test_a_relocated_venue_is_flagged_and_queued_once(labelled):
    lon, lat = np.random.default_rng(0).normal(town.at(25, 325), 2e-5, (12, 2)).T
    times = pd.date_range("2025-09-01", periods=12, tz="UTC")
    town.add(
        labelled,
        "checkins",
        pd.DataFrame(
            {"venue_id": "v00", "lat": lat, "lon": lon, "time": times, "user_id": range(12)}
        ),
    )
    labelled.train()
    assert labelled.apply().query("relocated").venue_id.tolist() == ["v00"]
    session = LabelingSession(labelled)
    venue_view = session.open(session.next_venue())
    assert (venue_view.draft.venue_id, venue_view.may_have_relocated) == ("v00", True)
    session.save(venue_view.draft)
    labelled.train()
    assert session.next_venue() != "v00"


@pytest.mark.slow
def test_a_background_job_can_be_cancelled_and_started_again(labelled):
    def wait():
        while (status := BackgroundJob(labelled, "train").status()).is_active:
            time.sleep(0.1)
        return status.state

    job = BackgroundJob(labelled, "train")
    job.start()
    with pytest.raises(WorkbenchError, match="running already"):
        job.start()
    job.cancel()
    assert (wait(), len(labelled.runs())) == ("cancelled", 0)
    job.start(seed=3)
    assert (wait(), labelled.run().record.settings.seed) == ("finished", 3)
