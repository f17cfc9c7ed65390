"""What the pages beside a map say about its venue."""

import html
import json
import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import pandas as pd
import streamlit as st

from workbench.settings import Link
from workbench.ui import text
from workbench.ui.map.scene import MAX_DOTS

_ATTRIBUTES = ["name", "category", "chain", "address", "country"]
_HELPS_TO_FIND = re.compile(r"city|locality|town|post|zip|web|url|phone|floor|level", re.IGNORECASE)
_MOST_COLUMNS_IN_VIEW = 4
_LONGEST_VALUE = 120
_STYLE = "font-size: 0.9rem; overflow-wrap: anywhere"


def show_venue(venue_id: str, venue: pd.Series, checkins: int, links: Sequence[Link]) -> None:
    """Show a venue's name and columns, and links that look it up elsewhere."""
    text.heading(venue["name"] if isinstance(venue["name"], str) else venue_id)
    shown = f", {MAX_DOTS:,} shown" if checkins > MAX_DOTS else ""
    known = venue[_ATTRIBUTES[1:]].dropna()
    text.caption(" · ".join([*known, f"{checkins:,} check-ins{shown}", f"id {venue_id}"]))

    other_columns = json.loads(venue.get("extra", "{}"))
    values = {**other_columns, **venue[_ATTRIBUTES].dropna(), "venue_id": venue_id}
    lat, lon = venue[["centre_lat", "centre_lon"] if checkins else ["lat", "lon"]]
    if pd.notna(lat):
        values |= {"lat": f"{lat:.5f}", "lon": f"{lon:.5f}", "query": f"{lat:.5f},{lon:.5f}"}
    if words := " ".join(venue[["name", "address"]].dropna()):
        values["query"] = words
    anchors = [_anchor(link.name, url) for link in links if (url := _fill_in(link.url, values))]
    st.html(f'<div style="{_STYLE}">{_as_rows(other_columns)}{" · ".join(anchors)}</div>')


def _fill_in(template: str, values: Mapping[str, str]) -> str | None:
    """Put the venue's values in an address, or return None if it lacks one of them."""
    placeholder = re.compile(r"\{([^{}]*)\}")
    if not values.keys() >= set(placeholder.findall(template)):
        return None
    return placeholder.sub(lambda match: quote(values[match[1]], safe=""), template)


def _as_rows(columns: Mapping[str, str]) -> str:
    """HTML for the venue file's other columns. Those that help to find a place come first."""
    rows = []
    for name in sorted(columns, key=lambda name: not _HELPS_TO_FIND.search(name)):
        value = columns[name]
        short = value[:_LONGEST_VALUE] + "…" * (len(value) > _LONGEST_VALUE)
        is_address = re.fullmatch(r"(https?://|www\.)\S+", value)
        url = re.sub(r"^www\.", "https://www.", value)
        shown = _anchor(short, url) if is_address else html.escape(short)
        rows.append(f'<div><span style="opacity: 0.7">{html.escape(name)}</span> {shown}</div>')
    in_view, folded = rows[:_MOST_COLUMNS_IN_VIEW], rows[_MOST_COLUMNS_IN_VIEW:]
    more = f"<details><summary>{len(folded)} more</summary>{''.join(folded)}</details>"
    return "".join(in_view) + (more if folded else "")


def _anchor(label: str, url: str) -> str:
    attributes = f'href="{html.escape(url)}" target="_blank" rel="noopener noreferrer"'
    return f'<a {attributes} style="color: inherit">{html.escape(label)}</a>'
