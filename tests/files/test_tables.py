"""However a table of check-ins was saved, it reads the same."""

import gzip
import io
import json
import zipfile
from datetime import datetime

import geopandas as gpd
import openpyxl
import pandas as pd
import pyproj
import pytest

from workbench import WorkbenchError
from workbench.files.reading import archives, delimited
from workbench.files.reading.layout import find_layout
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.preview import preview

CLEAN = """venue_id,lat,lon,accuracy,time
007,60.1701,24.9401,12.5,2012-04-03T18:00:09Z
007,60.1702,24.9402,1414,2012-04-13T06:30:00Z
"""
HEADER, *LINES = CLEAN.splitlines()
TIMES = ["2012-04-03T18:00:09Z", "2012-04-13T06:30:00Z"]
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"venue_id": str}, parse_dates=["time"])


def assert_reads_clean(workspace, file, **options):
    (outcome,) = workspace.import_files("checkins", file, **options)
    assert (outcome.added, outcome.rejected) == (2, {})
    pd.testing.assert_frame_equal(
        workspace.checkins("007"),
        FRAME.drop(columns="venue_id"),
        check_dtype=False,
        atol=1e-8,
        rtol=0,
    )


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def with_times(*times):
    return CLEAN.replace(TIMES[0], times[0]).replace(TIMES[1], times[1])


