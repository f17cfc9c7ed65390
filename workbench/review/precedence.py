"""Which pin ships for a venue. The first of these that applies wins:

1. a pin that a reviewer placed, or reverted to;
2. the live pin, if the venue is closed or is another's duplicate;
3. a point inside the venue's shape, if its label calls the pin below inaccurate;
4. the live pin, if the move was rejected, is worse by the label, is held for review, or is under
   5 m on the same block;
5. the model's pin.

A pin here is a table with `lat`, `lon` and `origin`, and a row per venue. Nothing reads storage.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from workbench import geo
from workbench.evaluation.explanations import verdict_words
from workbench.evaluation.rule import NOTICEABLE_M, score
from workbench.pins.holding import HoldRule
from workbench.pins.model import PROPOSED
from workbench.review.decisions import BY_HAND, latest_per_venue
from workbench.storage.venue_pins import PIN, is_same_pin, pin_distance_m

VETOED = "worse by its label"
REJECTED = "rejected by a reviewer"
HELD = "held for review"
INSIDE_LABEL = "inside its label"

_SAME_MOVE_M = 25
_SAME_MOVE_SHARE = 0.1
"""A proposal is the rejected one again within that distance, or within this share of its length."""


@dataclass(frozen=True)
class Inputs:
    """All that decides some venues' pins. Every table is indexed by venue."""

    model: pd.DataFrame
    """A row per venue, from `workbench.pins.placing.model_pins`."""
    live: pd.DataFrame
    """The same rows, from `workbench.storage.venue_pins.live_pins`, with `duplicate_of` too."""
    decisions: pd.DataFrame
    """Those on pins that are not undone, oldest first."""
    labels: pd.DataFrame
    retracted_labels: pd.DataFrame
    radius_m: float
    hold_rule: HoldRule
    crosses_street: Callable[[pd.DataFrame, pd.DataFrame], pd.Series]
    """Says whether a street lies between each pair of pins."""


def pins_that_ship(inputs: Inputs) -> pd.DataFrame:
    """A row per venue: the pin that ships, why, and the proposal and decision behind it."""
    model, live = inputs.model, inputs.live
    latest = latest_per_venue(inputs.decisions).reindex(model.index)
    kept = _kept_pins(live, latest)
    labels = _labels_that_bind(inputs, kept, latest)
    proposal = _proposals(inputs, labels, kept)
    decided = _decisions_in_force(inputs.decisions, latest, proposal)

    is_by_hand, is_retired = decided.decision.isin(BY_HAND), live.closed | live.duplicate_of.notna()
    is_offered = proposal.is_move & ~proposal.is_vetoed & ~is_retired
    is_open = is_offered & decided.decision.isna()
    held_because = _reasons_to_hold(inputs, kept, proposal, latest, is_open)
    is_rejected = decided.decision == "rejected"
    keeps = ~proposal.is_move | proposal.is_vetoed | is_rejected | held_because.notna() | is_retired

    reason = proposal.reason.case_when(
        [
            (live.closed, "closed"),
            (live.duplicate_of.notna(), "duplicate"),
            (is_rejected, REJECTED),
            (proposal.is_vetoed, VETOED),
            (held_because.notna(), HELD),
        ]
    )
    kept = kept.assign(confidence=_confidence_of_kept(model, kept, proposal))
    pins = _where(keeps, kept, proposal[kept.columns]).assign(reason=reason)
    is_wrong = _inaccurate(labels, pins, inputs.radius_m) & ~is_retired
    pins = _where(is_wrong, _inside_labels(labels, is_wrong), pins)
    by_hand = decided[["lat", "lon"]].assign(
        origin="reviewer", confidence=np.nan, reason=decided.decision + " by a reviewer"
    )
    is_live = (live.origin == "reviewer") & is_same_pin(live, by_hand)  # perhaps rounded by a file
    pins = _where(is_by_hand, _where(is_live, by_hand.assign(**live[PIN]), by_hand), pins)

    said = _where(decided.decision.notna(), decided, latest.where(held_because.notna()))
    return pins.assign(
        before_lat=live.lat,
        before_lon=live.lon,
        moved_m=pin_distance_m(live, pins).round(2),
        method=model.method.mask(pins.origin.isin(["label", "reviewer"]), pins.origin),
        **model[["relocated", "unlike", "name", "category", "country"]],
        # The model compared its pin with the imported one, which may no longer be live.
        chance_worse=model.chance_worse.where(kept.origin.isna() | (kept.origin == "imported")),
        decision=decided.decision,
        decided_by=said.author,
        decided_at=said["at"],
        comment=said.comment,
        held_because=held_because,
        proposed_lat=proposal.lat,
        proposed_lon=proposal.lon,
        proposed_confidence=proposal.confidence,
        verdict=proposal.verdict,
        shipped_verdict=verdict_words(_score(labels, live, pins, inputs.radius_m)),
        ships_unreviewed=is_offered & _holds_by_rule(inputs, kept, proposal).isna(),
        is_vetoed=proposal.is_vetoed,
        is_move=proposal.is_move,
        **live[["closed", "duplicate_of"]],
    )


