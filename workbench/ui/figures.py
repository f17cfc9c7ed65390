"""The figures that several pages lead with."""

import streamlit as st

from workbench.evaluation.report import Report
from workbench.ui import text

_HEADLINES = [
    ("Accurate before", "before", "accuracy"),
    ("Accurate as shipped", "shipped", "accuracy"),
    ("Plain median", "median", "accuracy"),
    ("Better", "shipped", "better"),
    ("Worse", "shipped", "worse"),
]


def show_headline(report: Report, *, brief: bool = False) -> None:
    with st.container(horizontal=True):
        for title, method, name in _HEADLINES:
            figures = report.methods[method]
            interval = "95% interval: {:.1%} to {:.1%}".format(*figures.intervals[name])
            st.metric(title, f"{getattr(figures, name):.1%}", help=interval, border=not brief)
    if brief:
        text.caption(" ".join([f"On {report.scope}.", *report.notes]))
        return
    text.caption(" ".join([f"Judged on {report.scope}.", *report.findings()]))
    if report.notes:
        st.text(" ".join(report.notes))
