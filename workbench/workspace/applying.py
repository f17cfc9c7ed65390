"""The steps of `Workspace` that place, audit and review pins."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write
from workbench.people import Role
from workbench.pin_points import with_points
from workbench.settings import SHIPPED
from workbench.workers import Progress, no_progress
from workbench.workspace.folder import PathLike, RunId
from workbench.workspace.training import TrainSteps

if TYPE_CHECKING:
    import pandas as pd

    from workbench.files.chunks import Chunks
    from workbench.pin_model import PinModel
    from workbench.review.exporting import Only
    from workbench.review.moves import Moves
    from workbench.review.session import ReviewSession
    from workbench.review.shipping import Shipping
    from workbench.runs.model_in_use import ModelInUse


class ApplySteps(TrainSteps):
    def apply(
        self,
        *,
        method: str = SHIPPED,
        run: RunId = None,
        only: Only | None = None,
        geometry: bool = True,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Give every venue the pin that a release would ship now.

        Parameters
        ----------
        method
            Give this method's own pins instead, which no gate, label or decision has touched.
        run
            By default, the run in use. Without any run, the built-in model places the pins.
        only
            Keep just the pins that are `changed` from the live pins, or just the `accepted` ones.
        geometry
            With False, give a plain DataFrame without the points.
        scheduler
            The address of a Dask scheduler to work on.

        Returns
        -------
        A GeoDataFrame with a row per venue: `venue_id`, the
        [columns of an export](reviewing.md#exports), and the pin as a `geometry`.

        Examples
        --------
        >>> pins = workspace.apply()
        >>> list(pins)[:7]
        ['venue_id', 'lat', 'lon', 'before_lat', 'before_lon', 'moved_m', 'reason']
        """
        import pandas as pd

        with self._pins(method, run, only, scheduler, progress) as chunks:
            return given_out(pd.concat(chunks), geometry)

    def export_pins(
        self,
        file: PathLike,
        *,
        method: str = SHIPPED,
        run: RunId = None,
        only: Only | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> int:
        """Write the pins of `apply` to a file without holding them all in memory, and count them.

        Examples
        --------
        >>> workspace.export_pins("pins.parquet")
        32
        """
        from workbench.files import writing

        writing.check_output(Path(file))
        with self._pins(method, run, only, scheduler, progress) as chunks:
            return writing.write_chunks(chunks, Path(file))

    def audit(
        self,
        *,
        geometry: bool = True,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """List the live pins by their chance of being wrong. It needs no labels and no run.

        Returns
        -------
        A row per venue, the most doubtful first: `venue_id`, `chance_wrong`, `problem`, the live
        pin's `lat` and `lon`, `suggested_lat`, `suggested_lon`, `name`, `category` and `run`.
        Unless `geometry` is False, it is a GeoDataFrame of the live pins.

        Examples
        --------
        >>> workspace.audit().problem[0]
        'has no pin'
        """
        import pandas as pd

        with self._audit(scheduler, progress) as chunks:
            return given_out(pd.concat(chunks), geometry)

    def summarise_audit(
        self,
        output: PathLike | None = None,
        *,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> str:
        """Sum the `audit` up in a few sentences, without holding it all in memory.

        Parameters
        ----------
        output
            A file for the audit's rows.
        """
        from workbench.files import writing
        from workbench.review import auditing

        if output:
            writing.check_output(Path(output))
        with self._audit(scheduler, progress) as chunks:
            if output:
                writing.write_chunks(chunks, Path(output))
            return auditing.summarise(chunks)

    def export_audit(self, file: PathLike) -> None:
        """Write the `audit` as one self-contained HTML page."""
        from workbench.review import html_report
        from workbench.storage import basemap

        layers = basemap.BaseMap.of(self.store)
        page = html_report.render_audit(self.audit(geometry=False), self.notes_on_pins(), layers)
        with atomic_write(Path(file)) as draft:
            draft.write_text(page, encoding="utf-8")

    def model_in_use(self) -> str:
        """Say what places the pins: "run 3", "the imported model" or "the built-in model"."""
        return self._model().title

    def notes_on_pins(self, run: RunId = None) -> list[str]:
        """List what to know about the pins that `apply` and `audit` give."""
        model = self._model(run)
        notes = self.report(model.name).notes if model.run else self.data_caveats()
        return [*notes, *model.caveats()]

    def pin_model(self, run: RunId = None) -> PinModel:
        """Give the ranker of a run, or of the model in use, as a model that needs no workspace.

        Examples
        --------
        >>> workspace.pin_model().labels
        30
        """
        from workbench.pin_model import PinModel

        self.person.require(Role.ENGINEER)
        return PinModel(self._model(run).ranker(self.store).model)

    def export_model(self, file: PathLike, run: RunId = None) -> None:
        """Write the ranker of a run, or of the model in use, as a `PinModel` file.

        Examples
        --------
        >>> workspace.export_model("model.json")
        """
        self.pin_model(run).save(file)

    def import_model(self, file: PathLike) -> None:
        """Use a `PinModel` file for `apply` and `audit`, until a run is trained or promoted."""
        from workbench.pin_model import PinModel

        self.person.require(Role.ENGINEER)
        model = PinModel.load(file)
        self.store.create()
        model.put_in_use(self.store)

    def review(self) -> ReviewSession:
        """Start deciding the pins of the model in use.

        Examples
        --------
        >>> review = workspace.review()
        >>> review.reject("v30", "That is the car park")
        >>> review.undo()
        ['v30']
        """
        from workbench.review.session import ReviewSession

        return ReviewSession(self, cache(lambda: self._shipping(self._model())))

    def duplicates(self) -> pd.DataFrame:
        """List the pairs of venues with like names on the same spot that nobody has decided yet.

        Returns
        -------
        A table with `venue_id`, `name`, `other_venue_id`, `other_name` and `apart_m`.
        """
        from workbench.review import duplicates

        self.person.require(Role.REVIEWER)
        settled, _ = self._shipping(self._model()).current()
        return duplicates.likely_duplicates(self.store, settled)

    def moves(self) -> Moves:
        # It has no docstring, because it is for `workbench.plots` and not for the reference.
        from workbench.review.moves import Moves

        self.person.require(Role.REVIEWER)
        model = self._model()
        return Moves(self.store, model, self._shipping(model))

    def _model(self, run: RunId = None) -> ModelInUse:
        from workbench.runs.model_in_use import ModelInUse

        if run is None:
            return ModelInUse.of(self.store, self.settings.for_training())
        return ModelInUse.of_run(self.run(run))

    @contextmanager
    def _pins(
        self, method: str, run: RunId, only: Only | None, scheduler: str | None, progress: Progress
    ) -> Iterator[Chunks]:
        from workbench.review import exporting
        from workbench.runs import applying

        self.person.require(Role.REVIEWER)
        if only and method != SHIPPED:
            raise WorkbenchError(f"Only the shipped pins can be narrowed to the {only} ones.")
        with self.store.exclusive("apply") as scratch:
            model = self._model(run)
            if method == SHIPPED:
                shipping = self._shipping(model, scheduler, progress)
                yield exporting.export_shipped(self.store, shipping, only, scratch)
            else:
                folder = applying.apply_model(self.store, model, method, scheduler, progress)
                yield exporting.export_method(self.store, model, method, folder, scratch)

    @contextmanager
    def _audit(self, scheduler: str | None, progress: Progress) -> Iterator[Chunks]:
        from workbench.review import auditing
        from workbench.runs import applying

        self.person.require(Role.REVIEWER)
        with self.store.exclusive("apply") as scratch:
            model = self._model()
            folder = applying.apply_model(self.store, model, applying.AUDIT, scheduler, progress)
            yield auditing.audit_chunks(self.store, model, folder, scratch)

    def _shipping(
        self, model: ModelInUse, scheduler: str | None = None, progress: Progress = no_progress
    ) -> Shipping:
        from workbench.pins.holding import HoldRule
        from workbench.review.shipping import Shipping
        from workbench.runs import applying

        folder = applying.apply_model(self.store, model, SHIPPED, scheduler, progress)
        return Shipping(self.store, model, folder, HoldRule.of(self.settings))


def given_out(pins: pd.DataFrame, geometry: bool) -> pd.DataFrame:
    """A table that is indexed by venue id, in the form that callers get."""
    return with_points(pins.reset_index()) if geometry else pins.reset_index()
