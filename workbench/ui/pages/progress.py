"""Progress: how much is labelled, by whom, and how well people agree."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn, ProgressColumn

from workbench.labeling import progress, revisions
from workbench.labeling.second_opinions import second_opinions
from workbench.workspace import Workspace


def show(workspace: Workspace) -> None:
    st.title("Progress")
    held, states = workspace.holdings(), revisions.count_states(workspace.store)
    if not held["venues"]:
        st.write("There are no venues yet. Import check-ins on the Data page.")
        return
    opinions = second_opinions(workspace.store)
    with st.container(horizontal=True):
        st.metric("Labelled", f"{held['labels']:,} of {held['venues']:,}", border=True)
        st.metric("Skipped", f"{states.get('skipped', 0):,}", border=True)
        st.metric(
            "To redo or finish",
            f"{states.get('returned', 0) + states.get('incomplete', 0):,}",
            border=True,
        )
        st.metric("In dispute", f"{states.get('disputed', 0):,}", border=True)
        st.metric(
            "Second opinions that agree",
            f"{opinions.agrees.sum():,} of {len(opinions):,}",
            border=True,
        )

    by_category, by_country = st.columns(2)
    with by_category:
        _show_table("By category", progress.coverage(workspace.store, "category"))
    with by_country:
        _show_table("By country", progress.coverage(workspace.store, "country"))

    people = progress.people(workspace.store)
    if people.empty:
        st.write("Nobody has labelled in the app yet. The Label page has the first venue.")
    else:
        _show_table("People", people)
    if len(opinions):
        _show_table("Second opinions", opinions)


def _show_table(title: str, table: pd.DataFrame) -> None:
    st.subheader(title)
    headings: dict[str, Any] = {name: name.replace("_", " ").capitalize() for name in table}
    headings |= {
        "share": ProgressColumn("Coverage", format="percent", min_value=0, max_value=1),
        "median_seconds": NumberColumn("Median time per label", format="%.0f s"),
        "venue_overlap": NumberColumn("Venues overlap", format="percent"),
        "block_overlap": NumberColumn("Blocks overlap", format="percent"),
    }
    st.dataframe(table.round(2), hide_index=True, column_config=headings)
