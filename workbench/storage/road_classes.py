"""Which lines of a file are streets, and so divide one block from the next.

The classes are OpenStreetMap's `highway` values, Geofabrik's `fclass` and Overture's `class`, which
mostly share their words, and the US Census Bureau's MTFCC codes. All are compared in lower case.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import pandas as pd
import shapely
from shapely.ops import substring

from workbench import geo
from workbench.files.reading.columns import NON_ROAD_TAGS, STREET_TAGS, plain_name

_STREETS = {
    *("motorway", "trunk", "primary", "secondary", "tertiary", "unclassified", "residential"),
    *("motorway_link", "trunk_link", "primary_link", "secondary_link", "tertiary_link"),
    *("living_street", "busway", "road", "unknown"),
    # MTFCC: primary, secondary and local roads, ramps, and the frontage roads of highways.
    *("s1100", "s1200", "s1400", "s1630", "s1640"),
}
# With a name these are a lane or a shopping street. Without one they are a yard or a forecourt.
_STREETS_IF_NAMED = {"service", "pedestrian"}
_MINOR_SERVICES = {"alley", "driveway", "parking_aisle", "drive-through", "emergency_access"}
_NOT_STREETS = {
    *_MINOR_SERVICES,
    *("footway", "path", "steps", "cycleway", "bridleway", "sidewalk", "crosswalk", "trail"),
    *("corridor", "elevator", "platform", "via_ferrata", "track", "raceway", "escape"),
    *("services", "rest_area", "bus_stop", "bus_guideway"),
    *("construction", "proposed", "planned", "abandoned", "disused", "razed", "no"),
    *("rail", "railway", "railroad", "light_rail", "subway", "tram", "monorail", "funicular"),
    *("narrow_gauge", "standard_gauge", "broad_gauge", "miniature_railway", "rack", "ferry"),
    *("river", "stream", "canal", "drain", "ditch", "coastline", "fence", "wall", "boundary"),
}
_OTHER_NON_STREET_CODES = re.compile(r"track_grade\d|[a-z]\d{4}")  # Geofabrik's tracks, and MTFCC

_STANDARD_CLASS_COLUMNS = {"highway", "tagshighway", "fclass", "mtfcc"}
_NO = {"no", "f", "false", "0", "0.0", "n", "none"}
_OVERTURE_OFF_GROUND = re.compile(r"is_(bridge|tunnel|indoor|under_construction|abandoned)")
_TAGS = ("name", "highway", "service", "tunnel", "bridge", *STREET_TAGS)
_MOST_CLASSES_LISTED = 12


@dataclass
class StreetClassifier:
    """Sorts one file's lines, a table at a time, and counts its verdicts for the summary."""

    has_standard_classes: bool
    """If so, a line needs a street's class. If not, it is a street unless a tag says otherwise."""
    taken: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)

    @classmethod
    def for_file(cls, class_column: str, lines_by_class: dict[str, int]) -> "StreetClassifier":
        """A city's own `class` or `HIGHWAY` column can hold anything, so the values count too."""
        known = sum(n for cell, n in lines_by_class.items() if any(map(_is_known, _values(cell))))
        is_standard_column = plain_name(class_column) in _STANDARD_CLASS_COLUMNS
        return cls(is_standard_column and known >= max(1, sum(lines_by_class.values()) / 2))

    def street_parts(self, lines: pd.DataFrame) -> pd.Series:
        """The part of each line that is a street at ground level: all, some, or None."""
        tags = _read_tags(lines)
        # A large file has few distinct combinations of tags, so each is judged once.
        used = [tag for tag in tags if tag == "highway" or (tags[tag] != "").any()]
        combination = tags.groupby(used, sort=False).ngroup()
        examples = tags[~combination.duplicated()].to_dict("records")
        reasons = [self._reason_to_leave_out(example) for example in examples]
        for n, count in combination.value_counts().items():
            tally = self.left_out if reasons[n] else self.taken
            tally[reasons[n] or _class_name(examples[n])] += count

        is_street = combination.map(dict(enumerate(reasons))).isna()
        parts = lines.geometry.astype(object).where(is_street, None)
        for row in lines.index[is_street & tags.road_flags.str.contains("is_")]:
            parts[row] = _without_stretches(parts[row], _off_ground(tags.road_flags[row]))
        return parts

    def summary(self) -> list[str]:
        """Sentences that say what was taken as streets and what was not."""
        notes = [f"Taken as streets, which divide blocks: {_listed(self.taken)}."]
        if self.left_out:
            notes.append(f"Left out of the streets, and only drawn: {_listed(self.left_out)}.")
        return notes

    def _reason_to_leave_out(self, tags: dict[str, str]) -> str | None:
        classes = _values(tags["highway"])
        if tags["subtype"] in ("rail", "water"):
            return tags["subtype"]
        # A street may also carry a tram line or a boundary, so its class comes before those tags.
        is_road = any(map(_is_known, classes))
        if not is_road and (other := [tag for tag in NON_ROAD_TAGS if _is_set(tags[tag])]):
            return other[0]
        if self.has_standard_classes and not is_road:
            return _class_name(tags)
        # OSMnx joins ways end to end and lists their classes. All must be streets to get through.
        if not_streets := [name for name in classes if _is_not_street(name)]:
            return not_streets[0]
        if minor := _MINOR_SERVICES.intersection(_values(tags["service"])):
            return min(minor)
        if lanes := _STREETS_IF_NAMED.intersection(classes):
            if not tags["name"]:
                return f"unnamed {min(lanes)}"
            if _is_passage(tags):
                return "passage"
        return _reason_off_ground(tags)


