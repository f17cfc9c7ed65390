"""Train: one button, from the labels as they are now to a stored run."""

import streamlit as st

from workbench.ui import text
from workbench.ui.figures import show_headline
from workbench.workspace import Workspace

_FEW_LABELS = 2000


def show(workspace: Workspace) -> None:
    st.title("Train")
    labels = workspace.holdings()["labels"]
    st.write(f"Fit every method on {labels:,} labelled venues, and evaluate on held-out blocks.")
    use_folds = st.toggle("Evaluate on every label, in five folds", labels < _FEW_LABELS)
    if st.button("Train", type="primary"):
        bar = st.progress(0)

        def report_progress(done: float, step: str) -> None:
            bar.progress(done, step)

        with text.showing_errors():
            workspace.train(folds=5 if use_folds else None, progress=report_progress)
        bar.empty()
    if workspace.runs():
        report = workspace.report()
        st.subheader(f"Run {report.run}")
        show_headline(report)
