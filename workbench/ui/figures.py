"""The figures that several pages lead with."""

import streamlit as st

from workbench.evaluation.report import Report
from workbench.ui import text


def show_headline(report: Report) -> None:
    before, shipped = report.methods["before"], report.methods["shipped"]
    with st.container(horizontal=True):
        st.metric("Accurate before", f"{before.accuracy:.1%}", border=True)
        st.metric("Accurate as shipped", f"{shipped.accuracy:.1%}", border=True)
        st.metric("Plain median", f"{report.methods['median'].accuracy:.1%}", border=True)
        st.metric("Better", f"{shipped.better:.1%}", border=True)
        st.metric("Worse", f"{shipped.worse:.1%}", border=True)
    text.caption(" ".join([f"On {report.scope}.", *report.remarks()]))
