"""The command line. Results go to standard output; progress and messages to standard error.

Commands import what they need when they run, so that `--help` answers at once.
"""

import atexit
import gc
import logging
import sys

from workbench.cli import data, exports, labeling, places, releases, runs, serving  # noqa: F401 - they add commands
from workbench.cli.root import app
from workbench.errors import WorkbenchError


def main() -> None:
    # Libraries make many lasting objects, which the collector would search again and again.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    try:
        app()
    except WorkbenchError as error:
        sys.exit(f"Error: {error}")
