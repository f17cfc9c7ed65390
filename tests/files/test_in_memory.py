"""A table in memory imports as a file with its rows does."""

import datetime as dt
from decimal import Decimal
from functools import partial

import duckdb
import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pytest
import shapely

from tests import town
from workbench import WorkbenchError
from workbench.files.reading import in_memory
from workbench.files.reading.formats import open_without_workspace
from workbench.files.reading.geometry_column import geometry_cells, point_cells
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.rows import parse_rows

NOON = pd.Timestamp("2025-03-01 12:00", tz="UTC")
PLAIN = pd.DataFrame(
    {"venue_id": ["7", "8", None], "lat": 60.17, "lon": [24.94, 24.95, 24.96], "time": NOON}
)
POINTS = gpd.GeoDataFrame(
    PLAIN[["venue_id", "time"]], geometry=gpd.points_from_xy(PLAIN.lon, PLAIN.lat), crs=4326
)
PROJECTED = POINTS.to_crs(3067)
FROM_POSTGIS = shapely.set_srid(PROJECTED.geometry.to_numpy(), 3067)


def objects(*cells):
    return pd.Series(cells, dtype=object)


def with_ewkb(**spelling):
    return PLAIN[["venue_id", "time"]].assign(
        geom=shapely.to_wkb(FROM_POSTGIS, include_srid=True, **spelling)
    )


def with_views():
    ids = pa.array(PLAIN.venue_id).cast(pa.string()).dictionary_encode()
    ids = ids.cast(pa.dictionary(pa.uint32(), pa.string_view()))
    return pa.table(PLAIN).set_column(0, "venue_id", ids)


SPELLINGS = {
    "id in the index": lambda: PLAIN.set_index("venue_id"),
    "id in the index and a column": lambda: PLAIN.set_index(["venue_id", "time"], drop=False),
    "ids that became floats": lambda: PLAIN.assign(venue_id=[7, 8, None]),
    "nullable": lambda: PLAIN.assign(venue_id=[7, 8, None]).convert_dtypes(),
    "Arrow dtypes": lambda: PLAIN.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda: PLAIN.assign(venue_id=objects(7, "8", None)).astype("category"),
    "another zone": lambda: PLAIN.assign(time=NOON.tz_convert("Asia/Kolkata").as_unit("ns")),
    "mixed objects": lambda: PLAIN.assign(
        venue_id=objects(7.0, "8", pd.NA),
        lat=objects(Decimal("60.17"), "60.17", 60.17),
        time=objects(NOON.tz_convert("Europe/Helsinki"), "2025-03-01T12:00:00Z", NOON),
        unused=objects([1], {"a": 1}, 2j),
        from_jsonb=objects({}, {}, None),
        band=pd.cut(PLAIN.lon, 2),
    ),
    "projected": lambda: PROJECTED.rename_geometry("where"),
    "shapely objects": lambda: POINTS.astype({"geometry": object}).pipe(pd.DataFrame),
    "GeoArrow WKB": lambda: PROJECTED.to_arrow(),
    "GeoArrow points": lambda: PROJECTED.to_arrow(geometry_encoding="geoarrow"),
    "PostGIS bytes": with_ewkb,
    "PostGIS text": lambda: with_ewkb(hex=True),
    "string views": with_views,
    "reader": lambda: pa.table(PLAIN).to_reader(1),
    "DuckDB": lambda: duckdb.connect().from_df(PLAIN).select("*, INTERVAL 1 DAY AS stay"),
    "chunks": lambda: iter([PLAIN[:1].assign(venue_id=7), PLAIN[1:2], PLAIN[2:][["lat", "lon"]]]),
}


def parsed(table, folder, **given):
    options = ReadOptions(**given)
    dataset = in_memory.write_dataset(table, "table", "checkins", options, folder)
    with open_without_workspace(dataset, "checkins", options) as (work, opened):
        rows = parse_rows(work, opened, "checkins", options)
        return rows.usable("venue_id, lat, lon, time"), rows.rejected()


