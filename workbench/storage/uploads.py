"""Copies of uploaded files on disk, which last only as long as they are being read.

They are inside the workspace, so that forgetting a user finds what a killed server left behind.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.files.atomic import explaining_disk_errors
from workbench.storage.store import Store


@contextmanager
def temporary_copy(store: Store, name: str, content: memoryview) -> Iterator[Path]:
    """Lend an upload as a file of its name, in a folder that may be used for scratch files."""
    store.require_writable()
    with explaining_disk_errors(store.root):
        _folder(store).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=_folder(store), ignore_cleanup_errors=True) as folder:
            path = Path(folder, Path(name).name)
            path.write_bytes(content)
            yield path


def remove_all(store: Store) -> None:
    """Delete every copy. One that is in use is made again when its owner tries again."""
    shutil.rmtree(_folder(store), ignore_errors=True)


def _folder(store: Store) -> Path:
    return store.root / "scratch" / "uploads"
