"""Every pin method, with intervals, on any data set: five folds, held out by block."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.simulated import KINDS
from workbench import Workspace
from workbench.cli.terminal import print_report
from workbench.demo.city import helsinki
from workbench.demo.setup import import_simulated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders",
        type=Path,
        nargs="*",
        help=f"each with files named {', '.join(KINDS)}; by default, four draws of the simulator",
    )
    for folder in parser.parse_args().folders or [None]:
        with TemporaryDirectory() as scratch:
            workspace = Workspace(scratch)
            for copy in range(4) if folder is None else ():
                import_simulated(workspace, helsinki().copy(copy), seed=100 + copy)
            for kind in KINDS if folder else ():
                workspace.import_files(kind, *sorted(folder.glob(f"{kind}.*")))
            print(f"\n{folder.name if folder else 'Four draws of Helsinki'}")
            print_report(workspace.train(folds=5))


if __name__ == "__main__":
    main()
