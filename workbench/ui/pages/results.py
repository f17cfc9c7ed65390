"""Results: every method's figures on held-out blocks."""

import streamlit as st
from streamlit.column_config import NumberColumn

from workbench.ui.figures import show_headline
from workbench.workspace import Workspace


def show(workspace: Workspace) -> None:
    st.title("Results")
    runs = [run.id for run in reversed(workspace.runs())]
    if not runs:
        st.write("Nothing has been trained yet. Start a run on the Train page.")
        return
    report = workspace.report(st.selectbox("Run", runs, width=200))
    show_headline(report)
    columns = {
        name: NumberColumn(heading, format="%.1f" if name.endswith("_m") else "percent")
        for name, heading in report.headings().items()
    }
    st.dataframe(report.table().drop(columns="venues").round(3), column_config=columns)
