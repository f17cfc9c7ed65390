"""How complete a workspace's data is, and which positions may stand for it on a map."""

from dataclasses import dataclass

import pandas as pd

from workbench.storage import imports
from workbench.storage.provider_pins import ProviderPins
from workbench.storage.store import Store

_CELL_DEGREES = 0.01
_FEWEST_VENUES_IN_CELL = 3


@dataclass(frozen=True)
class Finding:
    subject: str
    words: str
    is_gap: bool = False


def findings(store: Store, sample: pd.DataFrame, labels: int) -> list[Finding]:
    """A finding for each kind of data. Shares are of `sample`, a random sample of the venues."""
    rows, providers = imports.row_counts(store), ProviderPins.of(store).providers()
    pinned, visited = sample.lat.notna(), sample.checkins > 0
    with_address = _share(sample.address.notna())
    kinds = [
        (
            "Pins",
            pinned.any(),
            f"{_share(pinned)} of the venues came with one.",
            "None. With a file of venues and their pins, the audit can check them.",
        ),
        (
            "Check-ins",
            rows["checkins"],
            f"{rows['checkins']:,}, at {_share(visited)} of the venues.",
            "None. They show where people really go.",
        ),
        (
            "Streets",
            rows["streets"],
            f"{rows['streets']:,}.",
            "None. They tell one side of a street from the other.",
        ),
        (
            "Buildings",
            rows["buildings"],
            f"{rows['buildings']:,}.",
            "None. They keep pins indoors.",
        ),
        (
            "Addresses",
            rows["addresses"],
            f"{rows['addresses']:,}, and {with_address} of the venues have one to look up.",
            "None. They say which building a venue's address is.",
        ),
        (
            "Other providers",
            providers,
            f"{', '.join(providers)}.",
            "None. Their pins are a second opinion.",
        ),
        ("Labels", labels, f"{labels:,}.", "None, so nothing has measured how good the pins are."),
    ]
    found = [
        Finding(subject, present if has_any else absent, is_gap=not has_any)
        for subject, has_any, present, absent in kinds
    ]
    log = imports.whole_log(store)
    if rejected := log.rejected[log.taken_back_at.isna()].sum():
        found.append(Finding("Rows left out", f"{rejected:,} could not be imported.", is_gap=True))
    return found


def rough_areas(sample: pd.DataFrame) -> pd.DataFrame:
    """The `lat` and `lon` of each square of about a kilometre with several venues that lack a pin.

    Such a venue is known only from its check-ins, which may be one person's, made at home.
    """
    centres = sample.loc[sample.lat.isna(), ["centre_lat", "centre_lon"]].dropna()
    cells = ((centres // _CELL_DEGREES + 0.5) * _CELL_DEGREES).set_axis(["lat", "lon"], axis=1)
    counts = cells.value_counts()
    return counts.index[counts >= _FEWEST_VENUES_IN_CELL].to_frame(index=False)


def _share(is_so: pd.Series) -> str:
    """A percentage that is 0% or 100% only if it is exactly that."""
    share = is_so.mean()
    return f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"
