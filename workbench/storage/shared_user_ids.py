"""Noticing a user id that a file gives to many people, such as `0` for all who are not signed in.

Words such as `anonymous` are known in advance (see `ids`). Any other id has to show it in the data.
"""

from workbench.files import duck
from workbench.files.reading.rows import Rows
from workbench.files.reading.wording import column_option
from workbench.storage import ids

_SAMPLE_ROWS = 50_000
_TIMES_THE_NEXT = 5
"""An id stands out if it has this many times the check-ins of the next busiest."""
_MOST_VENUES_A_DAY = 200  # more than a courier's round
_VENUES_WORTH_A_WARNING = 20


def mark_shared_id(rows: Rows, is_kept: str) -> None:
    """If one user id in the rows stands for everybody, give it `ids.SHARED_PREFIX`.

    The id is kept behind the prefix, so that its rows still match and can still be forgotten.
    `is_kept` is SQL for the rows that will be stored.
    """
    user = ids.canonical("user_id")
    is_sampled = f"hash(row) % {rows.last_row() // _SAMPLE_ROWS + 1}::UBIGINT = 0"
    top_three = (
        rows.parsed.filter(f"{is_sampled} AND fault IS NULL AND {is_kept}")
        .select(f"{user} AS person")
        .aggregate("person, count(*) AS checkins", "person")
        .order("checkins DESC")
        .limit(3)
        .fetchall()
    )
    # As a condition in the query, this would work out the spelling of every row's id.
    busiest = [(person, checkins) for person, checkins in top_three if person is not None]
    runner_up = busiest[1][1] if len(busiest) > 1 else 1
    if not busiest or busiest[0][1] < _TIMES_THE_NEXT * runner_up:
        return

    user_id = busiest[0][0]
    has_the_id = f"fault IS NULL AND {user} = {duck.text(user_id)}"
    ((venues, most_in_a_day),) = rows.duck.sql(
        f"""WITH visits AS (
            SELECT DISTINCT venue_id, epoch_us(time) // 86400000000 AS day
            FROM {duck.subquery(rows.parsed)} WHERE {has_the_id}
        )
        SELECT (SELECT count(DISTINCT venue_id) FROM visits), coalesce(max(venues), 0)
        FROM (SELECT count(day) AS venues FROM visits GROUP BY day)"""
    ).fetchall()
    if user_id == "0" or most_in_a_day > _MOST_VENUES_A_DAY:
        marked = duck.text(ids.SHARED_PREFIX + user_id)
        count = rows.update(f"user_id = {marked}", has_the_id)
        rows.notes.append(
            f"The user id {user_id!r} is on {count:,} check-ins, so it was taken to stand for "
            "many people. Those check-ins count as having no user."
        )
    elif venues >= _VENUES_WORTH_A_WARNING:
        rows.notes.append(
            f"Warning: one user id has far more check-ins than any other, at {venues:,} venues. "
            "It was taken as one person. If it stands for everybody, take this import back and "
            f"leave the ids out with {column_option('user_id', '')}."
        )
