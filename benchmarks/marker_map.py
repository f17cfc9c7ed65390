"""The peer of the labeling benchmark: the page that folium's own examples lead to.

It has a CircleMarker for each check-in, and neither reads nor stores anything.
"""

import sys

import folium
import numpy as np
import streamlit as st
from streamlit.components.v1 import declare_component
from streamlit_folium import st_folium

static = declare_component("static", path=sys.argv[1]).name  # our Leaflet, as there is no CDN here
venue = st.session_state["venue"] = st.session_state.get("venue", 0) + st.button("Save")
points = np.random.default_rng(venue).normal(
    [60.17, 24.94], 0.0002, (int(st.query_params["dots"]), 2)
)

leaflet = folium.Map([60.17, 24.94], zoom_start=18, tiles=None, venue=venue)
leaflet.default_js = [("leaflet", f"../{static}/leaflet/leaflet.js")]
leaflet.default_css = [("leaflet", f"../{static}/leaflet/leaflet.css")]
for point in points:
    folium.CircleMarker(point, radius=3).add_to(leaflet)
st_folium(leaflet, height=600, returned_objects=[])
