"""DuckDB behaves differently where it finds a Jupyter kernel around it."""

import subprocess
import sys

AS_A_KERNEL_WITHOUT_WIDGETS = """
import sys
from types import SimpleNamespace

shell = SimpleNamespace(config={"IPKernelApp": {}})
sys.modules.update(IPython=SimpleNamespace(get_ipython=lambda: shell), ipywidgets=None)

from workbench.files import duck

print(duck.execute_reporting(duck.cursor(), "SELECT 7", print))
"""


def test_queries_run_without_ipywidgets():
    command = [sys.executable, "-c", AS_A_KERNEL_WITHOUT_WIDGETS]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith("[(7,)]\n"), done.stderr
