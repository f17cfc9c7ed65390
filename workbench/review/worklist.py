"""One reviewer's way through a list of venues, beside others who work on the same list."""

import time
from collections.abc import Iterable
from threading import Lock

from workbench.review import decisions
from workbench.storage.store import Store

_CLAIM_LASTS_S = 600


class Claims:
    """Which venue each reviewer has open.

    Claims only spare double work, so they live in the server's memory. It is `Seen` that keeps one
    reviewer from overwriting another.
    """

    def __init__(self) -> None:
        self._by_person: dict[str, tuple[str, float]] = {}
        self.lock = Lock()

    def claim(self, person: str, venue_id: str) -> None:
        """Note that a person has opened a venue, and so has left the one before."""
        self._by_person[person] = venue_id, time.monotonic() + _CLAIM_LASTS_S

    def release(self, person: str) -> None:
        self._by_person.pop(person, None)

    def of_others(self, person: str) -> dict[str, str]:
        """The venues that other people have open, each with the person's name."""
        return {
            venue_id: other
            for other, (venue_id, expires) in self._by_person.copy().items()
            if other != person and expires > time.monotonic()
        }


class Worklist:
    """The order is fixed at the start, so that deciding a venue does not reshuffle those ahead."""

    def __init__(self, store: Store, person: str, venue_ids: Iterable[str], claims: Claims) -> None:
        self.venue_ids = list(venue_ids)
        self._store, self._person, self._claims = store, person, claims
        with store.read() as db:
            self._last_act = decisions.last_act(db)

    def step(self, venue_id: str | None, *, forward: bool = True) -> str | None:
        """Claim the next venue that nobody else has open or has decided since the start.

        From a venue that is not in the list, that is the first such venue. None means the end.
        """
        ahead = self.venue_ids
        if venue_id in ahead:
            position = ahead.index(venue_id)
            ahead = ahead[position + 1 :] if forward else ahead[:position][::-1]
        decided = decisions.decided_by_others(self._store, self._person, self._last_act, ahead)
        with self._claims.lock:
            taken = decided.keys() | self._claims.of_others(self._person).keys()
            chosen = next((other for other in ahead if other not in taken), None)
            if chosen is not None:
                self._claims.claim(self._person, chosen)
        return chosen
