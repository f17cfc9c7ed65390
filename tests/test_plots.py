"""The example notebook works, and every chart and map can be drawn."""

import ast
import json
import tempfile
from pathlib import Path

import pytest

from workbench import WorkbenchError, plots

NOTEBOOK = Path(__file__).parents[1] / "examples/from-dataframes-to-pins.ipynb"


def test_the_example_notebook(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    names, shown = {}, []
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            assert (cell["outputs"], cell["execution_count"]) == ([], None)
            *statements, last = ast.parse("".join(cell["source"])).body
            exec(ast.unparse(statements), names)
            value = eval(ast.unparse(last), names)
            shown.append(value.to_html() if hasattr(value, "to_html") else value._repr_html_())
    assert sum(html.startswith("<iframe") for html in shown) == 2

    methods = names["report"].methods
    assert methods["shipped"].accuracy > methods["before"].accuracy
    pins, predicted = names["pins"], names["predicted"]
    unlabelled = ~pins.venue_id.isin(names["tables"]["labels"].venue_id)
    columns = ["venue_id", "lat", "lon", "confidence", "reason"]
    assert unlabelled.sum() == 60
    assert predicted.loc[unlabelled, columns].equals(pins.loc[unlabelled, columns])


def test_every_chart_has_data(trained):
    by_run = ["distance", "calibration", "trade_off", "learning_curve", "importance", "grid"]
    charts = [getattr(plots, f"{name}_chart")(trained) for name in by_run]
    for chart in [*charts, plots.accuracy_chart(trained), plots.slices_chart(trained, "category")]:
        assert all(chart.to_dict(validate=False)["datasets"].values())
    with pytest.raises(WorkbenchError, match="Use one of: forest"):
        plots.importance_chart(trained, method="median")
    with pytest.raises(WorkbenchError, match="needs the workspace"):
        plots.calibration_chart(trained.report())