def _read_tags(lines: pd.DataFrame) -> pd.DataFrame:
    """Each tag in lower case, from its own column or from GDAL's `other_tags`, or else empty."""
    packed = lines.other_tags.dropna().astype("str")
    tags = pd.DataFrame("", lines.index, _TAGS, dtype="str")
    for tag in _TAGS:
        with_tag = packed[packed.str.contains(f'"{tag}"=>', regex=False)]
        unpacked = with_tag.str.replace(f'(?s).*"{tag}"=>"([^"]*)".*', r"\1", regex=True)
        sources = [unpacked, lines[tag].dropna()] if tag in lines else [unpacked]
        for source in filter(len, sources):
            values = source.astype("str").str.lower()
            values = values[~values.isin(["nan", "null", "none", "[]"])]
            tags[tag] = values.reindex(tags.index).fillna(tags[tag])
    return tags.assign(name=tags.name.mask(tags.name != "", "named"))


@cache
def _values(cell: str) -> tuple[str, ...]:
    """The values of a tag, which may be a list.

    >>> _values("['Footway', 'steps']"), _values("(2:footway,steps)"), _values("")
    (('footway', 'steps'), ('footway', 'steps'), ())
    """
    items = re.split("[,;]", re.sub(r"^\(\d+:", "", cell.lower()))
    values = (item.strip("[]()'\" ") for item in items)
    return tuple(value for value in values if value not in ("", "nan", "null", "none"))


def _is_not_street(road_class: str) -> bool:
    is_code = bool(_OTHER_NON_STREET_CODES.fullmatch(road_class))
    return road_class in _NOT_STREETS or (is_code and road_class not in _STREETS)


def _is_known(road_class: str) -> bool:
    return road_class in _STREETS or road_class in _STREETS_IF_NAMED or _is_not_street(road_class)


def _is_set(cell: str) -> bool:
    return not _NO.issuperset(_values(cell))


def _is_passage(tags: dict[str, str]) -> bool:
    is_covered = _is_set(tags["covered"]) or "is_covered" in tags["road_flags"]
    return is_covered or "building_passage" in tags["tunnel"]


def _reason_off_ground(tags: dict[str, str]) -> str | None:
    # A road for traffic that runs through a building's archway is still on the ground.
    if _is_set(tags["tunnel"].replace("building_passage", "")):
        return "tunnel"
    if reasons := [tag for tag in ("bridge", "indoor", "area") if _is_set(tags[tag])]:
        return reasons[0]
    whole = (flag for flag, start, end in _off_ground(tags["road_flags"]) if (start, end) == (0, 1))
    return next(whole, None)


def _off_ground(road_flags: str) -> list[tuple[str, float, float]]:
    """Overture's flags that make a stretch no street, with its ends as shares of the length.

    The rules come as JSON, or as Python or DuckDB print them, which differ only in their quotes.

    >>> _off_ground("[{'values': [is_link]}, {'values': [is_bridge], 'between': [0.25, 0.5]}]")
    [('bridge', 0.25, 0.5)]
    """
    stretches = []
    for rule in road_flags.split("}"):
        if flag := _OVERTURE_OFF_GROUND.search(rule):
            ends = re.findall(r"\d[\d.]*(?:e-?\d+)?", rule)
            start, end = map(float, ends) if len(ends) == 2 else (0.0, 1.0)
            stretches.append((flag[1], start, end))
    return stretches


def _without_stretches(
    line: shapely.Geometry, stretches: Iterable[tuple[str, float, float]]
) -> shapely.Geometry | None:
    """One Overture segment can run past many blocks, and be a bridge beside only one of them."""
    cuts = sorted((start, end) for _, start, end in stretches)
    if not cuts or line.geom_type != "LineString":
        return line
    frame = geo.Frame.around(line)
    in_metres, kept, reached = frame.to_metres(line), [], 0.0
    for start, end in [*cuts, (1.0, 1.0)]:
        if start > reached:
            kept.append(substring(in_metres, reached, start, normalized=True))
        reached = max(reached, end)
    kept = [part for part in kept if part.length]
    return frame.to_degrees(shapely.multilinestrings(kept)) if kept else None


def _class_name(tags: dict[str, str]) -> str:
    return next(iter(_values(tags["highway"])), "without a road class")


def _listed(counts: Counter[str]) -> str:
    commonest = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    listed = [
        f"{count:,} {name.upper() if _is_mtfcc(name) else name}"
        for name, count in commonest[:_MOST_CLASSES_LISTED]
    ]
    if others := sum(count for _, count in commonest[_MOST_CLASSES_LISTED:]):
        listed.append(f"{others:,} of other kinds")
    return ", ".join(listed) or "none"


def _is_mtfcc(road_class: str) -> bool:
    return bool(re.fullmatch(r"[a-z]\d{4}", road_class))
