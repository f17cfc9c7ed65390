"""The steps that bring a workspace of an older format up to date.

`Store` runs the missing steps in one transaction when it opens the workspace. A step must not end
that transaction, so it cannot call `executescript` or `commit`. It may read the workspace's folder
but must not write there: a read-only workspace is migrated in a private copy of its database.
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path

MIGRATIONS: dict[int, Callable[[sqlite3.Connection, Path], None]] = {}
"""Each step, under the format version that it produces."""

FORMAT_VERSION = max(MIGRATIONS, default=1)
