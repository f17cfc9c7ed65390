"""Results: every method's figures on held-out blocks, and how far to trust them."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from workbench.evaluation import slices
from workbench.pins.model import SHIPPED
from workbench.runs import analysis
from workbench.runs.run import Run, list_runs
from workbench.ui import charts, text
from workbench.ui.downloads import download_file
from workbench.ui.figures import show_headline
from workbench.workspace import Workspace


def show(workspace: Workspace) -> None:
    runs = {run.id: run for run in reversed(list_runs(workspace.store))}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Results")
        if not runs:
            st.write("Nothing has been trained yet. Start a run on the Train page.")
            return
        run = runs[
            st.selectbox(
                "Run",
                runs,
                key="run",
                bind="query-params",
                format_func="Run {}".format,
                label_visibility="collapsed",
                width=130,
            )
        ]

        def write_page(path: Path) -> None:
            workspace.export_report(path, run.id)

        download_file("Report", f"run-{run.id}.html", write_page)
    show_headline(workspace.report(run.id))

    sections = {
        "Methods": _show_methods,
        "Slices": _show_slices,
        "Compare": lambda run: _show_comparison(run, runs),
        "Gate": _show_gate,
        "More labels?": _show_learning_curve,
        "Grid and features": _show_model,
    }
    chosen = st.segmented_control(
        "Section",
        sections,
        default="Methods",
        required=True,
        key="section",
        bind="query-params",
        label_visibility="collapsed",
    )
    sections[chosen](run)


def _show_methods(run: Run) -> None:
    report = run.record.report
    st.table(report.formatted_table().fillna(""), border="horizontal")
    left, right = st.columns(2)
    left.altair_chart(charts.accuracies(report.table().reset_index(), "method"))
    both = {"Before": run.held_out("before"), "Shipped": run.held_out(SHIPPED)}
    right.altair_chart(
        charts.distances(
            pd.concat(slices.within_distance(p).assign(pins=n) for n, p in both.items())
        )
    )


def _show_slices(run: Run) -> None:
    with st.container(horizontal=True):
        by = st.selectbox("Slice by", slices.dimensions(run.labels).columns, width=220)
        method = st.selectbox("Pins", list(run.record.report.methods)[::-1], width=220)
    table = analysis.slices(run, by, method)
    left, right = st.columns([3, 2])
    headings: dict[str, Any] = {
        name: NumberColumn(name.capitalize(), format="percent") for name in table.columns[2:]
    }
    left.dataframe(
        table.round(3), hide_index=True, column_config=headings | {"slice": by, "venues": "Venues"}
    )
    right.altair_chart(charts.accuracies(table, "slice"))


def _show_comparison(run: Run, runs: dict[str, Run]) -> None:
    sides = []
    with st.container(horizontal=True):
        for side, method in (("First", "median"), ("Second", SHIPPED)):
            chosen_run = runs[
                st.selectbox(f"{side} run", runs, list(runs).index(run.id), width=120)
            ]
            methods = list(chosen_run.record.report.methods)
            sides.append(
                (
                    chosen_run,
                    st.selectbox(f"{side} pins", methods, methods.index(method), width=200),
                )
            )
    paired = analysis.compare(*sides)
    st.write(text.escape(paired))
    for column, title, venue_ids in zip(
        st.columns(2), ("Gained", "Lost"), (paired.gained, paired.lost), strict=True
    ):
        column.caption(title)
        column.dataframe(
            sides[1][0].labels.loc[venue_ids, ["name", "category", "checkins"]], height=250
        )


def _show_gate(run: Run) -> None:
    left, right = st.columns(2)
    left.altair_chart(
        charts.trade_off(pd.DataFrame(run.record.trade_off), run.record.choices.threshold)
    )
    left.caption(
        "What each threshold does on validation. This run's is ringed; set another under Train."
    )
    right.altair_chart(charts.calibration(slices.calibration(run.held_out(SHIPPED))))
    right.caption(
        "Held-out pins in bands of confidence. On the diagonal, confidence means what it says."
    )


def _show_learning_curve(run: Run) -> None:
    if doubling := run.record.last_doubling:
        helped = doubling.is_real and doubling.difference > 0
        answer = (
            "More labels would probably help."
            if helped
            else "There is no clear sign that more labels would help."
        )
        st.write(
            f"**{answer}** Going from {doubling.first} to {doubling.second} gave "
            f"{run.record.curve_method} {doubling.points()}."
        )
    st.altair_chart(charts.learning_curve(pd.DataFrame(run.record.learning_curve)), width=640)


def _show_model(run: Run) -> None:
    left, right = st.columns(2)
    categories = run.labels.category.value_counts().index
    category = left.selectbox(
        "Accurate pins in each cell", categories, None, placeholder="All categories"
    )
    left.altair_chart(charts.cells(analysis.cell_accuracy(run, category)))
    known = {name: shares for name, shares in reversed(run.record.importances.items()) if shares}
    if known:
        right.altair_chart(
            charts.importances(known[right.selectbox("What a method relies on", known)])
        )
