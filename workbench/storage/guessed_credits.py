"""Keeping the venues that `rank` guessed for pings out of the check-ins.

A guess is made from the pins and the check-ins. Imported as a check-in, it would seem to confirm
the very pin that it came from, and a wrong pin would gather the evidence that keeps it wrong.

A file gives guesses away by the columns or the ids that `rank` writes. But those are easily
dropped, so a workspace also remembers its own guesses: a digest of each venue and position, and the
second within the quarter of an hour, which no time zone changes. It keeps no user and no date.
"""

import hashlib

import pandas as pd

from workbench.files import duck
from workbench.files.atomic import atomic_write
from workbench.files.reading.columns import plain_name
from workbench.files.reading.rows import Rows
from workbench.files.reading.table import UnreadableError
from workbench.storage.store import Store

CONFIRMED_COLUMN = "confirmed_venue_id"
"""Venues that are read from a column of this name are taken on trust."""

_FOLDER = "guesses"
_FAULT = "a venue that rank guessed"
_IS_USABLE = "fault IS NULL"
_MOST_TO_REJECT = 0.01
"""A few rows can match a guess by chance, because Wi-Fi fixes repeat exactly.

A larger share is either guesses, or real check-ins whose positions were ranked before they arrived.
Only the user knows which, so the file is refused.
"""
# Six decimals are kept. The odd offset puts the steps where no file's own digits fall.
_POSITION = ", ".join(f"floor({axis} * 1e6 + 0.4999371)::BIGINT" for axis in ("lat", "lon"))
_TRACE = f"""('0x' || md5(concat_ws(' ', {_POSITION}, venue_id))[:15])::BIGINT AS digest,
    (epoch_ms(time) // 1000 % 900)::SMALLINT AS second"""


def record(store: Store, guesses: pd.DataFrame) -> None:
    """Remember the `venue_id` guessed for each `lat`, `lon` and `time`, before it is given out."""
    store.require_writable()
    with duck.cursor() as cursor:
        located = cursor.from_df(guesses).filter("venue_id IS NOT NULL AND isfinite(lat + lon)")
        traces = located.select(_TRACE).distinct().order("digest, second").df()
    if traces.empty:
        return
    name = hashlib.sha256(traces.to_numpy(float, na_value=-1).tobytes()).hexdigest()[:16]
    with store.exclusive("written"):
        (store.root / _FOLDER).mkdir(exist_ok=True)
        with atomic_write(store.root / _FOLDER / f"{name}.parquet") as draft:
            traces.to_parquet(draft, index=False, compression="zstd")


def reject_guesses(store: Store, rows: Rows, venue_ids: pd.Index) -> None:
    """Reject the check-ins whose venue `rank` guessed, or the whole file if more than a few are.

    `venue_ids` are those of the workspace's venues.
    """
    if plain_name(rows.columns.get("venue_id", "")) == plain_name(CONFIRMED_COLUMN):
        return
    header = set(map(plain_name, rows.header))
    if "probability" in header and header & {"rank", "rowid"}:
        raise _refusal("it has the columns that `workbench rank` writes")

    guessed = _reject_rankings(rows, venue_ids, header) + _reject_remembered(store, rows)
    if guessed and guessed > _MOST_TO_REJECT * rows.count("true"):
        raise _refusal(f"`workbench rank` gave {guessed:,} of its rows their venues")
    if guessed:
        rows.notes.append(f"{guessed:,} rows have venues that `workbench rank` guessed. {_why()}")


def _reject_rankings(rows: Rows, venue_ids: pd.Index, header: set[str]) -> int:
    """Reject the rows whose venue id is a whole ranking: three ids with spaces between them."""
    if "venue_id" not in rows.columns:
        return 0
    is_wide = {"rowid", "placeid"} <= header
    suspects = rows.parsed.filter(_IS_USABLE + " AND contains(venue_id, ' ')" * (not is_wide))
    if (in_file := suspects.select("venue_id").distinct().df().venue_id).empty:
        return 0
    new = in_file[~in_file.isin(venue_ids)].astype("str")
    if is_wide and new.str.fullmatch(r"\S+ \S+ \S+").sum() == len(in_file):
        rankings = new.tolist()
    else:
        spaced = new[new.str.contains(" ")]
        known = set(venue_ids) if len(spaced) else set()
        rankings = [text for text in spaced if _is_three_ids(text, known)]
    rows.duck.register("rankings", pd.DataFrame({"id": rankings}, dtype="str"))
    return _reject(rows, "venue_id IN (FROM rankings)") if rankings else 0


def _is_three_ids(text: str, known: set[str]) -> bool:
    """Whether a text is three known ids, which may have spaces themselves."""
    spaces = [at for at, character in enumerate(text) if character == " "]
    return any(
        text[first + 1 : second] in known and text[second + 1 :] in known
        for first in spaces
        if text[:first] in known
        for second in spaces
    )


def _reject_remembered(store: Store, rows: Rows) -> int:
    """Reject the rows that match a guess, also if their times were dropped or cut short."""
    if not (files := sorted((store.root / _FOLDER).glob("*.parquet"))):
        return 0
    matching = f"""SELECT row
        FROM (SELECT row, {_TRACE} FROM {rows.parsed.alias} WHERE {_IS_USABLE}) AS arriving
        JOIN {duck.parquet(files)} AS guessed USING (digest)
        WHERE coalesce(arriving.second IN (guessed.second, guessed.second // 60 * 60, 0), true)"""
    return _reject(rows, f"row IN ({matching})")


def _reject(rows: Rows, condition: str) -> int:
    return rows.update(f"fault = {duck.text(_FAULT)}", f"{_IS_USABLE} AND {condition}")


def _refusal(cause: str) -> UnreadableError:
    return UnreadableError(f"{cause}. {_why()}")


def _why() -> str:
    return (
        "A guessed venue is no check-in: it would only confirm the pin that it was guessed from. "
        f"If people chose or confirmed these venues, name their column {CONFIRMED_COLUMN}."
    )
