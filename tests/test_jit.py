"""What the decorators rely on in Numba. Run these before raising its upper bound."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba import njit
from numba.core.errors import NumbaError

from workbench import jit

KERNEL = """
from steps import factor
from workbench.jit import kernel

@kernel
def scale(x):
    return factor() * x

print(scale(1), sum(scale.stats.cache_hits.values()))
"""


def test_a_step_is_compiled_without_numbas_runtime():
    def allocate():
        return np.zeros(3).sum()

    with_runtime, as_step = jit.approximate(allocate), jit.step(allocate)
    assert njit(lambda: with_runtime())() == 0
    with pytest.raises(NumbaError, match="NRT"):
        njit(lambda: as_step())()


def test_a_kernel_is_cached_until_a_step_beside_it_changes(write, tmp_path, pytestconfig):
    script = write("scaling.py", KERNEL)
    paths = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(pytestconfig.rootpath)}

    def result_and_cache_hits(factor):
        write("steps.py", f"from workbench.jit import step\nfactor = step(lambda: {factor})")
        command = [sys.executable, "-B", script]
        return subprocess.check_output(command, env=os.environ | paths, text=True).split()

    assert [result_and_cache_hits(n) for n in (2, 2, 3)] == [["2", "0"], ["2", "1"], ["3", "0"]]
