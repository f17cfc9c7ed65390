import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from tests.places import market
from workbench import WorkbenchError
from workbench.files.reading.options import ReadOptions
from workbench.places import FACTORS, baselines, rank_files
from workbench.places.model.position import estimate_spread_m
from workbench.places.model.preprocessing import preprocess
from workbench.places.reading.files import read_checkins

HEADER = "row_id,x,y,accuracy,time"


@pytest.fixture
def files(tmp_path, earlier, later):
    """Training rows, test rows and answers, as Kaggle has them."""
    paths = [tmp_path / name for name in ("train.csv.gz", "test.csv", "answers.csv")]
    market.as_kaggle(earlier).to_csv(paths[0], index=False)
    market.as_kaggle(later).drop(columns="place_id").to_csv(paths[1], index=False)
    market.as_kaggle(later)[["row_id", "place_id"]][::-1].to_csv(paths[2], index=False)
    return paths


def submission(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_the_printed_score_is_that_of_the_file_written(files, later, tmp_path):
    result = rank_files(*files[:2], tmp_path / "out.csv", answers=files[2])

    written = submission(tmp_path / "out.csv")
    assert list(written.row_id) == list(later.index.astype(str))
    places = [ids.split(" ") for ids in written.place_id]
    assert {len(set(ids)) for ids in places} == {3}
    pairs = zip(places, later.venue_id, strict=True)
    expected = sum(1 / (ids.index(true) + 1) for ids, true in pairs if true in ids) / len(later)
    multipass, neighbours, nearest = (s.map3 for s in result.scorecard.methods.values())
    assert multipass == pytest.approx(expected)
    assert multipass > neighbours > nearest > 0.3
    assert f"{expected:.4f}" in str(result)
    assert list(result.scorecard.factors) == list(FACTORS)
    assert np.all(np.diff([score.map3 for score in result.scorecard.factors.values()]) > 0)


def test_a_hold_out_needs_no_test_file(write):
    table = market.checkins().drop(columns="accuracy")
    scorecard = rank_files(write("all.csv", table.to_csv(index=False)), hold_out_weeks=4).scorecard
    late = table.time > table.time.max() - pd.Timedelta(weeks=4)
    assert scorecard.methods["multipass"].checkins == late.sum()
    assert "accuracy" not in scorecard.factors


@pytest.mark.parametrize(
    "rows",
    [
        f"{HEADER}\n007,0.05,0.05,9,5\nb,east,,9,5\nc,1\n\n-d,0.1,0.1,?,1e300\nNA,1e300,0,,\n",
        "row_id,lat,lon,time\n007,60.17,24.94,2025-01-01\nb,east,,\nc,1\n\n-d,60,25,?\nNA,0,0,\n",
    ],
)
def test_every_test_row_gets_three_ids_however_broken(rows, write, earlier, tmp_path):
    table = earlier.assign(venue_id="-0" + earlier.venue_id.str[1:])
    table = market.as_kaggle(table) if rows.startswith(HEADER) else table
    train = write("train.csv", table.to_csv(index=False))
    result = rank_files(train, write("test.csv", rows), tmp_path / "out.csv.gz")
    written = submission(tmp_path / "out.csv.gz")
    assert list(written.row_id) == ["007", "b", "c", "-d", "NA"]
    assert written.place_id.str.fullmatch(r"-0\d\d -0\d\d -0\d\d").all()
    assert "not a whole row in 1, from row 4" in str(result)


def test_ordinary_files_rank_as_python_does(model, earlier, later, write, tmp_path):
    train = write("train.csv", earlier.rename(columns={"venue_id": "shop"}).to_csv(index=False))
    test = write("test.csv", later.drop(columns="venue_id").to_csv(index=False))
    rank_files(train, test, tmp_path / "out.parquet", mode="online", columns={"venue_id": "shop"})
    written = pd.read_parquet(tmp_path / "out.parquet")
    expected = model.rank(later, mode="online").groupby(level=0).venue_id.agg(" ".join)
    assert list(written.place_id) == list(expected)
    assert list(written.row_id) == [str(n) for n in range(len(later))]


@pytest.mark.parametrize(
    ("time", "offset_s"),
    [
        ("2025-06-01T10:00:00-03:30", -12600),
        ("2025-06-01 10:00:00", 0),
        ("2025-06-01T10:00:00Z", None),
        ("2025-06-01 10:00:00+00:00", None),
        ("1748772000", None),
    ],
)
def test_local_time_is_kept_where_the_file_has_it(time, offset_s, write):
    path = write("a.csv", f"lat,lon,time\n1,2,{time}\n")
    row = read_checkins(path, ReadOptions(), [], with_venues=False).iloc[0]
    assert row.get("utc_offset_s") == offset_s


def test_kaggle_rows_may_come_from_a_spreadsheet(write):
    path = write(
        "a.csv", "\ufeffExport\r\nRow_ID;X;Y;Time;Place_ID\r\n1; 0,5;1,25;1.440;0042\r\n;;;;\r\n"
    )
    rows = read_checkins(path, ReadOptions(), [], with_venues=True)
    assert rows[["venue_id", "x_m", "y_m"]].to_numpy().tolist() == [["0042", 500, 1250]]
    assert rows.time[0] == pd.Timestamp("1970-01-02")


def test_mistakes_get_one_message_and_write_nothing(files, write, tmp_path):
    (train, test, answers), out = files, tmp_path / "out.csv"
    for message, paths, settings in [
        ("Give a TEST", [train], {}),
        ("Give --output", [train, test], {}),
        ("not both", [train, test], {"answers": answers, "hold_out_weeks": 1}),
        ("more than 0", [train], {"hold_out_weeks": 0}),
        ("leaves nothing", [train], {"hold_out_weeks": 99}),
        ("1 or more", [train, test, out], {"passes": 0}),
        ("end the name", [train, test, tmp_path / "out.gpkg"], {}),
        ("one of the files to read", [train, test, test], {}),
        ("no file at", [tmp_path / "none.csv", test, out], {}),
        ("test.csv: no column for venue_id", [test, train, out], {}),
        ("no rows", [train, write("a.csv", HEADER), out], {}),
        ("no row can be used", [train, write("b.csv", f"{HEADER}\n1,a,b,1,1"), out], {}),
        ("the same one", [train, write("c.csv", "lat,lon\n1,2"), out], {}),
        ("no column for place_id", [train, test, out], {"answers": test}),
        ("answers no row", [train, test], {"answers": write("d.csv", "row_id,place_id\nx,1")}),
        ("second answer", [train, test], {"answers": write("e.csv", "row_id,place\n1,a\n1,b")}),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            rank_files(*paths, **settings)
    assert not out.exists()


def test_nearest_neighbours_agrees_with_scikit_learn(earlier, later, monkeypatch):
    monkeypatch.setattr(baselines, "_TREE_CHECKINS", 1000)
    preprocessor, known, venue = preprocess(earlier)
    test_rows, spread_m = preprocessor.to_fixes(later), estimate_spread_m(known.xy, venue)
    reference = KNeighborsClassifier(36, p=1, weights=lambda distance: distance**-2.2)
    reference.fit(baselines._neighbour_features(known, spread_m), venue)
    best = baselines.nearest_neighbours(known, venue, test_rows)[:, 0]
    assert np.array_equal(
        best, reference.predict(baselines._neighbour_features(test_rows, spread_m))
    )
