"""The legend of Review's maps. It lies under the map, where it covers nothing at any width."""

import html

import streamlit as st

from workbench.ui.map.scene import LegendEntry


def show_legend(entries: list[LegendEntry]) -> None:
    items = "".join(
        f'<span><b style="color: {colour}">{sign}</b>&nbsp;{html.escape(meaning)}</span>'
        for sign, colour, meaning in entries
    )
    style = "display: flex; flex-wrap: wrap; column-gap: 1em; margin-top: -1rem; font-size: 0.8rem"
    st.html(f'<div class="review-legend" style="{style}; overflow-wrap: anywhere">{items}</div>')