SPELLINGS = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "decimal-commas.csv": CLEAN.replace(",", ";").replace(".", ",").replace("1414", "1.414"),
    "thousands.csv": CLEAN.replace("1414", '"1,414 m"'),
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title.csv": "Check-ins, week 14\n\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("Z\n", "Z\n\n,,,,\n  \n"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "names.csv": CLEAN.replace(HEADER, "Place ID,LATITUDE,Lng,Horizontal Accuracy,utcTimestamp"),
    "header-twice.csv": "\n".join([HEADER, LINES[0], HEADER, LINES[1]]),
    "trailing-comma.csv": CLEAN.replace("Z\n", "Z,\n"),
    "date-and-time.csv": CLEAN.replace("T", ",").replace(",time", ",date,time"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": zipped("export/day.csv", CLEAN),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "list.json": FRAME.to_json(orient="records", date_format="iso", indent=2),
    "seconds.csv": with_times("1333476009", "1334298600"),
    "milliseconds.csv": with_times("1333476009000", "1334298600000"),
    "twitter.csv": with_times("Tue Apr 03 18:00:09 +0000 2012", "Fri Apr 13 09:30:00 +0300 2012"),
    "offsets.csv": with_times("2012-04-03 14:00:09 -0400", "2012-04-13T12:00:00+05:30"),
    "day-first.csv": with_times("3.4.2012 18:00:09", "13.4.2012 6:30"),
    "month-first.csv": with_times("4/3/12 6:00:09 PM", "4/13/12 6:30 AM"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(workspace, write, name):
    assert_reads_clean(workspace, write(name, SPELLINGS[name]))


def test_parquet(workspace, write):
    assert_reads_clean(workspace, write("c.parquet", FRAME.to_parquet()))


@pytest.mark.parametrize("name", ["c.parquet", "c.gpkg"])
def test_points_in_a_declared_coordinate_system(workspace, tmp_path, name):
    points = gpd.points_from_xy(FRAME.lon, FRAME.lat, crs=4326)
    layer = gpd.GeoDataFrame(FRAME.drop(columns=["lat", "lon"]), geometry=points).to_crs(3067)
    (layer.to_parquet if name.endswith("parquet") else layer.to_file)(tmp_path / name)
    assert_reads_clean(workspace, tmp_path / name)


def test_a_large_projected_file_is_converted_on_all_threads(workspace, tmp_path):
    """It has several of DuckDB's row groups, so its threads call pyproj."""
    rows = pd.DataFrame(
        {"venue_id": "a", "x": 385_000.0 + pd.RangeIndex(400_000) / 1e4, "y": 6_672_000}
    )
    rows.to_parquet(tmp_path / "c.parquet")
    workspace.import_files("checkins", tmp_path / "c.parquet", crs="EPSG:3067")
    assert workspace.checkins("a").lat.between(60.16, 60.18).sum() == 400_000


def test_a_file_in_many_batches_is_checked_to_its_last_row(workspace, write, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 200)
    filler = [f"other,60.{n},24.9,5,{TIMES[0]}" for n in range(30)]
    late = [
        f" {LINES[0]}",
        HEADER,
        ",,,,",
        f",60,24,5,{TIMES[0]}",
        "a,95.0,24,,",
        "cut,6",
        LINES[1],
    ]
    file = write("c.csv", "\n".join([HEADER, *filler, *late]))
    (outcome,) = workspace.import_files("checkins", file)
    assert (outcome.added, len(workspace.checkins("007"))) == (32, 2)
    rejected = pd.read_csv(outcome.rejected_file, dtype=str).fillna("")
    assert rejected[["row", "reason", "lat"]].to_numpy().tolist() == [
        ["35", "no venue_id", "60"],
        ["36", "position out of range", "95.0"],
        ["37", "not a whole row", ""],
    ]
    assert not list(workspace.path.rglob("*.arrow"))


def test_ids_that_all_end_in_point_zero_are_whole_numbers(workspace):
    workspace.import_table("checkins", FRAME.assign(venue_id="7.0"))
    assert len(workspace.checkins("7")) == 2


def test_a_workbook_with_a_title_and_a_sheet_of_notes(workspace, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("rows")
    for row in [["Check-ins"], [], list(FRAME), *FRAME.to_numpy().tolist()]:
        sheet.append([c.replace(tzinfo=None) if isinstance(c, datetime) else c for c in row])
    book.save(tmp_path / "c.xlsx")
    assert_reads_clean(workspace, tmp_path / "c.xlsx")


def test_gowallas_rows_need_no_header(workspace, write):
    workspace.import_files(
        "checkins", write("g.txt", "16\t2010-08-22T00:01:41Z\t32.9\t-97.1\t688\n")
    )
    assert workspace.checkins("688")[["lat", "lon"]].to_numpy().tolist() == [[32.9, -97.1]]


def test_nested_json(workspace, write):
    line = json.dumps({"venue": {"id": 5}, "location": {"lat": 1.5, "lng": 2.5}})
    (outcome,) = workspace.import_files("checkins", write("n.jsonl", f"{line}\n{{broken\n"))
    assert workspace.checkins("5")[["lat", "lon"]].to_numpy().tolist() == [[1.5, 2.5]]
    assert outcome.rejected == {"not a whole row": 1}


def projected():
    x, y = pyproj.Transformer.from_crs(4326, 3067, always_xy=True).transform(FRAME.lon, FRAME.lat)
    return FRAME.assign(lon=x, lat=y).to_csv(index=False)


NUMBERED = dict(zip(FRAME, "12345", strict=True))
SETTLED_BY_AN_OPTION = [
    (CLEAN.replace("lat,", "Breite,"), "--column lat=NAME", {"columns": {"lat": "breite"}}),
    ("\n".join(LINES), "columns are: 1, 2, 3", {"columns": NUMBERED}),
    (f"Käynnit\n{CLEAN}".encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
    (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    (projected(), "projected metres.*--crs", {"crs": "EPSG:3067"}),
    (with_times(TIMES[0], "2012-04-13 09:30"), "--timezone", {"timezone": "Europe/Helsinki"}),
    (
        with_times("094 2012 180009", "104 2012 063000"),
        "--time-format",
        {"time_format": "%j %Y %H%M%S"},
    ),
]


@pytest.mark.parametrize(("content", "message", "options"), SETTLED_BY_AN_OPTION)
def test_what_is_unclear_names_the_option_that_settles_it(
    workspace, write, content, message, options
):
    file = write("c.csv", content)
    with pytest.raises(WorkbenchError, match=f"c.csv: .*{message}"):
        workspace.import_files("checkins", file)
    assert_reads_clean(workspace, file, **options)


@pytest.mark.parametrize(("order", "month"), [("dmy", 4), ("mdy", 3)])
def test_day_or_month_first_is_never_guessed(workspace, write, order, month):
    file = write("c.csv", with_times("03/04/2012 10:00", "03/04/2012 11:00"))
    with pytest.raises(WorkbenchError, match=r"row 2: 03/04/2012.*--date-order"):
        workspace.import_files("checkins", file)
    workspace.import_files("checkins", file, date_order=order)
    assert workspace.checkins("007").time.dt.month.tolist() == [month, month]


def test_no_check_in_is_lost_when_the_clocks_change(workspace, write):
    times = [
        "2025-03-30 03:30",
        "2025-10-26T03:30+03:00",
        "2025-10-26T03:30+02:00",
        "26.10.2025 05:00",
    ]
    file = write("c.csv", "venue_id,lat,lon,time\n" + "".join(f"a,60,24,{t}\n" for t in times))
    workspace.import_files("checkins", file, timezone="Europe/Helsinki")
    utc = workspace.checkins("a").time.dt.strftime("%m-%d %H:%M").tolist()
    assert utc == ["03-30 01:30", "10-26 00:30", "10-26 01:30", "10-26 03:00"]


GERMAN = (
    CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace(HEADER.replace(",", ";"), "Filiale;Breite;Länge;Genauigkeit;Zeitpunkt")
)
GERMAN_NAMES = dict(zip(FRAME, GERMAN.split("\n")[0].split(";"), strict=True))


@pytest.mark.parametrize(
    "above",
    ["", "Export vom 01.04.2025;;;;\n;;;;\n", "Besuche, Woche 14\n", "Date;2025\nRows;2;;;\n"],
)
def test_a_header_of_unknown_names_is_offered_for_mapping(workspace, write, above):
    file = write("c.csv", above + GERMAN)
    with pytest.raises(WorkbenchError, match="columns are: Filiale, Breite, Länge, Gen"):
        workspace.import_files("checkins", file)
    assert_reads_clean(workspace, file, columns=GERMAN_NAMES)


@pytest.mark.parametrize(
    ("content", "columns", "lines_above"),
    [
        ("Ort;Breite;Länge\nn1;60,1;24,9\nn2;60,2;24,8\n", ["Ort", "Breite", "Länge"], 1),
        ("Titel;;\nn1;60,1;24,9\nn2;60,2;24,8\n", ["1", "2", "3"], 1),
        ("n1;;24,9\nn2;60,2;24,8\nn3;60,2;24,8\n", ["1", "2", "3"], 0),
        (
            "Ort,B,L,Art\nn1,60.1,24.9,a;b;c;d;e\nn2,60.2,24.8,a;b;c;d;e\n",
            ["Ort", "B", "L", "Art"],
            1,
        ),
        ("Titel;\nOrt;Name\nn1;Eins\nn2;Zwei\n", ["Ort", "Name"], 2),
    ],
)
def test_the_layout_follows_from_the_data(content, columns, lines_above):
    layout = find_layout(content, "checkins", ReadOptions())
    assert (layout.columns, layout.lines_above) == (columns, lines_above)


def read_times(write, times, **options):
    rows = "".join(f'a,60,24,"{time}"\n' for time in times)
    file = write("c.csv", f"venue_id,lat,lon,time\n{rows}")
    found = preview(file, "checkins", ReadOptions(**options), file.parent)
    return found.problem or found.rows.time.dt.tz_convert("UTC").dt.strftime("%H:%M").tolist()


def test_clear_zone_abbreviations_are_fixed_offsets(write):
    in_utc = {
        "2025-07-01 12:00:00 EST": "17:00",
        "2025-07-01 12:00:00 edt": "16:00",
        "2025-07-01T12:00:00.5CEST": "10:00",
        "2025-07-01 12:00 CET": "11:00",
        "2025-07-01 12:00:00 UTC": "12:00",
        "2025-07-01 12:00:00 GMT+03:00": "09:00",
        "2025-07-01 12:00:00 Europe/Helsinki": "09:00",
        "7/13/2025 1:00 PM PDT": "20:00",
        "Tue Jul 01 12:00:00 ACST 2025": "02:30",
        "Tue, 01 Jul 2025 12:00:00 GMT": "12:00",
    }
    assert read_times(write, in_utc) == list(in_utc.values())


@pytest.mark.parametrize(
    ("abbreviation", "zone", "in_utc"),
    [
        ("BST", "Europe/London", "11:00"),
        ("IST", "Asia/Kolkata", "06:30"),
        ("CST", "Asia/Shanghai", "04:00"),
        ("CST", "America/New_York", "18:00"),
        ("MSK", "Europe/Moscow", "09:00"),
    ],
)
def test_an_ambiguous_abbreviation_needs_a_zone_that_uses_it(write, abbreviation, zone, in_utc):
    times = [f"2025-07-01 12:00:00 {abbreviation}"]
    refusal = f"row 2 ({times[0]}) has the zone {abbreviation}, which is ambiguous"
    assert refusal in read_times(write, times)
    assert refusal in read_times(write, times, timezone="Europe/Helsinki")
    assert read_times(write, times, timezone=zone) == [in_utc]


def test_a_time_format_does_not_guess_at_abbreviations_either(write):
    times, pattern = ["182/2025 12:00 BST"], "%j/%Y %H:%M %Z"
    assert "ambiguous" in read_times(write, times, time_format=pattern)
    assert read_times(write, times, time_format=pattern, timezone="Europe/London") == ["11:00"]
    as_letters = pattern.replace("%Z", "BST")
    assert read_times(write, times, time_format=as_letters, timezone="Asia/Dhaka") == ["06:00"]


UNUSABLE = {
    "empty.csv": ("", "empty"),
    "nul.csv": (CLEAN.replace("1414", "14\x0014"), "line 3 has a NUL character"),
    "header.csv": (HEADER, "no rows"),
    "picture.png": ("x", "unknown format"),
    "cut.parquet": (FRAME.to_parquet()[:200], "damaged"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:50], "damaged"),
    "text.xlsx": (CLEAN, "damaged"),
    "text.geojson": ("{not json", "damaged"),
    "quote.csv": (f'{HEADER},note\n{LINES[0]},"open\n{LINES[1]},x\n', "row 2 opens a quote"),
    "twice.csv": (CLEAN.replace("accuracy", "lat"), "two columns are named 'lat'"),
    "kaggle.csv": ("row_id,x,y,accuracy,time,place_id\n0,0.79,9.08,54,470702,85\n", "Kaggle"),
    "swapped.csv": ("venue_id,lat,lon\na,-122.4,37.8\n", "swapped"),
    "excel-id.csv": (CLEAN.replace("007", "9.0072E+15"), "lost its last digits"),
    "all-bad.csv": ("venue_id,lat,lon\na,north,east\n", "none of its rows.*'north'"),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_a_file_that_cannot_be_used_gets_one_message_and_changes_nothing(workspace, write, name):
    content, message = UNUSABLE[name]
    with pytest.raises(WorkbenchError, match=f"^{name}: .*{message}"):
        workspace.import_files("checkins", write("good.csv", CLEAN), write(name, content))
    assert set(workspace.holdings().values()) == {0}
    assert not list(workspace.path.glob("imports/*"))


@pytest.mark.parametrize("name", ["c.csv.gz", "c.zip"])
def test_a_file_that_unpacks_past_the_limit_is_refused(workspace, write, monkeypatch, name):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10**6)
    content = b"0" * 5 * 10**6
    packed = gzip.compress(content) if name.endswith("gz") else zipped("c.csv", content)
    with pytest.raises(WorkbenchError, match="unpacks to over"):
        workspace.import_files("checkins", write(name, packed))
