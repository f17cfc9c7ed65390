"""Progress: how much is labelled, by whom and how well, and what a lead can do about it."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote

import altair as alt
import pandas as pd
import streamlit as st
from streamlit.column_config import LinkColumn, NumberColumn, ProgressColumn

from workbench import palette
from workbench.labeling import gold, progress, queue, revisions
from workbench.labeling.contradictions import contradicted_labels
from workbench.labeling.second_opinions import second_opinions
from workbench.people import Role
from workbench.ui import downloads, text
from workbench.workspace import Workspace

_DAYS_IN_CHART = 30
_QUALITY_COLUMNS = ["compared", "agreement", "gold_answers", "gold_accuracy"]


def show(workspace: Workspace) -> None:
    st.title("Progress")
    held, states = workspace.holdings(), revisions.count_states(workspace.store)
    if not held["venues"]:
        st.write("There are no venues yet. Import check-ins on the Data page.")
        return
    agrees = revisions.second_opinion_pairs(workspace.store).agrees
    figures = {
        "Labelled": f"{held['labels']:,} of {held['venues']:,}",
        "Skipped": f"{states.get('skipped', 0):,}",
        "To redo or finish": f"{states.get('returned', 0) + states.get('incomplete', 0):,}",
        "In dispute": f"{states.get('disputed', 0):,}",
        "Second opinions that agree": f"{agrees.sum():,} of {len(agrees):,}",
    }
    with st.container(horizontal=True):
        for label, value in figures.items():
            st.metric(label, value, border=True)

    sections = {"People": _show_people, "Coverage": _show_coverage}
    if workspace.person.role >= Role.REVIEWER:
        downloads.restrict(workspace.person, Role.REVIEWER)
        sections |= {
            "Second opinions": _show_second_opinions,
            "Doubtful labels": _show_doubtful_labels,
            "Skips": _show_skips,
            "Queue and gold": _show_queue_and_gold,
        }
    chosen = st.segmented_control(
        "Section", list(sections), default="People", label_visibility="collapsed"
    )
    sections[chosen or "People"](workspace)


def _show_people(workspace: Workspace) -> None:
    store = workspace.store
    people = progress.people(store)
    if people.empty:
        st.write("Nobody has labelled in the app yet. The Label page has the first venue.")
        return
    st.subheader("Venues a day")
    daily = progress.daily_throughput(store, workspace.settings.timezone)
    st.altair_chart(_throughput_chart(daily), width="content")
    if workspace.person.role < Role.REVIEWER:
        _show_table(people.drop(columns=_QUALITY_COLUMNS))
        return
    agreement, accuracy = st.columns(2)
    with agreement:
        st.subheader("Agreement with others")
        _show_shares(people, "agreement", "compared", "There are no second opinions yet.")
    with accuracy:
        st.subheader("Accuracy on gold venues")
        hint = "Nobody has had a gold venue yet. Choose some under Queue and gold."
        _show_shares(people, "gold_accuracy", "gold_answers", hint)
    _show_table(people)
    downloads.download_table("People's figures", "people.csv", partial(progress.people, store))


def _show_coverage(workspace: Workspace) -> None:
    by_category, by_country = st.columns(2)
    with by_category:
        _show_table(progress.coverage(workspace.store, "category"))
    with by_country:
        _show_table(progress.coverage(workspace.store, "country"))


def _show_second_opinions(workspace: Workspace) -> None:
    _show_table(second_opinions(workspace.store), "There are no second opinions yet.")


def _show_doubtful_labels(workspace: Workspace) -> None:
    radius_m = workspace.settings.radius_m
    st.write(
        f"A label is doubtful if it is over {radius_m:g} m from the venue's check-ins, its "
        "imported pin and every provider's pin. Redraw it, or approve it under its History."
    )
    _show_table(contradicted_labels(workspace.store, radius_m), "No label is doubtful.")


def _show_skips(workspace: Workspace) -> None:
    read_skips = partial(revisions.skips, workspace.store)
    _show_table(read_skips(), "No venue has been skipped.")
    downloads.download_table("Skips", "skips.csv", read_skips)


def _show_queue_and_gold(workspace: Workspace) -> None:
    store, person = workspace.store, workspace.person
    outcome = st.container()

    def offer(label: str, change: Callable[[], str]) -> None:
        if st.button(label):
            with outcome, text.showing_errors():
                person.require(Role.REVIEWER)
                st.success(change())

    def clear_list() -> str:
        queue.clear_listed(store)
        return "No venue is listed now."

    lines = st.text_area("Venue ids, one on each line").splitlines()
    ids = list(dict.fromkeys(filter(None, map(str.strip, lines))))
    with st.container(horizontal=True):
        offer("Label these first", lambda: f"Queued {queue.add_listed(store, ids, person.name):,}.")
        offer("Clear the list", clear_list)
        offer("Make these gold", lambda: f"Added {gold.add(store, ids, person.name):,}.")
        offer("Stop using these as gold", lambda: f"Removed {gold.remove(store, ids):,}.")
    st.write(
        f"**Listed venues that wait: {queue.count_listed(store):,}.** They come before the random "
        "ones. Their labels train the model, but stay out of its headline figures."
    )
    gold_ids = gold.venue_ids(store)
    st.write(
        f"**Gold venues: {len(gold_ids):,}.** Each person is given them as if they had no label, "
        f"as {workspace.settings.gold_share:.0%} of their work. An answer never changes a label."
    )
    if gold_ids:
        _show_table(pd.DataFrame({"venue_id": gold_ids}))


def _throughput_chart(daily: pd.DataFrame) -> alt.LayerChart:
    """A row for each person and a column for each of the last days on which anybody worked."""
    recent = daily[daily.day.isin(sorted(set(daily.day))[-_DAYS_IN_CHART:])]
    base = alt.Chart(recent).encode(
        alt.X("day:O", title=None, axis=alt.Axis(labelAngle=0, labelExpr="slice(datum.label, 5)")),
        alt.Y("person:N", title=None),
    )
    shade = alt.Opacity("venues:Q", legend=None, scale=alt.Scale(range=[0.1, 0.55], zero=True))
    cells = base.mark_rect(color=palette.AFTER).encode(shade)
    ink = "white" if st.context.theme.type == "dark" else "black"
    counts = base.mark_text(color=ink).encode(text="venues:Q")
    return alt.LayerChart(layer=[cells, counts], width=alt.Step(40), height=alt.Step(28))


def _show_shares(people: pd.DataFrame, share: str, count: str, if_empty: str) -> None:
    """Show a bar for each person, named with the number of venues that it rests on."""
    people = people[people[count] > 0]
    if people.empty:
        st.write(if_empty)
        return
    bars = people.assign(person=people.person + " (" + people[count].astype(str) + ")")
    scale, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%")
    chart = alt.Chart(bars, height=alt.Step(28)).mark_bar(color=palette.AFTER)
    st.altair_chart(
        chart.encode(
            alt.X(f"{share}:Q", scale=scale, axis=axis, title=None),
            alt.Y("person:N", title=None),
            alt.Tooltip(f"{share}:Q", format=".0%"),
        )
    )


def _show_table(table: pd.DataFrame, if_empty: str = "") -> None:
    if table.empty:
        st.write(if_empty)
        return
    if "venue_id" in table:
        table = table.assign(link=[f"label?venue={quote(v, safe='')}" for v in table.venue_id])
    headings: dict[str, Any] = {name: name.replace("_", " ").capitalize() for name in table}
    headings |= {
        "link": LinkColumn("", display_text="Open"),
        "share": ProgressColumn("Coverage", format="percent", min_value=0, max_value=1),
        "median_seconds": NumberColumn("Median time per label", format="%.0f s"),
        "agreement": NumberColumn("Agreement", format="percent"),
        "gold_accuracy": NumberColumn("Gold accuracy", format="percent"),
        "venue_overlap": NumberColumn("Venues overlap", format="percent"),
        "block_overlap": NumberColumn("Blocks overlap", format="percent"),
        "checkins_m": NumberColumn("From the check-ins", format="%.0f m"),
        "imported_pin_m": NumberColumn("From the imported pin", format="%.0f m"),
        "provider_pin_m": NumberColumn("From a provider's pin", format="%.0f m"),
    }
    st.dataframe(table.round(2), hide_index=True, column_config=headings, placeholder="")
