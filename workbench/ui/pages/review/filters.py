"""The filter, which lives in the page's address so that a link reopens the same list."""

from dataclasses import fields, replace
from typing import Any

import pandas as pd
import streamlit as st
from pydantic import TypeAdapter, ValidationError

from workbench.review.moves import DECISIONS, ORDERS, VERDICTS, MoveFilter, Show

_FILTER = TypeAdapter(MoveFilter)
_SHOWN: dict[Show, str] = {
    "changes": "Changes and held",
    "held": "Held only",
    "sample": "A random sample",
    "relocated": "Relocated",
    "duplicate": "Marked duplicates",
    "closed": "Closed",
    "all": "All venues",
}
_CHOICES = ("verdict", "category", "country", "decision", "cause")
_WIDGETS = ("show", "search", "order", *_CHOICES, "least_moved_m", "most_moved_m", "confidence")


def from_address() -> MoveFilter:
    """A part of the address that makes no sense is passed over."""
    given = {}
    for field in fields(MoveFilter):
        values = st.query_params.get_all(field.name)
        is_list = isinstance(field.default, tuple) or field.name == "area"
        try:
            if values:
                given[field.name] = getattr(
                    _FILTER.validate_python({field.name: values if is_list else values[0]}),
                    field.name,
                )
        except ValidationError:
            continue
    return MoveFilter(**given)


def to_address(wanted: MoveFilter) -> None:
    for field in fields(MoveFilter):
        value = getattr(wanted, field.name)
        if value == field.default:
            st.query_params.pop(field.name, None)
        elif value != getattr(from_address(), field.name):
            st.query_params[field.name] = value


def is_narrowed(wanted: MoveFilter) -> bool:
    return wanted != MoveFilter(wanted.show, order=wanted.order)


def ask(moves: pd.DataFrame, current: MoveFilter) -> MoveFilter:
    """The filter's widgets. They start from the address, which is then made to follow them."""
    wanted = _read_widgets(current)
    to_address(wanted)
    if "decision" in moves:
        st.selectbox(
            "Show",
            _SHOWN,
            format_func=_SHOWN.__getitem__,
            key="filter_show",
            label_visibility="collapsed",
            width=180,
        )
    st.text_input(
        "Search",
        key="filter_search",
        placeholder="Name or id",
        label_visibility="collapsed",
        width=140,
    )
    title = "Filter (on)" if is_narrowed(wanted) else "Filter"
    with st.popover(title, icon=":material/filter_list:", key="filter"):
        for name, options in _options(moves).items():
            # A value from the address that no venue has stays chosen, and so matches nothing.
            options = list(dict.fromkeys([*options, *getattr(wanted, name)]))
            st.multiselect(name.capitalize(), options, key=f"filter_{name}")
        st.number_input("Moved at least, m", 0.0, step=5.0, key="filter_least_moved_m")
        st.number_input("Moved at most, m", value=None, step=5.0, key="filter_most_moved_m")
        st.slider("Confidence", 0.0, 1.0, key="filter_confidence")
        if wanted.venues:
            st.write(f"A link has chosen the venues: {len(wanted.venues):,}.")
        st.button("Clear the filter", on_click=_clear, args=(wanted,))
    st.selectbox(
        "Order",
        ORDERS,
        format_func=str.capitalize,
        key="filter_order",
        label_visibility="collapsed",
        width=150,
    )
    return wanted


def _options(moves: pd.DataFrame) -> dict[str, list[str]]:
    options = {
        "verdict": VERDICTS,
        "category": list(moves.category.cat.categories),
        "country": list(moves.country.cat.categories),
    }
    if "decision" in moves:
        return options | {"decision": DECISIONS}
    return options | {"cause": sorted(moves.cause.dropna().unique())}


def _read_widgets(current: MoveFilter) -> MoveFilter:
    """Read the widgets before they are drawn, so that the filter's button is never behind them."""
    values: dict[str, Any] = {}
    for name, start in _as_widget_values(current).items():
        value = st.session_state.setdefault(f"filter_{name}", start)
        values[name] = tuple(value) if isinstance(value, list) else value
    return replace(current, **values)


def _as_widget_values(wanted: MoveFilter) -> dict[str, Any]:
    """The filter's values, within the ranges that the widgets allow."""
    return {name: getattr(wanted, name) for name in _WIDGETS} | {
        **{name: list(getattr(wanted, name)) for name in _CHOICES},
        "order": wanted.order if wanted.order in ORDERS else MoveFilter.order,
        "least_moved_m": max(0.0, float(wanted.least_moved_m)),
        "confidence": tuple(sorted(min(1.0, max(0.0, float(end))) for end in wanted.confidence)),
    }


def _clear(wanted: MoveFilter) -> None:
    cleared = MoveFilter(wanted.show, order=wanted.order)
    to_address(cleared)
    for name, value in _as_widget_values(cleared).items():
        st.session_state[f"filter_{name}"] = value
