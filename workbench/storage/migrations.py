"""The steps that bring a workspace of an older format up to date.

`Store` runs the missing steps in one transaction when it opens the workspace. A step must not end
that transaction, so it cannot call `executescript` or `commit`. It may read the workspace's folder
but must not write there: a read-only workspace is migrated in a private copy of its database.
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path


def _to_format_2(db: sqlite3.Connection, root: Path) -> None:
    from workbench.storage.format_2 import migrate  # it needs the modules that import this one

    migrate(db, root)


MIGRATIONS: dict[int, Callable[[sqlite3.Connection, Path], None]] = {2: _to_format_2}
"""Each step, under the format version that it produces."""

FORMAT_VERSION = max(MIGRATIONS)
