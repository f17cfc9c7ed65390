"""The ranking lists the venues that the ping may be at. A click on a row shows that venue."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn, ProgressColumn, TextColumn

from workbench.places import FACTORS, PlaceModel, explain
from workbench.ui import text
from workbench.ui.pages.places.fitted import model_at
from workbench.ui.pages.places.names import distinct_names
from workbench.ui.pages.places.state import PageState
from workbench.workspace import Workspace

_MOST_VENUES = 5


def show_ranking(workspace: Workspace, state: PageState) -> pd.DataFrame:
    """Show the ping's likeliest venues, and return their `rank`, `venue_id`, `lat` and `lon`."""
    model = model_at(workspace, *state.ping)
    time, accuracy_m = _ask_for_time_and_accuracy(workspace.settings.timezone, model)
    if model is None:
        st.write("A ping there is at none of the venues: there is none within 300 m.")
        return pd.DataFrame(columns=["rank", "venue_id", "lat", "lon"])

    table = _rank(model, *state.ping, time, accuracy_m)
    ranked = table.dropna(subset="venue_id")
    names = table.venue_id.map(distinct_names(workspace, ranked.venue_id)).fillna("None of them")
    # A selection is a row's number, so it must not outlive the rows or the venue that it chose.
    key = f"places_ranking_{state.clicks}_{state.searches}_{list(table.venue_id)}"

    def pick_venue() -> None:
        for row, _ in st.session_state[key].selection.cells:
            if pd.notna(venue_id := table.venue_id.iloc[row]):
                state.venue_id = venue_id

    st.dataframe(
        table.assign(name=names).set_index("rank")[["name", "probability", *FACTORS]].round(2),
        column_config={
            "_index": NumberColumn("", width=30),
            "name": TextColumn("Venue", width=170),
            "probability": ProgressColumn(
                "Chance", format="percent", min_value=0, max_value=1, width=110
            ),
            **{name: NumberColumn(name.capitalize(), format="%.2f", width=76) for name in FACTORS},
        },
        row_height=28,
        placeholder="",
        key=key,
        on_select=pick_venue,
        selection_mode="single-cell",
    )
    st.caption(
        "Click a row to see its venue. A factor says how many times more it favours a venue than "
        "the others listed."
    )
    return ranked


def _ask_for_time_and_accuracy(
    timezone: str, model: PlaceModel | None
) -> tuple[datetime | None, float]:
    """The day starts as that of the latest check-in near the first ping."""
    zone = ZoneInfo(timezone)
    if "places_day" not in st.session_state:
        popularity = model.factors.popularity if model else None
        st.session_state.places_day = (
            datetime.fromtimestamp(popularity.end_s, zone).date()
            if popularity and len(popularity.steps)
            else None
        )
    with st.container(horizontal=True):
        day = st.date_input("Day", None, "1970-01-01", "2100-01-01", key="places_day")
        hour = st.time_input(f"Time, {text.escape(timezone)}", "12:00")
        accuracy_m = st.number_input("Accuracy, m", 1, 5000, 20, 5)
    return datetime.combine(day, hour, zone) if day else None, accuracy_m


def _rank(
    model: PlaceModel, lat: float, lon: float, time: datetime | None, accuracy_m: float
) -> pd.DataFrame:
    """Return the table of `explain` with a row for "none of them", and probabilities to match."""
    ping = pd.DataFrame({"lat": [lat], "lon": [lon], "time": [time], "accuracy": [accuracy_m]})
    chances = (
        model.probabilities(ping).dropna().head(_MOST_VENUES).set_index("venue_id").probability
    )
    table = explain(model, lat, lon, time, accuracy_m, top=len(chances))
    table["probability"] = table.venue_id.map(chances)
    table.loc[len(table), "probability"] = 1 - chances.sum()
    table = table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    return table.assign(rank=table.index + 1)