def _kept_pins(live: pd.DataFrame, latest: pd.DataFrame) -> pd.DataFrame:
    """The pin that a venue has if it is not moved. That is its live pin, with two exceptions.

    A live pin that only repeated an import goes when that import is taken back. And a live pin
    that a reviewer has rejected gives way to the pin before it.
    """
    imported = _pins(live.imported_lat, live.imported_lon, "imported")
    is_taken_back = (live.origin == "imported") & ~is_same_pin(live, imported)
    kept = _where(is_taken_back, imported, live[PIN])
    earlier = _pins(latest.before_lat, latest.before_lon, "reviewer")
    earlier = _where(is_same_pin(earlier, imported), imported, earlier)
    is_ours = kept.origin != "imported"
    is_undone = (
        (latest.decision == "rejected") & is_ours & (is_same_pin(kept, latest) | kept.lat.isna())
    )
    return _where(is_undone, earlier, kept)


def _labels_that_bind(inputs: Inputs, kept: pd.DataFrame, latest: pd.DataFrame) -> pd.DataFrame:
    """The labels, less those that show the old site of a venue that is known to have left it."""
    labels, model, radius_m = inputs.labels, inputs.model, inputs.radius_m
    is_at_new_site = _has_relocated_to(kept, model, radius_m)
    is_accepted_since = (latest.decision == "accepted") & (
        latest.last_revision >= labels.revision.reindex(latest.index)
    )
    is_outdated = is_at_new_site & _is_far(labels, model, radius_m)
    is_outdated |= is_accepted_since & _is_far(labels, latest, radius_m)
    return labels[~is_outdated[labels.index]]


def _has_relocated_to(pins: pd.DataFrame, model: pd.DataFrame, radius_m: float) -> pd.Series:
    """Whether each venue has relocated, and its pin is at the new site already."""
    return pin_distance_m(pins, model[["lat", "lon"]].where(model.relocated)) <= radius_m


