"""Forgetting a user: their check-ins, and everything that was derived from them."""

import shutil
from contextlib import ExitStack

from workbench.review import decisions
from workbench.runs.forgetting import forget_in_runs, personal_pins
from workbench.storage import backup, checkin_forgetting, own_output
from workbench.storage.store import Store


def forget_user(store: Store, user_id: str) -> int:
    """Delete a user's check-ins for good, and count them.

    What was derived goes first. If the process is killed in between, the check-ins are still
    there to say which venues the second attempt must clear.
    """
    locks = ExitStack()

    def forget_derived(venue_ids: list[str]) -> None:
        # Held until the check-ins are gone, so that nothing is derived from them again.
        for job in ("apply", "refit", "catalogue-pins", "venue-stats", "store-run"):
            locks.enter_context(store.exclusive(job))
        is_personal = personal_pins(store, venue_ids)
        own_output.forget(store, is_personal)
        decisions.forget(store, venue_ids, is_personal)
        forget_in_runs(store, venue_ids, is_personal)
        shutil.rmtree(store.root / "cache", ignore_errors=True)

    with locks:
        deleted = checkin_forgetting.forget_user(store, user_id, on_found=forget_derived)
    backup.remove_unfinished(store)
    return deleted
