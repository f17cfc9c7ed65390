"""Messages name an option in the words of the interface that shows them."""

import ast
import re
from pathlib import Path

import pytest

from workbench import WorkbenchError, files
from workbench.files.reading.wording import worded_as
from workbench.ui.import_controls import ControlWording


def test_the_same_fault_on_the_page_and_then_on_the_command_line(workspace, write):
    file = write("checkins.csv", "venue_id,lat,lon,time\na,60,24,01/02/2025 10:00")
    on_page = pytest.raises(WorkbenchError, match="the option “Date order” set to Day first")
    with on_page, worded_as(ControlWording()):
        workspace.import_files("checkins", file)
    with pytest.raises(WorkbenchError, match="--date-order dmy"):
        workspace.import_files("checkins", file)


def test_no_reader_spells_out_a_command_line_option():
    for file in Path(files.__file__).parent.glob("reading/*.py"):
        nodes = ast.walk(ast.parse(file.read_text()))
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
        assert file.name == "wording.py" or not re.search(r"--[a-z]", " ".join(texts)), file
