"""The controls that say how a file is read, and the names that messages call them by."""

from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from workbench.files.reading.columns import fields
from workbench.files.reading.options import Kind
from workbench.files.reading.preview import Preview

_LABELS = {
    "source": "Provider",
    "encoding": "Encoding",
    "crs": "Coordinate system",
    "layer": "Layer or sheet",
    "timezone": "Time zone",
    "date_order": "Date order",
    "time_format": "Time format",
    "venue": "Venue id of every row",
    "role": "Role of every shape",
}
_DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first"}
_NOT_USED = "(none)"


class ControlWording:
    """Has the readers' messages name these controls instead of command-line options."""

    def option(self, name: str, value: str) -> str:
        control = f"the option “{_LABELS[name]}”"
        return f"{control} set to {_DATE_ORDERS.get(value, value)}" if value else control

    def column(self, field: str, column: str | None) -> str:
        control = f"the “{field}” menu"
        return control if column is None else f"{control} set to {column or _NOT_USED}"


def ask_provider() -> str:
    hint = "A later file from the same provider updates its pins."
    return st.text_input(_LABELS["source"], help=hint, placeholder="Who made these pins?").strip()


def ask_options(kind: Kind) -> dict[str, Any]:
    """Show the options that apply to a kind of data, and return those that are set."""
    with st.expander("Options"):
        options: dict[str, str | None] = {
            "encoding": st.text_input(_LABELS["encoding"], "utf-8"),
            "crs": st.text_input(_LABELS["crs"], placeholder="EPSG:4326"),
            "layer": st.text_input(_LABELS["layer"]),
        }
        if kind == "checkins":
            options["timezone"] = st.selectbox(
                _LABELS["timezone"], sorted(available_timezones()), None, placeholder="UTC"
            )
            options["date_order"] = st.selectbox(
                _LABELS["date_order"], list(_DATE_ORDERS), None, _DATE_ORDERS.__getitem__
            )
            options["time_format"] = st.text_input(
                _LABELS["time_format"], placeholder="%d.%m.%Y %H:%M"
            )
        if kind == "labels":
            options["venue"] = st.text_input(_LABELS["venue"])
            options["role"] = st.selectbox(_LABELS["role"], ["venue", "block"], None)
    return {name: value for name, value in options.items() if value}


def ask_columns(kind: Kind, unmapped: Preview, file_id: str) -> dict[str, str]:
    """Show a menu per field, and return the choices that differ from what was recognised."""
    choices, chosen = [_NOT_USED, *dict.fromkeys(unmapped.columns)], {}
    slots = st.columns(3)
    for n, name in enumerate(fields(kind) if unmapped.columns else []):
        usual = unmapped.recognised.get(name, _NOT_USED)
        key = f"{file_id} {kind} {name} {usual}"
        column = slots[n % 3].selectbox(name, choices, choices.index(usual), key=key)
        if column != usual:
            chosen[name] = "" if column == _NOT_USED else column
    return chosen
