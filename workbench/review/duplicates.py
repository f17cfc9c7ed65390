"""Finding venues that are probably one venue listed twice: like names, on the same spot."""

from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from workbench import geo
from workbench.review import decisions
from workbench.storage.store import Store
from workbench.storage.venue_pins import pin_distance_m

SAME_SPOT_M = 30
_NEAREST = 4
_ALIKE_RATIO = 0.88
_FILLER_WORDS = r"\b(the|and|inc|ltd|llc|co)\b"


def likely_duplicates(store: Store, pins: pd.DataFrame) -> pd.DataFrame:
    """The undecided pairs among open venues, the nearest first.

    `pins` has each venue's `lat`, `lon`, `name`, `category`, `closed` and `duplicate_of`.
    """
    pins = pins[pins.lat.notna() & pins.name.notna() & ~pins.closed & pins.duplicate_of.isna()]
    pins = pins.sort_index()
    words = _words(pins.name)
    first, second = _near_and_sharing_a_word(pins, words)
    one, other = pins.iloc[first], pins.iloc[second]
    is_same_kind = ~(one.category.notna().to_numpy() & other.category.notna().to_numpy()) | (
        one.category.to_numpy() == other.category.to_numpy()
    )
    pairs = pd.DataFrame(
        {
            "venue_id": one.index,
            "name": one.name.array,
            "other_venue_id": other.index,
            "other_name": other.name.array,
            "apart_m": pin_distance_m(one, other).round(1).to_numpy(),
        }
    )
    is_alike = list(map(_are_alike, words.iloc[first], words.iloc[second], is_same_kind))
    decided = set(_pair_keys(decisions.read(store, decisions.ON_PAIRS).reset_index()))
    is_open = [key not in decided for key in _pair_keys(pairs)]
    pairs = pairs[np.array(is_alike, bool) & np.array(is_open, bool)]
    return pairs.sort_values("apart_m", kind="stable", ignore_index=True)


def marked(store: Store) -> pd.Series:
    """For each venue that a reviewer marked as a duplicate, the venue that it duplicates."""
    made = decisions.read(store, decisions.ON_PAIRS)
    made = made[~pd.Index(_pair_keys(made.reset_index()), tupleize_cols=False).duplicated("last")]
    return decisions.latest_per_venue(made[made.decision == "duplicate"]).other_venue_id


def _pair_keys(pairs: pd.DataFrame) -> list[frozenset[str]]:
    return list(map(frozenset, zip(pairs.venue_id, pairs.other_venue_id, strict=True)))


def _words(names: pd.Series) -> pd.Series:
    """Each name's words, without case, accents or punctuation."""
    plain = names.astype(object).str.normalize("NFKD").str.casefold()
    plain = plain.str.replace("[\u0300-\u036f'\u2019]", "", regex=True)
    return plain.str.replace(_FILLER_WORDS, "", regex=True).str.findall(r"\w+")


def _near_and_sharing_a_word(pins: pd.DataFrame, words: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of pairs to compare.

    The start of a word is a fourth axis for the search, so that a thousand venues on one point
    do not make half a million pairs.
    """
    from scipy.spatial import KDTree  # slow to load, and `apply` only reads the marked pairs

    starts = words.reset_index(drop=True).explode().dropna().astype("str").str[:4]
    rows = starts.index.to_numpy()
    places = geo.on_globe(pins.lat, pins.lon).reshape(-1, 3)[rows]
    points = np.column_stack([places, pd.factorize(starts)[0] * 2.0 * SAME_SPOT_M])
    _, nearest = KDTree(points).query(points, _NEAREST + 1, distance_upper_bound=SAME_SPOT_M)
    point, rank = np.nonzero(nearest < len(points))
    pairs = np.unique(np.sort([rows[point], rows[nearest[point, rank]]], axis=0), axis=1)
    first, second = pairs[:, pairs[0] != pairs[1]]
    return first, second


def _are_alike(one: list[str], other: list[str], is_same_kind: bool) -> bool:
    """One name is the other misspelt or reordered, or for venues of one kind, a part of it.

    >>> _are_alike(["cafe", "aalto"], ["aalto", "caffe"], False)
    True
    >>> _are_alike(["gate", "11"], ["gate", "12"], True)
    False
    """
    differing = set(one) ^ set(other)
    if any(len(word) == 1 or not word.isalpha() for word in differing):
        return False  # "Gate 11" and "Gate 12", or "Hall A" and "Hall B"
    if is_same_kind and (set(one) <= set(other) or set(other) <= set(one)):
        return True
    spellings = ("".join(one), "".join(other)), (" ".join(sorted(one)), " ".join(sorted(other)))
    return any(SequenceMatcher(None, *pair).ratio() >= _ALIKE_RATIO for pair in spellings)
