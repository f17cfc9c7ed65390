"""The figures that several pages lead with."""

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.evaluation.report import Report
from workbench.settings import SHIPPED
from workbench.ui import text
from workbench.workspace import Workspace

_HEADLINES = [
    ("Accurate before", "before", "accuracy"),
    ("Accurate as shipped", SHIPPED, "accuracy"),
    ("Plain median", "median", "accuracy"),
    ("Better", SHIPPED, "better"),
    ("Worse", SHIPPED, "worse"),
]
_WIDEST_USEFUL_INTERVAL = 0.3


def show_conclusion(workspace: Workspace, run_id: str) -> None:
    """Say in words how good a run's pins are and how far to trust that, then give the figures."""
    report = workspace.report(run_id)
    before, shipped = report.methods["before"], report.methods[SHIPPED]
    low, high = shipped.intervals["accuracy"]
    venues = "1 venue" if shipped.venues == 1 else f"{shipped.venues:,} venues"
    too_few = " That is too few labels to tell much." * (high - low > _WIDEST_USEFUL_INTERVAL)
    st.markdown(
        f"**On {venues} that it had not learned from, {shipped.accuracy:.0%} of the pins of run "
        f"{run_id} are accurate, against {before.accuracy:.0%} before.** Over all venues, the "
        f"share is probably between {low:.0%} and {high:.0%}.{too_few}"
    )
    has_checkins = workspace.run(run_id).labels.checkins.any()
    _show_metrics(report, border=True, with_median=has_checkins)
    text.caption(
        f"An accurate pin is within {report.radius_m:g} m of its venue, and on its street block. "
        f"Judged on {report.scope}."
    )
    text.notes(report.notes)


def show_headline(report: Report, *, brief: bool = False) -> None:
    _show_metrics(report, border=not brief)
    findings = [] if brief else report.findings()
    text.caption(" ".join([f"On {report.scope}.", *findings, *report.notes]))


def what_is_in_use(workspace: Workspace) -> str:
    """A sentence on which model places the pins."""
    try:
        return f"Audit, Review and Release use {workspace.model_in_use()}."
    except WorkbenchError:
        return "No model is in use: promote a run on the Train page, or train again."


def _show_metrics(report: Report, *, border: bool, with_median: bool = True) -> None:
    with st.container(horizontal=True):
        for title, method, name in _HEADLINES:
            if method == "median" and not with_median:
                continue
            figures = report.methods[method]
            interval = "95% interval: {:.1%} to {:.1%}".format(*figures.intervals[name])
            st.metric(title, f"{getattr(figures, name):.1%}", help=interval, border=border)
