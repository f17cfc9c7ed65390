"""Release: see what would change, freeze it, and look back at earlier releases and pins."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from workbench.evaluation.explanations import metres
from workbench.review import duplicates, releasing
from workbench.review.releasing import ReleasePreview
from workbench.review.session import ReviewSession
from workbench.review.shipping import Shipping
from workbench.storage import venues
from workbench.ui import text
from workbench.ui.current_pins import current_moves, offer_to_compute
from workbench.ui.downloads import download_table
from workbench.ui.page_links import link_to
from workbench.workspace import Workspace

_MOST_PAIRS_SHOWN = 10


def show(workspace: Workspace) -> None:
    if (moves := current_moves(workspace, "Release")) is None:
        return
    st.title("Release")
    if moves.shipping:
        _show_next_release(workspace, moves.shipping)
    else:
        offer_to_compute(workspace, moves.model)

    sections = ["Releases", "A venue's history", "Likely duplicates"]
    section = st.segmented_control(
        "Section",
        sections,
        default=sections[0],
        required=True,
        key="section",
        bind="query-params",
        label_visibility="collapsed",
    )
    if section == "Releases":
        _show_releases(workspace)
    elif section == "A venue's history":
        _show_history(workspace)
    elif moves.shipping:
        _show_duplicates(workspace, moves.shipping)


@st.cache_resource(max_entries=1, show_spinner="Comparing the pins with the live ones")
def _preview(_workspace: Workspace, _shipping: Shipping, version: str) -> ReleasePreview:
    _shipping.current()  # from here on, only venues with news are settled again
    return releasing.preview(_workspace.store, _shipping)


def _show_next_release(workspace: Workspace, shipping: Shipping) -> None:
    preview = _preview(workspace, shipping, shipping.version())
    if preview.state.last_release and not (preview.changed or preview.held):
        st.markdown(f"**No pin has changed since release {preview.state.last_release}.**")
        return
    st.markdown(
        f"**{preview.changed:,} of {preview.venues:,} pins change in the next release, with "
        f"{preview.model}.** Releasing freezes them as a numbered file, and makes them the live "
        "pins."
    )
    figures = {
        "Pins that change": f"{preview.changed:,}",
        "Decided by a reviewer": f"{preview.decided:,}",
        "Median move": metres(preview.median_move_m) if preview.median_move_m else "None",
        "Longest move": metres(preview.longest_move_m) if preview.longest_move_m else "None",
        "Held for review": f"{preview.held:,}",
    }
    counts = {"First pins": preview.first_pins, "Pins removed": preview.removed_pins}
    figures |= {title: f"{count:,}" for title, count in counts.items() if count}
    with st.container(horizontal=True):
        for title, figure in figures.items():
            st.metric(title, figure, border=True)
    held = ["A move that is held does not ship until a reviewer accepts it."] * bool(preview.held)
    text.caption(" ".join([*held, *workspace.notes_on_pins()]))

    with st.form("release", clear_on_submit=True, enter_to_submit=False, border=False):
        row = st.container(horizontal=True, vertical_alignment="center")
        row.form_submit_button(
            "Release these pins",
            type="primary",
            on_click=_release,
            args=(workspace, preview),
            # A double click must not bury the release under a second, with an empty delta.
            disabled=not preview.changed and preview.state.last_release > 0,
        )
        row.text_input(
            "Note",
            key="release_note",
            placeholder="A note on this release",
            label_visibility="collapsed",
            width=320,
        )
        with row:
            if preview.held:
                link_to("Review", "Review the held moves", show="held")
            elif preview.changed:
                link_to("Review", "Review the moves first")


def _release(workspace: Workspace, shown: ReleasePreview) -> None:
    with text.showing_errors():
        made = workspace.release(note=st.session_state.release_note, as_previewed=shown)
        st.session_state.pop("release_number", None)
        st.session_state.section = "Releases"
        st.success(f"Release {made.number} is frozen. Download it below.")


def _show_releases(workspace: Workspace) -> None:
    table = workspace.releases()
    if table.empty:
        st.write("Nothing has been released yet.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.selectbox("Release", table.index.tolist(), key="release_number", width=110)
        ending = st.selectbox("Format", ["csv", "parquet", "geojson", "gpkg"], width=130)
        download_table(
            "All pins", f"release-{number}.{ending}", lambda: workspace.released_pins(number)
        )
        download_table(
            "Only the delta",
            f"release-{number}-delta.{ending}",
            lambda: workspace.released_pins(number, only_delta=True),
        )
    st.caption("The delta has only the pins that the release changed.")
    _show_table(table.reset_index())


def _show_history(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.text_input("Find a venue", placeholder="Its name or id", width=280).strip()
        if not wanted:
            return
        found = venues.search(workspace.store, wanted)
        if found.empty:
            st.write("No venue has that name or id.")
            return
        names = {venue_id: f"{name} ({venue_id})" for venue_id, name in found.name.dropna().items()}
        venue_id = st.selectbox(
            "Venue", found.index.tolist(), format_func=lambda v: names.get(v, v), width=360
        )
    history = workspace.history(venue_id)
    _show_table(history.drop(columns="release"))
    if released := history.release[history.lat.notna()].dropna().tolist():
        with st.form("revert", enter_to_submit=False, border=False):
            row = st.container(horizontal=True, vertical_alignment="bottom")
            row.selectbox("Go back to release", released, key="revert_to", width=170)
            row.text_input("Comment", key="revert_comment", width=320)
            row.form_submit_button("Revert", on_click=_revert, args=(workspace, venue_id))


def _revert(workspace: Workspace, venue_id: str) -> None:
    number = st.session_state.revert_to
    with text.showing_errors():
        workspace.revert(venue_id, number, comment=st.session_state.revert_comment)
        st.success(f"The next release ships the venue's pin of release {number} again.")


def _show_duplicates(workspace: Workspace, shipping: Shipping) -> None:
    session = ReviewSession(workspace, lambda: shipping)
    pairs = duplicates.likely_duplicates(workspace.store, shipping.current()[0])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write(
            f"Pairs of venues with like names within {duplicates.SAME_SPOT_M} m: {len(pairs):,}. "
            "A duplicate's pin is no longer moved, and exports name the venue that it duplicates."
        )
        st.button("Undo", on_click=_decide, args=(session.undo,), icon=":material/undo:")
    for pair in pairs[:_MOST_PAIRS_SHOWN].itertuples():
        first, second = pair.venue_id, pair.other_venue_id
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.text(
                f"{pair.name} ({first})\n{pair.other_name} ({second})\n{pair.apart_m:.0f} m apart",
                width="stretch",
            )
            for title, decide, venue_ids in (
                ("Keep the first", session.mark_duplicate, (second, first)),
                ("Keep the second", session.mark_duplicate, (first, second)),
                ("They are different", session.mark_distinct, (first, second)),
            ):
                key = repr((title, first, second))
                st.button(title, key, on_click=_decide, args=(decide, *venue_ids))


def _decide(decide: Callable[..., object], *venue_ids: str) -> None:
    with text.showing_errors():
        decide(*venue_ids)


def _show_table(table: pd.DataFrame) -> None:
    headings: dict[str, Any] = {name: name.capitalize() for name in table}
    headings |= {name: NumberColumn(name.capitalize(), format="%.6f") for name in ("lat", "lon")}
    shown = table.assign(at=table["at"].map(text.when))
    st.dataframe(shown, hide_index=True, column_config=headings | {"at": "When"}, placeholder="")