def _proposals(inputs: Inputs, labels: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """What a reviewer is asked about: the model's pin, or the label's where both pins are wrong."""
    model, radius_m = inputs.model, inputs.radius_m
    proposal = model[[*PIN, "confidence", "reason"]].copy()
    proposal[PIN] = _where(model.lat.isna(), kept, model[PIN])
    is_wrong, was_wrong = (_inaccurate(labels, pins, radius_m) for pins in (proposal, kept))
    is_relocation = model.relocated & model.lat.notna() & ~_has_relocated_to(kept, model, radius_m)
    needs_label = is_wrong & was_wrong & ~is_relocation
    proposal = _where(needs_label, _inside_labels(labels, needs_label), proposal)

    moved_m = pin_distance_m(kept, proposal)
    is_short = (moved_m > 0) & (moved_m < NOTICEABLE_M) & ~was_wrong
    is_short &= ~inputs.crosses_street(kept[is_short], proposal[is_short]).reindex(
        model.index, fill_value=False
    )
    is_move = ~is_same_pin(kept, proposal, within_m=0) & ~is_short
    verdict = verdict_words(_score(labels, kept, proposal, radius_m)).reindex(model.index)
    # A point from the label is not given up for a pin that is no better.
    is_settled = (kept.origin == "label") & verdict.isin(["unchanged", "worse"]) & ~was_wrong
    is_settled &= ~is_relocation
    reason = proposal.reason.case_when(
        [
            (is_settled, INSIDE_LABEL),
            (is_short & (proposal.reason == PROPOSED), f"within {NOTICEABLE_M} m of the live pin"),
            (is_move & is_relocation, "relocated"),
            (is_move & (proposal.origin == "imported"), "back to the imported pin"),
            (is_move & (proposal.origin == "centroid"), "filtered centroid"),
        ]
    )
    is_move &= ~is_settled
    return proposal.assign(
        reason=reason,
        verdict=verdict,
        moved_m=moved_m,
        is_move=is_move,
        is_relocation=is_relocation,
        is_vouched_for=verdict.notna() & (needs_label | ~is_wrong),
        is_vetoed=is_move & (verdict == "worse") & ~is_relocation,
    )


def _decisions_in_force(
    made: pd.DataFrame, latest: pd.DataFrame, proposal: pd.DataFrame
) -> pd.DataFrame:
    """The decision that speaks for each proposal, if one does.

    A reviewer's own pin holds until their next decision. Otherwise it is the latest acceptance or
    rejection that was made of this same move. With no move on offer, a rejection stays in force.
    """
    offered = proposal.loc[made.index]
    apart_m = pin_distance_m(made, offered)
    same_move_m = np.fmax(_SAME_MOVE_M, _SAME_MOVE_SHARE * offered.moved_m)
    is_of_this_move = ((made.decision == "accepted") & (apart_m <= NOTICEABLE_M)) | (
        (made.decision == "rejected") & (apart_m <= same_move_m)
    )
    of_this_move = latest_per_venue(made[is_of_this_move]).reindex(proposal.index)
    stands = latest.decision.isin(BY_HAND) | ((latest.decision == "rejected") & ~proposal.is_move)
    return _where(stands, latest, of_this_move)


def _holds_by_rule(
    inputs: Inputs, kept: pd.DataFrame, proposal: pd.DataFrame, accepted: pd.DataFrame | None = None
) -> pd.Series:
    """Why each move is too long or doubtful to ship unseen, or NaN. A label can vouch for it.

    Where a reviewer has `accepted` an earlier pin, only the way from that pin is unseen.
    """
    unseen_m = proposal.moved_m
    # Witnesses can outvote an imported pin, but not one that has shipped or that a reviewer chose.
    is_well_witnessed = inputs.model.is_well_witnessed & (kept.origin == "imported")
    if accepted is not None:
        unseen_m = np.fmin(pin_distance_m(accepted, proposal), unseen_m)
        is_well_witnessed &= accepted.decision.isna()
    reasons = inputs.hold_rule.reasons(unseen_m, proposal.confidence, is_well_witnessed)
    reasons = reasons.mask(proposal.is_relocation & ~(unseen_m <= _SAME_MOVE_M), "relocated")
    return reasons.mask(proposal.is_vouched_for)


def _reasons_to_hold(
    inputs: Inputs,
    kept: pd.DataFrame,
    proposal: pd.DataFrame,
    latest: pd.DataFrame,
    is_open: pd.Series,
) -> pd.Series:
    """Why each undecided move waits for a reviewer, or NaN."""
    is_accepted = latest.decision == "accepted"
    accepted = latest[["lat", "lon", "decision"]].where(is_accepted)
    reasons = _holds_by_rule(inputs, kept, proposal, accepted)
    reasons = reasons.mask(latest.decision == "rejected", "an earlier move was rejected")
    was_stopped = _was_stopped(inputs, kept, proposal, latest) & (is_open | is_accepted)
    return reasons.where(is_open).mask(was_stopped, "label returned")


def _was_stopped(
    inputs: Inputs, kept: pd.DataFrame, proposal: pd.DataFrame, latest: pd.DataFrame
) -> pd.Series:
    """Whether a label that no longer counts had stopped a move that nobody has seen since."""
    retracted = inputs.retracted_labels
    scored = _score(retracted, kept, proposal, inputs.radius_m)
    is_seen = latest.last_revision[retracted.index] >= retracted.retracted_by.astype(int)
    was_stopped = ((scored.worse | ~scored.accurate) & ~is_seen).reindex(
        kept.index, fill_value=False
    )
    return was_stopped & proposal.is_move


def _confidence_of_kept(
    model: pd.DataFrame, kept: pd.DataFrame, proposal: pd.DataFrame
) -> pd.Series:
    """The model has rated only its own pin and the imported one, and neither after a relocation."""
    of_imported = model.before_confidence.where((kept.origin == "imported") & ~model.relocated)
    is_at_model = pin_distance_m(kept, model, exact_up_to_m=NOTICEABLE_M) < NOTICEABLE_M
    confidence = of_imported.mask(is_at_model, model.confidence)
    return confidence.mask((kept.origin == "label") & proposal.verdict.notna(), 1.0)


def _inside_labels(labels: pd.DataFrame, is_wanted: pd.Series) -> pd.DataFrame:
    """A point in each wanted venue's shape, and on its block. Other rows are empty."""
    labels = labels[is_wanted[labels.index]]
    on_block = shapely.intersection(labels.venue.to_numpy(), labels.block.to_numpy())
    points = shapely.point_on_surface(on_block)
    lat, lon = shapely.get_y(points), geo.wrap(shapely.get_x(points))
    inside = _pins(pd.Series(lat, labels.index).round(7), lon.round(7), "label")
    return inside.assign(confidence=1.0, reason=INSIDE_LABEL).reindex(is_wanted.index)


def _score(
    labels: pd.DataFrame, before: pd.DataFrame, pins: pd.DataFrame, radius_m: float
) -> pd.DataFrame:
    before, pins = (table.loc[labels.index, ["lat", "lon"]] for table in (before, pins))
    return score(labels, before, pins, radius_m)


def _inaccurate(labels: pd.DataFrame, pins: pd.DataFrame, radius_m: float) -> pd.Series:
    """Whether a label calls each pin inaccurate. It says so of a missing pin too."""
    return (~_score(labels, pins, pins, radius_m).accurate).reindex(pins.index, fill_value=False)


def _is_far(labels: pd.DataFrame, pins: pd.DataFrame, radius_m: float) -> pd.Series:
    distance_m = _score(labels, pins, pins, radius_m).distance_m
    return (distance_m > radius_m).reindex(pins.index, fill_value=False)


def _pins(lat: pd.Series, lon: object, origin: str) -> pd.DataFrame:
    origins = pd.Series(origin, lat.index, dtype="str").where(lat.notna())
    return pd.DataFrame({"lat": lat, "lon": lon, "origin": origins})


def _where(condition: pd.Series, then: pd.DataFrame, otherwise: pd.DataFrame) -> pd.DataFrame:
    """Whole rows from one table or the other."""
    if not condition.any():
        return otherwise
    return pd.DataFrame({name: otherwise[name].mask(condition, then[name]) for name in otherwise})