@pytest.mark.filterwarnings("ignore:Geometry column does not contain geometry")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_rows(spelling, tmp_path):
    usable, rejected = parsed(SPELLINGS[spelling](), tmp_path)
    assert usable.venue_id.tolist() == ["7", "8"]
    assert [*usable.lat, *usable.lon] == pytest.approx([60.17, 60.17, 24.94, 24.95], abs=1e-9)
    assert (usable.time == NOON).all()
    assert rejected[["row", "reason"]].to_numpy().tolist() == [[3, "no venue_id"]]


def test_a_time_without_a_zone_is_not_taken_for_utc_beside_one_with(tmp_path):
    table = PLAIN.assign(time=objects(NOON.to_pydatetime(), dt.datetime(2025, 3, 1, 14), None))  # noqa: DTZ001
    assert (parsed(table, tmp_path, timezone="Europe/Helsinki")[0].time == NOON).all()


def test_a_table_has_the_duplicates_and_rejects_of_its_file(workspace, tmp_path):
    table = town.checkins()[:200]
    table.loc[5, "lat"] = 0.0
    table.loc[5, "lon"] = 0.0
    table[:120].to_csv(tmp_path / "first.csv", index=False)
    (from_file,) = workspace.import_files("checkins", tmp_path / "first.csv")
    outcome = workspace.import_table("checkins", table, name="March")
    assert (outcome.file, outcome.added, outcome.known) == ("March", 80, 119)
    assert outcome.rejected == from_file.rejected == {"position at (0, 0)": 1}
    assert workspace.import_table("checkins", pa.table(table).to_reader(7)).id is None
    assert not list(workspace.path.glob("scratch/**/*.parquet"))


def test_a_stream_is_written_as_it_arrives(tmp_path, monkeypatch):
    monkeypatch.setattr(in_memory, "BATCH_ROWS", 4)
    written = []

    def batches():
        for _ in range(5):
            written.append(len(list(tmp_path.glob("*/*.parquet"))))
            yield pa.record_batch(PLAIN)

    reader = pa.RecordBatchReader.from_batches(pa.record_batch(PLAIN).schema, batches())
    usable, rejected = parsed(reader, tmp_path)
    assert written == [0, 0, 1, 2, 3]
    assert (len(usable), rejected.row.tolist()) == (10, [3, 6, 9, 12, 15])


def broken_stream():
    def batches():
        yield pa.record_batch(PLAIN)
        raise ConnectionError("the server went away")

    return pa.RecordBatchReader.from_batches(pa.record_batch(PLAIN).schema, batches())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("checkins.csv", "`import_files` reads files"),
        ({"venue_id": ["a"]}, "Cannot read a dict as a table"),
        (PLAIN[:0], "table: it has no rows"),
        (PLAIN.drop(columns="lat"), 'Name it with columns={"lat": "NAME"}'),
        (PLAIN.assign(venue_id=objects(2.0**60, "8", None)), "lost its last digits"),
        (pd.concat([PLAIN, PLAIN.lat], axis=1), "two columns are named 'lat'"),
        (broken_stream(), "could not be read to the end.*the server went away"),
    ],
)
def test_what_cannot_be_used_is_explained(workspace, table, message):
    with pytest.raises(WorkbenchError, match=message):
        workspace.import_table("checkins", table)
    assert not (workspace.store.database.exists() and len(workspace.imports()))


@pytest.mark.parametrize("odd", ["POINT (4e5 7e6)", "POINT EMPTY", "POINT Z (4e5 7e6 1)", None])
def test_points_read_as_records_equal_those_that_shapely_reads(odd):
    shapes = [*PROJECTED.geometry, shapely.from_wkt(odd)]
    usual, big_endian = (
        pa.chunked_array([pa.array(shapely.to_wkb(shapes, byte_order=order))[1:]])
        for order in (1, 0)
    )
    for read in (partial(geometry_cells, as_points=True), point_cells):
        ours, shapelys = (pa.table(read(cells, "EPSG:3067")) for cells in (usual, big_endian))
        assert str(ours.to_pydict()) == str(shapelys.to_pydict())  # NaN equals no NaN


def test_the_kind_comes_before_the_table(workspace):
    with pytest.raises(WorkbenchError, match="first argument is the kind"):
        workspace.import_table(PLAIN, "checkins")


def test_import_files_names_import_table(workspace):
    with pytest.raises(WorkbenchError, match="use `import_table`"):
        workspace.import_files("checkins", PLAIN)
