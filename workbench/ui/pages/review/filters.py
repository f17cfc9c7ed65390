"""The filter, which lives in the page's address so that a link reopens the same list."""

from dataclasses import fields

import pandas as pd
import streamlit as st
from pydantic import TypeAdapter, ValidationError

from workbench.review.moves import DECISIONS, ORDERS, VERDICTS, MoveFilter, Show

_FILTER = TypeAdapter(MoveFilter)
_SHOWN: dict[Show, str] = {"changes": "Changes and held", "held": "Held only", "all": "All venues"}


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


def ask(moves: pd.DataFrame, current: MoveFilter) -> MoveFilter:
    """The filter's widgets. They start from the address, which is then made to follow them."""
    choices = {
        "verdict": VERDICTS,
        "category": moves.category.cat.categories,
        "country": moves.country.cat.categories,
        **(
            {"decision": DECISIONS}
            if "decision" in moves
            else {"cause": sorted(moves.cause.dropna().unique())}
        ),
    }
    show = current.show
    if "decision" in moves:
        show = st.selectbox(
            "Show",
            _SHOWN,
            list(_SHOWN).index(show),
            _SHOWN.__getitem__,
            "show",
            label_visibility="collapsed",
            width=190,
        )
    with st.popover(
        "Filter" + (" (on)" if current != MoveFilter(current.show, order=current.order) else ""),
        icon=":material/filter_list:",
    ):
        chosen = {
            name: tuple(
                st.multiselect(
                    name.capitalize(),
                    options,
                    [v for v in getattr(current, name) if v in options],
                    key=f"filter_{name}",
                )
            )
            for name, options in choices.items()
        }
        least = st.number_input(
            "Moved at least, m", 0.0, value=max(0.0, current.least_moved_m), step=5.0, key="least"
        )
        most = st.number_input("Moved at most, m", value=current.most_moved_m, step=5.0, key="most")
        confidence = st.slider(
            "Confidence",
            0.0,
            1.0,
            (float(current.confidence[0]), float(current.confidence[1])),
            key="confidence",
        )
    orders = list(ORDERS)
    index = orders.index(current.order) if current.order in orders else 0
    order = st.selectbox(
        "Order", orders, index, str.capitalize, "order", label_visibility="collapsed", width=170
    )
    wanted = MoveFilter(
        show=show,
        **chosen,
        least_moved_m=least,
        most_moved_m=most,
        confidence=confidence,
        area=current.area,
        order=order,
        venues=current.venues,
    )
    to_address(wanted)
    return wanted
