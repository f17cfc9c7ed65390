"""All that is measured around some venues, before any weight is applied to it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from workbench.arrays import Bools, Floats
from workbench.checkins import CheckIns
from workbench.pins.location.cloud import Cloud, describe_cloud
from workbench.pins.location.fixes import usable_fixes
from workbench.pins.location.ground import Ground, lay_lattices, survey_ground
from workbench.pins.location.inputs import Evidence, MapSource
from workbench.pins.location.lattice import Lattices
from workbench.pins.location.layers import read_layers
from workbench.pins.location.sites import Sites, find_sites
from workbench.pins.location.witnesses import BEFORE, gather_witnesses
from workbench.workers import slices

_VENUES_AT_ONCE = 192
_OUTDOORS = re.compile(
    r"\b(?:(?:bike|bicycle|cycle|scooter|docking|charging)(?: ?shar\w+| hire| rental)? "
    r"(?:station|dock|point|rack|parking)|(?:bus|tram|taxi) (?:stop|stand|rank)|parking|car park"
    r"|playground|fountain|monument|statue|kiosk|food (?:truck|cart)|beach|pier|pitch)s?\b"
    r"|^(?:park|garden|plaza|square|bicycle rental)$"
)


@dataclass(frozen=True, eq=False)
class Scenes:
    """A row per venue."""

    ids: pd.Index
    category: np.ndarray
    """In lower case, and empty where there is none."""
    is_outdoors: Bools
    """Whether the category is one that stands in the open."""
    sites: Sites
    lattices: Lattices
    ground: Ground
    cloud: Cloud
    before: Floats
    """The before pin's latitude and longitude."""
    points: np.ndarray
    """The witnesses in metres on the lattice, by venue, witness and axis."""
    trust: np.ndarray
    providers: list[str]
    address_is_exact: Bools


def measure(evidence: Evidence, surroundings: MapSource) -> Iterator[Scenes]:
    """The venues in order, a few at a time so that their lattices stay in the processor's cache."""
    ids, checkins = evidence.venues.index, evidence.checkins
    if checkins is None:
        none = np.empty(0)
        checkins = CheckIns.without_users(np.zeros(len(ids), np.int64), none, none, none)
    fixes, witnesses = usable_fixes(checkins), gather_witnesses(evidence, checkins)
    sites, owner = find_sites(fixes, witnesses), fixes.owner
    layers = read_layers(surroundings, sites.position, sites.step_m, witnesses.street)
    category = evidence.column("category").astype("str").fillna("").str.lower().to_numpy(object)
    outdoors = {name for name in set(category) if _OUTDOORS.search(name.replace("_", " "))}

    for first in range(0, max(len(ids), 1), _VENUES_AT_ONCE):
        rows = slice(first, first + _VENUES_AT_ONCE)
        lattices = lay_lattices(layers, first, sites.position[rows], sites.step_m[rows])
        position = witnesses.position[rows]
        each = np.arange(len(position))[:, None]
        points = lattices.to_metres(position[..., 0], position[..., 1], each)
        offsets = fixes.offsets[first : rows.stop + 1]
        fix_rows = slice(offsets[0], offsets[-1])
        xy = lattices.to_metres(fixes.lat[fix_rows], fixes.lon[fix_rows], owner[fix_rows] - first)
        yield Scenes(
            ids[rows],
            category[rows],
            np.array([name in outdoors for name in category[rows]], bool),
            Sites(*(getattr(sites, field.name)[rows] for field in fields(sites))),
            lattices,
            survey_ground(layers, first, lattices, points),
            describe_cloud(
                offsets - offsets[0],
                xy,
                fixes.accuracy_m[fix_rows],
                fixes.weight[fix_rows],
                lattices.step_m,
            ),
            position[:, BEFORE],
            points.astype(np.float32),
            witnesses.trust[rows].astype(np.float32),
            witnesses.providers,
            witnesses.address_is_exact[rows],
        )


def regroup(venues: Iterable[tuple[Scenes, int]]) -> Iterator[Scenes]:
    """New scenes of venues that are measured already, each given by its scenes and its row.

    The venues must be in the order in which they were measured.
    """
    for _, with_same_providers in groupby(venues, lambda venue: venue[0].providers):
        alike = list(with_same_providers)
        for group in slices(len(alike), _VENUES_AT_ONCE):
            runs = groupby(alike[group], lambda venue: venue[0])
            rows = {scenes: [row for _, row in run] for scenes, run in runs}
            yield _join(list(rows), list(rows.values()))


def _join(parts: Sequence[Any], rows: list[list[int]]) -> Any:
    """Lay some rows of each part end to end. A part is a column, or a record of such parts."""
    first = parts[0]
    if isinstance(first, list):  # the providers, which are the same for all
        return first
    if isinstance(first, np.ndarray | pd.Index):
        taken = [part[wanted] for part, wanted in zip(parts, rows, strict=True)]
        return taken[0].append(taken[1:]) if isinstance(first, pd.Index) else np.concatenate(taken)
    members = (part if isinstance(part, tuple) else vars(part).values() for part in parts)
    return type(first)(*(_join(member, rows) for member in zip(*members, strict=True)))
