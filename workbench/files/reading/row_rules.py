"""For each kind of data, the SQL that types a row's fields and finds what makes it unusable."""

from dataclasses import dataclass

from workbench.files.duck import Duck, text
from workbench.files.reading import map_tags, positions, times
from workbench.files.reading.cells import Raw
from workbench.files.reading.columns import POINT_KINDS, fields
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.wording import option


@dataclass(frozen=True)
class RowRules:
    values: dict[str, str]
    """SQL for each field, from the raw cells."""
    faults: dict[str, str]
    """SQL conditions on those values, as `typed.lat`, with the fault that each means.

    A row gets the first that it meets.
    """


def rules_for(
    duck: Duck, kind: Kind, raw: Raw, others: dict[str, str], options: ReadOptions, notes: list[str]
) -> RowRules:
    """`others` are the file's columns that `raw` has besides the fields, by their names there."""
    values = {name: raw.text(name) for name in fields(kind)}
    values |= {name: raw.identifier(name) for name in values if name.endswith("_id")}
    faults = {"broken IS NOT NULL": "not a whole row"}
    if kind in ("labels", "checkins") and options.venue:
        values["venue_id"] = text(options.venue)
    if "venue_id" in values:
        faults["typed.venue_id IS NULL"] = "no venue_id"
        faults["typed.venue_id IN ('Total', 'TOTAL', 'Grand Total')"] = "a row of totals"
    if kind in POINT_KINDS or "lat" in raw.types:
        del values["geometry"]
        values |= {"lat": raw.coordinate("lat"), "lon": raw.coordinate("lon")}
        if kind != "venues":  # a venue needs no pin
            faults |= positions.FAULTS
    else:
        values = {name: sql for name, sql in values.items() if name not in ("lat", "lon")}
        values["geometry"] = "raw.geometry"
        faults["coalesce(octet_length(typed.geometry), 0) = 0"] = "no readable shape"

    match kind:
        case "checkins":
            del values["date"]
            decimal_commas = raw.uses_decimal_commas("lat")
            values["accuracy"] = raw.metres("accuracy", decimal_commas=decimal_commas)
            times.set_default_zone(duck, options.timezone)
            values["time"] = times.instant(raw, options, notes)
            faults[f"typed.accuracy IS NULL AND {raw.given('accuracy')}"] = "unreadable accuracy"
            has_time = f"({raw.given('time')} OR {raw.given('date')})"
            is_unreadable = f"NOT {times.is_plausible('typed.time')} AND {has_time}"
            faults[is_unreadable] = f"unreadable time (try {option('time_format')})"
        case "venues":
            kept = {name: column for name, column in others.items() if raw.types[name] != "BLOB"}
            pairs = ", ".join(f"{text(column)}, {raw.text(name)}" for name, column in kept.items())
            values["extra"] = f"json_object({pairs})::VARCHAR"
        case "streets":
            values |= {tag: raw.text(tag) for tag in others}
            values["name"] = map_tags.street_name(raw)
        case "buildings":
            values = {"geometry": values["geometry"], "height_m": map_tags.height_m(raw)}
        case "addresses":
            values = {**map_tags.address(raw), "lat": values["lat"], "lon": values["lon"]}
            has_address = "typed.housenumber IS NOT NULL AND typed.street IS NOT NULL"
            faults[f"NOT ({has_address} OR typed.is_entrance)"] = "no house number and street"
    return RowRules(values, faults)
