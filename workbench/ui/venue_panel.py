"""What the pages beside a map say about its venue."""

from urllib.parse import quote

import pandas as pd
import streamlit as st

from workbench.ui import text
from workbench.ui.map.scene import MAX_DOTS


def show_venue(venue_id: str, venue: pd.Series, checkins: int) -> None:
    """Name, particulars, and links that look the place up elsewhere."""
    text.heading(venue["name"] if isinstance(venue["name"], str) else venue_id)
    known = venue[["category", "chain", "address", "country"]].dropna()
    shown = f", {MAX_DOTS:,} shown" if checkins > MAX_DOTS else ""
    text.caption(" · ".join([*known, f"{checkins:,} check-ins{shown}", f"id {venue_id}"]))

    lat, lon = venue[["centre_lat", "centre_lon"] if checkins else ["lat", "lon"]]
    if pd.notna(lat):
        words = quote(" ".join(venue[["name", "address"]].dropna()), safe="")
        at = f"{lat:.5f},{lon:.5f}"
        links = {
            "OpenStreetMap": f"https://www.openstreetmap.org/#map=19/{at.replace(',', '/')}",
            "Google Maps": f"https://www.google.com/maps/search/{words or at}/@{at},18z",
            "Street View": f"https://www.google.com/maps/@?api=1&map_action=pano&viewpoint={at}",
        }
        st.caption(" · ".join(f"[{name}]({url})" for name, url in links.items()))
