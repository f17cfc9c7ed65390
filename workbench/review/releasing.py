"""Making a release: seeing what it would change, freezing it, and going back on a pin."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.evaluation.explanations import metres
from workbench.files.atomic import atomic_write
from workbench.files.chunks import Chunks, in_order
from workbench.files.writing import check_output, write_chunks
from workbench.review.exporting import remember, unsorted_export
from workbench.review.shipping import Shipping, WorkspaceState
from workbench.runs.model_in_use import ModelInUse
from workbench.settings import SHIPPED
from workbench.storage import releases, venue_pins
from workbench.storage.releases import Release
from workbench.storage.store import Store, now
from workbench.storage.venue_pins import is_changed


@dataclass(frozen=True)
class ReleasePreview:
    """What a release would change if it were made now. `str` gives it in sentences."""

    run: str
    """The run's number, `built-in` or `imported`."""
    model: str
    """The same, in words."""
    venues: int
    changed: int
    """How many pins differ from the live pins. The next three are among them."""
    decided: int
    first_pins: int
    removed_pins: int
    median_move_m: float | None
    longest_move_m: float | None
    held: int
    """How many moves wait for a reviewer, and would not ship."""
    state: WorkspaceState

    def __str__(self) -> str:
        sentences = [f"{self.changed:,} of {self.venues:,} pins change, with {self.model}."]
        if self.median_move_m and self.longest_move_m:
            sentences.append(
                f"The median move is {metres(self.median_move_m)}, and the longest "
                f"{metres(self.longest_move_m)}."
            )
        counts = {
            "First pins": self.first_pins,
            "Pins removed": self.removed_pins,
        }
        sentences += [f"{what}: {count:,}." for what, count in counts.items() if count]
        sentences.append(f"Changes that a reviewer decided: {self.decided:,}.")
        sentences.append(f"Moves held for review, which do not ship: {self.held:,}.")
        return " ".join(sentences)


@dataclass(frozen=True)
class ReleaseFiles:
    """Where a release and its delta are written. Either may be left out."""

    whole: Path | None
    delta: Path | None

    @classmethod
    def checked(cls, whole: str | PathLike[str] | None, delta: str | PathLike[str] | None) -> Self:
        """Refuse names that cannot be written, before the work that would fill them."""
        files = [Path(file) if file else None for file in (whole, delta)]
        for file in filter(None, files):
            check_output(file)
        if whole and delta and Path(whole).resolve() == Path(delta).resolve():
            raise WorkbenchError(f"The release and its delta cannot both be written to {whole}.")
        return cls(*files)

    def write(self, pins: Chunks, before_renaming: Callable[[], None] = lambda: None) -> None:
        """Write both files under other names first, so that a failure leaves neither."""
        changed = (chunk[is_changed(chunk)] for chunk in pins)
        with ExitStack() as drafts:
            for file, chunks in ((self.whole, pins), (self.delta, changed)):
                if file:
                    write_chunks(chunks, drafts.enter_context(atomic_write(file)))
            before_renaming()


def preview(store: Store, shipping: Shipping) -> ReleasePreview:
    return _summarise(*unsorted_export(store, shipping), shipping.model)


def release(
    store: Store,
    shipping: Shipping,
    author: str,
    note: str,
    files: ReleaseFiles,
    as_previewed: ReleasePreview | None,
) -> Release:
    """Freeze what ships. If a file cannot be written, there is no release."""
    with store.exclusive("release") as scratch:
        unsorted, state = unsorted_export(store, shipping)
        number = state.last_release + 1
        numbered = (chunk.fillna({"release": number}) for chunk in unsorted)
        pins = in_order(numbered, scratch)
        summary = _summarise(pins, state, shipping.model)
        if as_previewed and as_previewed != summary:
            raise WorkbenchError(
                "What ships has changed since you looked, so nothing was released. Look again."
            )
        frozen = Release(
            number=number,
            run=summary.run,
            author=author,
            at=now(),
            note=note,
            last_import=state.last_import,
            venues=summary.venues,
            changed=summary.changed,
            held=summary.held,
        )
        remember(store, shipping.model, SHIPPED, (c[c.proposed_lat.notna()] for c in pins))
        files.write(pins, before_renaming=lambda: releases.add(store, frozen, pins))
    return frozen


def release_table(store: Store) -> pd.DataFrame:
    """A row per release, the newest first."""
    columns = ["number", "at", "author", "run", "venues", "changed", "held", "note"]
    table = pd.DataFrame(map(asdict, reversed(releases.all_releases(store))), columns=columns)
    return table.set_index("number").rename_axis("release")


def released_pin(store: Store, number: int, venue_id: str) -> pd.DataFrame:
    """One venue's `lat` and `lon` in a release."""
    releases.find(store, number)
    pin = releases.read(store, number, ["lat", "lon"], [venue_id]).dropna()
    if pin.empty:
        raise WorkbenchError(f"Release {number} has no pin for venue {venue_id!r}.")
    return pin


def pin_before_live(store: Store, venue_id: str) -> tuple[float, float]:
    """The latitude and longitude that a venue had before its live pin; NaN if it had none."""
    pins = venue_pins.history(store, venue_id)[["lat", "lon"]].shift()
    return (pins.lat.iloc[-1], pins.lon.iloc[-1]) if len(pins) else (float("nan"),) * 2


def _summarise(pins: Chunks, state: WorkspaceState, model: ModelInUse) -> ReleasePreview:
    counts: Counter[str] = Counter()
    moves = pd.Series(dtype=float)  # how many there are of each length, to a centimetre
    for chunk in pins:
        changed = chunk.loc[is_changed(chunk), ["lat", "before_lat", "moved_m", "decision"]]
        counts.update(
            venues=len(chunk),
            changed=len(changed),
            decided=int(changed.decision.count()),
            first_pins=int(changed.before_lat.isna().sum()),
            removed_pins=int(changed.lat.isna().sum()),
            held=int(chunk.held_because.count()),
        )
        moves = moves.add(changed.moved_m.value_counts(), fill_value=0)
    return ReleasePreview(
        run=model.name,
        model=model.title,
        median_move_m=_median(moves.sort_index()) if len(moves) else None,
        longest_move_m=float(moves.index.max()) if len(moves) else None,
        state=state,
        **counts,
    )


def _median(counts: pd.Series) -> float:
    """The median of values that are given in order, each with how often it occurs.

    >>> _median(pd.Series({1.0: 2, 4.0: 1, 9.0: 1}))
    2.5
    """
    middle = (counts.sum() - 1) // 2, counts.sum() // 2
    return float(counts.index[counts.cumsum().searchsorted(middle, side="right")].to_numpy().mean())
