"""The words beside one venue's map: what happens to its pin, and why."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from workbench import geo
from workbench.evaluation.explanations import metres, percent
from workbench.review.case import Case
from workbench.review.decisions import BY_HAND
from workbench.review.precedence import REJECTED, VETOED
from workbench.settings import Link
from workbench.ui import text
from workbench.ui.venue_panel import show_venue


def show_case(case: Case, links: Sequence[Link]) -> None:
    show_venue(case.venue_id, case.batch.venues.iloc[0], len(case.batch.checkins.lat), links)
    headline, *facts = _outcome(case)
    st.markdown(f"#### {headline}", anchors=False)
    for paragraph in (" ".join(facts), " ".join(_reasons(case)), "\n".join(_chances(case))):
        if paragraph:
            st.text(paragraph)


def _outcome(case: Case) -> list[str]:
    """A headline, and then what else there is to know of the move."""
    move, ships = case.move, case.ships
    described = [case.sentence()]
    described += [] if pd.isna(move.confidence) else [f"Confidence {percent(move.confidence)}."]
    if ships is None:
        described += [f"The pin stays: {move.reason}."] * (move.reason != "proposed")
        return described + [f"Failed: {move.cause}."] * isinstance(move.cause, str)

    if ships.decision in BY_HAND:
        said = [f"{ships.decision.capitalize()} by hand. {case.sentence()}"]
    elif isinstance(ships.held_because, str):
        said = [f"Held for review: {ships.held_because}.", "The proposal:", *described]
    elif ships.reason == REJECTED and move.changes:
        said = ["The pin goes back to where it was.", *described]
    elif ships.is_move and not move.changes:
        why = [] if ships.reason in (REJECTED, VETOED) else [f"Reason: {ships.reason}."]
        said = ["The live pin stays.", *why, "The model's move:", *described]
    else:
        said = described + [f"Reason: {ships.reason}."] * (ships.reason != "proposed")
    said += ["It may have relocated."] * bool(ships.relocated)
    said += ["Its label calls the model's move worse."] * bool(ships.is_vetoed)
    if isinstance(ships.decided_by, str):
        what = ships.decision.capitalize() if isinstance(ships.decision, str) else "Last decided"
        said += [f"{what} by {ships.decided_by}, {text.when(ships.decided_at)}.", ships.comment]
    return said


def _reasons(case: Case) -> list[str]:
    if case.reasoning is None:
        return [f"The pin comes from the method {case.method}."]
    if case.ships is None:
        whose = "The heat and these reasons are the final model's, not those of this pin's fold:"
        return [whose, *case.reasoning.sentences]
    whose = "From the check-ins since its move:"
    return [whose] * bool(case.ships.relocated) + case.reasoning.sentences


def _chances(case: Case) -> list[str]:
    """The chance of the model's block, and a line for each number key."""
    if case.reasoning is None or case.ships is None:
        return []
    chance, lines = case.reasoning.block_chance, []
    if pd.notna(chance) and case.batch.basemap.street_files:
        lines.append(f"The model's block: {percent(chance)}")
    for number, place in enumerate(case.reasoning.alternatives.itertuples(), 1):
        away_m = float(geo.distance_m(place.lat, place.lon, case.move.lat, case.move.lon))
        away = f", {metres(away_m)} away" if pd.notna(away_m) else ""
        lines.append(f"Runner-up {number}{away}: {percent(place.chance)}")
    return lines
