"""The steps of `Workspace` that make releases, and go back on them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.people import Role
from workbench.workers import Progress, no_progress
from workbench.workspace.applying import ApplySteps, given_out
from workbench.workspace.folder import PathLike

if TYPE_CHECKING:
    import pandas as pd

    from workbench.review.releasing import ReleasePreview
    from workbench.storage.releases import Release


class ReleaseSteps(ApplySteps):
    def preview_release(
        self, *, scheduler: str | None = None, progress: Progress = no_progress
    ) -> ReleasePreview:
        """Say what a release would change, without making one."""
        from workbench.review import releasing

        self.person.require(Role.REVIEWER)
        with self.store.exclusive("apply"):
            return releasing.preview(self.store, self._shipping(self._model(), scheduler, progress))

    def release(
        self,
        output: PathLike | None = None,
        *,
        delta: PathLike | None = None,
        note: str = "",
        as_previewed: ReleasePreview | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> Release:
        """Freeze the pins that ship as a numbered release, and make them the live pins.

        Parameters
        ----------
        output
            A file for every venue's pin, in the columns of `apply`.
        delta
            A file for just the pins that differ from the live pins.
        as_previewed
            Refuse if what ships is no longer what this preview showed.

        Examples
        --------
        >>> workspace.release("release.csv", delta="delta.csv", note="January").number
        1
        """
        from workbench.review import releasing

        self.person.require(Role.REVIEWER)
        files = releasing.ReleaseFiles.checked(output, delta)
        with self.store.exclusive("apply"):
            ships = self._shipping(self._model(), scheduler, progress)
            return releasing.release(self.store, ships, self.person.name, note, files, as_previewed)

    def releases(self) -> pd.DataFrame:
        """List the releases, the newest first.

        Returns
        -------
        A table indexed by `release`, with `at`, `author`, `run`, `note`, and how many `venues` it
        has, how many pins `changed` and how many moves were `held`.
        """
        from workbench.review import releasing

        return releasing.release_table(self.store)

    def released_pins(
        self, release: int, *, only_delta: bool = False, geometry: bool = True
    ) -> pd.DataFrame:
        """Give a release's pins, or just its delta, in the form that `apply` gives."""
        from workbench.storage import releases, venue_pins

        self.person.require(Role.REVIEWER)
        pins = releases.read(self.store, releases.find(self.store, int(release)).number)
        return given_out(pins[venue_pins.is_changed(pins)] if only_delta else pins, geometry)

    def export_release(
        self, release: int, file: PathLike, *, delta: PathLike | None = None
    ) -> None:
        """Write a release again, and its delta too if a file is named for it."""
        from workbench.review import releasing
        from workbench.storage import releases

        self.person.require(Role.REVIEWER)
        files = releasing.ReleaseFiles.checked(file, delta)
        files.write(releases.in_chunks(self.store, releases.find(self.store, int(release)).number))

    def history(self, venue_id: str) -> pd.DataFrame:
        """List each pin that a venue has had, oldest first.

        Returns
        -------
        A table with `at`, the import or release that was its `source`, the `release`'s number,
        `lat`, `lon`, `origin`, `reason`, `author` and `comment`.

        Examples
        --------
        >>> workspace.history("v00").source.tolist()
        ['release 1']
        """
        from workbench.storage import venue_pins, venues

        self.person.require(Role.REVIEWER)
        history = venue_pins.history(self.store, venue_id)
        if history.empty and venues.file_pins(self.store, [venue_id]).empty:
            raise WorkbenchError(f"There is no venue {venue_id!r}.")
        return history

    def revert(self, venue_id: str, to: int, *, comment: str = "") -> None:
        """Have the next release ship the pin that a venue had in the release numbered `to`.

        Examples
        --------
        >>> workspace.revert("v00", to=1)
        """
        self.review().revert(venue_id, int(to), comment)
