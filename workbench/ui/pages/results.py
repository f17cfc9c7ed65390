"""Results: how good a run's pins and other providers' are, and how far to trust the figures."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from workbench.evaluation import slices
from workbench.evaluation.report import Report
from workbench.labeling.revisions import labels_without_block
from workbench.pins.methods.ranker import Ranker
from workbench.runs import analysis
from workbench.runs.learning_curve import learning_curve
from workbench.runs.run import Run, list_runs
from workbench.settings import SHIPPED
from workbench.storage.provider_pins import ProviderPins
from workbench.ui import charts, text
from workbench.ui.downloads import download_file
from workbench.ui.figures import show_conclusion, what_is_in_use
from workbench.workspace import Workspace


def show(workspace: Workspace) -> None:
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title("Results")
    runs = {run.id: run for run in reversed(list_runs(workspace.store))}
    if not runs:
        _show_without_runs(workspace)
        return
    with heading:
        st.write(what_is_in_use(workspace))
        run = runs[_ask_for_run(workspace)]

        def write_page(path: Path) -> None:
            workspace.export_report(path, run.id)

        download_file("Report", f"run-{run.id}.html", write_page)
    show_conclusion(workspace, run.id)

    sections = {
        "Methods": partial(_show_methods, run),
        "Slices": partial(_show_slices, run),
        "Compare": partial(_show_comparison, run, runs),
        "Providers": partial(_show_providers, workspace),
        "Confidence": partial(_show_confidence, run),
        "More labels?": partial(_show_more_labels, run),
        "Grid and features": partial(_show_model, run),
    }
    chosen = st.segmented_control(
        "Section",
        list(sections),
        default="Methods",
        required=True,
        key="section",
        bind="query-params",
        label_visibility="collapsed",
    )
    with text.showing_errors():
        sections[chosen]()


def _show_without_runs(workspace: Workspace) -> None:
    how = "start a run" if workspace.holdings()["labels"] else "label some venues and start a run"
    st.write(
        f"Nothing has been trained yet. {what_is_in_use(workspace)} To learn how good its pins "
        f"are, {how} on the Train page."
    )
    st.subheader("Providers")
    with text.showing_errors():
        _show_providers(workspace)


def _ask_for_run(workspace: Workspace) -> str:
    """It opens on the run in use or, if none is, on the latest."""
    in_use = workspace.runs().in_use
    run_id: str = st.selectbox(
        "Run",
        list(in_use.index),
        int(in_use.argmax()),
        "Run {}".format,
        key="run",
        bind="query-params",
        label_visibility="collapsed",
        width=130,
    )
    return run_id


def _methods_of(run: Run) -> list[str]:
    """Without check-ins, most methods have nothing to work on, and repeat the before pins."""
    methods = list(run.record.report.methods)
    if run.labels.checkins.any():
        return methods
    before = run.record.report.methods["before"]
    return [
        name
        for name in methods
        if name in ("before", Ranker.name, SHIPPED) or run.record.report.methods[name] != before
    ]


def _show_figures(report: Report, names: list[str], title: str) -> None:
    table = report.formatted_table().loc[names]
    st.table(table.rename(index=text.escape).rename_axis(title), border="horizontal")


def _show_methods(run: Run) -> None:
    report, methods = run.record.report, _methods_of(run)
    _show_figures(report, methods, "Method")
    if not run.labels.checkins.any():
        st.caption("No labelled venue has check-ins, so the methods that need them are left out.")
    text.caption(" ".join(report.findings()))
    left, right = st.columns(2)
    left.altair_chart(charts.accuracies(report.table().loc[methods].reset_index(), "method"))
    both = {"Before": run.held_out("before"), "Shipped": run.held_out(SHIPPED)}
    right.altair_chart(
        charts.distances(
            pd.concat(slices.within_distance(p).assign(pins=n) for n, p in both.items())
        )
    )


def _show_slices(run: Run) -> None:
    with st.container(horizontal=True):
        by = st.selectbox("Slice by", slices.dimensions(run.labels).columns, width=220)
        method = st.selectbox("Pins", _methods_of(run)[::-1], width=220)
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
        for side, usual in (("First", "median"), ("Second", SHIPPED)):
            run_id = st.selectbox(f"{side} run", runs, list(runs).index(run.id), width=120)
            methods = _methods_of(runs[run_id])
            first = methods.index(usual if usual in methods else "before")
            sides.append((runs[run_id], st.selectbox(f"{side} pins", methods, first, width=200)))
    paired = analysis.compare(*sides)
    st.write(text.escape(paired.model_copy(update={"notes": []})))
    text.notes(paired.notes)
    titles = "Gained: only the second is accurate", "Lost: only the first is accurate"
    for column, title, venue_ids in zip(
        st.columns(2), titles, (paired.gained, paired.lost), strict=True
    ):
        column.caption(title)
        column.dataframe(
            sides[1][0].labels.loc[venue_ids, ["name", "category", "checkins"]],
            column_config={"_index": "Id", "name": "Venue", "category": "Category"}
            | {"checkins": "Check-ins"},
            height=250,
            placeholder="",
        )


def _show_providers(workspace: Workspace) -> None:
    if not ProviderPins.of(workspace.store).files:
        st.write("To compare other providers' pins with yours, import them on the Data page.")
        return
    if not (workspace.holdings()["labels"] or len(labels_without_block(workspace.store))):
        st.write("Providers are compared on labelled venues. Label some, or import labels.")
        return
    with st.spinner("Scoring the providers"):
        report = workspace.evaluate()
    for name, figures in report.methods.items():
        whose = "Your pins (before)" if name == "before" else text.escape(name)
        st.markdown(
            f"**{whose}: {figures.accuracy:.0%} accurate**, with a pin for "
            f"{report.coverage[name]:.0%} of the labelled venues."
        )
    if report.methods:
        _show_figures(report, list(report.methods), "Pins")
    st.caption("Each is judged on the venues that it covers, and a pair on those that both cover.")
    st.markdown("\n".join(f"- {text.escape(finding)}" for finding in report.findings()))
    text.notes(report.notes)


def _show_confidence(run: Run) -> None:
    shipped, choices = run.held_out(SHIPPED), run.record.choices
    rated = shipped[shipped.confidence.notna()]
    if len(rated):
        st.write(
            f"**The pins' mean confidence is {rated.confidence.mean():.0%}, and "
            f"{rated.accurate.mean():.0%} of them are accurate.** The closer the two are, the more "
            "a confidence can be taken at its word."
        )
    if choices.gates[choices.default] is None:
        st.write(
            f"The {text.escape(choices.default)} rates its own pins, and moves one only where the "
            "move is worth its risk. A threshold, set on the Train page, makes it more cautious."
        )
    else:
        st.write(
            f"A second model, the gate, rates the pins of {text.escape(choices.default)}. A pin "
            "moves only if better is likelier than worse by more than the threshold."
        )
    left, right = st.columns(2)
    if len(rated):
        left.altair_chart(charts.calibration(slices.calibration(rated)))
        left.caption("Held-out pins in bands of confidence. On the diagonal, the two agree.")
    right.altair_chart(charts.trade_off(pd.DataFrame(run.record.trade_off), choices.threshold))
    right.caption("What each threshold does to the validation pins. This run's is ringed.")


def _show_more_labels(run: Run) -> None:
    better_pins, surer_figures = st.columns(2, gap="large")
    with better_pins:
        _show_learning_curve(run)
    with surer_figures:
        _show_labels_needed(run)


def _show_learning_curve(run: Run) -> None:
    st.subheader("For better pins")
    with st.spinner("Training again on fewer labels"):
        curve = learning_curve(run)
    if not (doubling := curve.last_doubling):
        st.write("There are too few labels to tell what more would add.")
        return
    if doubling.is_real and doubling.difference > 0:
        answer = "More labels would probably help."
    else:
        answer = "There is no clear sign that more labels would help."
    st.write(
        f"**{answer}** Going from {doubling.first} to {doubling.second} gave "
        f"{text.escape(curve.method)} {doubling.points()}."
    )
    st.altair_chart(charts.learning_curve(curve.table()))


def _show_labels_needed(run: Run) -> None:
    st.subheader("For a surer figure")
    report, answer = run.record.report, st.container()
    low, high = report.methods[SHIPPED].intervals["accuracy"]
    width = st.number_input("Width that you want, in points", 0.5, 100.0, 5.0, 0.5, "%g", width=260)
    needed = report.labels_needed(width / 100)
    if not run.record.settings.folds:  # only the labels of the test split are evaluated
        needed = math.ceil(needed * len(run.labels) / (run.labels.split == "test").sum())
    verdict = (
        f"Label about {needed:,} more, picked at random, for a width of {width:g} points."
        if needed
        else f"There are enough labels for a width of {width:g} points."
    )
    answer.write(
        f"**{verdict}** The 95% interval of the accuracy now runs from {low:.1%} to {high:.1%}, "
        f"so it is {100 * (high - low):.1f} points wide."
    )


def _show_model(run: Run) -> None:
    left, right = st.columns(2)
    importances = analysis.importances(run)
    if known := [name for name in reversed(_methods_of(run)) if importances.get(name)]:
        method = left.selectbox("What a method relies on", known)
        left.altair_chart(charts.importances(importances[method]))
    if not run.labels.checkins.any():
        right.write("There is no grid to show: it clusters check-ins, and these venues have none.")
        return
    categories = run.labels.category.value_counts().index
    category = right.selectbox(
        "Accurate pins in each cell of DBSCAN's grid",
        categories,
        None,
        placeholder="All categories",
    )
    right.altair_chart(charts.cells(analysis.cell_accuracy(run, category)))
