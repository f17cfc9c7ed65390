"""DuckDB and Streamlit behave differently where they find a Jupyter kernel around them."""

import subprocess
import sys

AS_A_KERNEL_WITHOUT_WIDGETS = """
import sys
from types import SimpleNamespace

shell = SimpleNamespace(config={"IPKernelApp": {}})
sys.modules.update(IPython=SimpleNamespace(get_ipython=lambda: shell), ipywidgets=None)

from workbench import plots
from workbench.files import duck

assert "streamlit" not in sys.modules, "It writes warnings into the notebook."
print(duck.execute_reporting(duck.cursor(), "SELECT 7", print))
"""


def test_a_kernel_needs_neither_ipywidgets_nor_streamlit():
    command = [sys.executable, "-c", AS_A_KERNEL_WITHOUT_WIDGETS]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith("[(7,)]\n"), done.stderr
