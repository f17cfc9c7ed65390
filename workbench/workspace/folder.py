"""What every step of `Workspace` starts from: a folder, and the person who uses it."""

import os
from pathlib import Path

from workbench.people import Person, local_user
from workbench.settings import Settings, read_settings
from workbench.storage.store import Store

PathLike = str | os.PathLike[str]
RunId = str | int | None


class WorkspaceFolder:
    def __init__(self, path: PathLike, *, person: Person | None = None) -> None:
        self.store = Store(Path(path).expanduser().absolute())
        self.person = person or local_user()

    @property
    def path(self) -> Path:
        """The workspace's folder."""
        return self.store.root

    @property
    def settings(self) -> Settings:
        """What the workspace's settings.toml says now, with defaults for the rest."""
        return read_settings(self.path / "settings.toml")
