"""SQL that reads ids, text and numbers from a file's cells, whatever type the file gave them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from workbench.files.duck import Relation, text
from workbench.files.reading.table import UnreadableError

_NO_VALUE = "'', 'na', 'n/a', '#n/a', 'nan', 'null', 'none', 'unknown', '-', '\\n'"
SPACES = " \t\r\n\u00a0\u200b\ufeff"


@dataclass(frozen=True)
class Raw:
    """A file's cells as it spelled them.

    The methods that take a field return SQL for its value in a row of `cells`.
    """

    cells: Relation
    """`row`, `broken`, and a column for each field that the file has. Its alias is `raw`."""
    types: dict[str, str]
    """The DuckDB type of each field that the file has."""
    trimmed: frozenset[str] = frozenset()
    """Fields of which no cell starts or ends with a space, so that none needs trimming."""
    filled: frozenset[str] = frozenset()
    """Those of them of which no cell is an empty text either."""

    @classmethod
    def of(cls, cells: Relation, trimmed: Iterable[str] = (), filled: Iterable[str] = ()) -> "Raw":
        types = dict(zip(cells.columns[2:], map(str, cells.types[2:]), strict=True))
        return cls(cells.set_alias("raw"), types, frozenset(trimmed), frozenset(filled))

    def aggregate(self, aggregates: str) -> tuple[Any, ...]:
        """Compute SQL aggregates over all the rows."""
        return self.cells.aggregate(aggregates).fetchall()[0]

    def first(self, value: str, where: str) -> tuple[int, Any] | None:
        """The first row that meets a condition, and a value from it, to quote in a message."""
        found = self.cells.filter(where).select(f"row, {value}").order("row").limit(1)
        return next(iter(found.fetchall()), None)

    def has_no_row(self, where: str) -> bool:
        """Unlike `first`, this stops at any row that meets the condition."""
        return not self.cells.filter(where).select("1").limit(1).fetchall()

    def is_data(self, columns: dict[str, str]) -> str:
        """Whether a row is neither blank nor the header again, as in files that were joined."""
        is_empty = " AND ".join(self.is_blank(f) for f in self.types if not f.startswith("point_"))
        repeats = [
            f"{self.text(field)} = {text(column)}"
            if self.types.get(field) == "VARCHAR"
            else "false"
            for field, column in columns.items()
            if field != "geometry"
        ]
        is_header = " AND ".join(repeats) or "false"
        # One cell of text settles nearly every row.
        differs = next((f"NOT {repeat}" for repeat in repeats if repeat != "false"), "false")
        return f"""CASE WHEN {differs} THEN true
            ELSE NOT ({is_empty} AND broken IS NULL) AND NOT coalesce({is_header}, false) END"""

    def text(self, field: str) -> str:
        """The cell without spaces around it, and NULL if that leaves nothing."""
        if field not in self.types:
            return "NULL::VARCHAR"
        cell = f"({_column(field)}::VARCHAR)"
        if self.types[field] != "VARCHAR" or field in self.filled:
            return cell
        if field in self.trimmed:
            return f"nullif({cell}, '')"
        # Trimming is slow and seldom needed, so the two ends are looked at first.
        is_trimmed = f"left({cell}, 1) BETWEEN '!' AND '~' AND right({cell}, 1) BETWEEN '!' AND '~'"
        return f"CASE WHEN {is_trimmed} THEN {cell} ELSE nullif(trim({cell}, '{SPACES}'), '') END"

    def is_blank(self, field: str) -> str:
        """Whether the cell is missing or holds only spaces."""
        is_text = self.types.get(field, "VARCHAR") == "VARCHAR"
        return f"({self.text(field) if is_text else _column(field)} IS NULL)"

    def given(self, field: str) -> str:
        """Whether the cell holds something other than a usual way of saying "no value"."""
        if self.types.get(field) != "VARCHAR":
            return f"NOT {self.is_blank(field)}"
        return f"coalesce(lower({self.text(field)}) NOT IN ({_NO_VALUE}), false)"

    def identifier(self, field: str) -> str:
        """An id as text, spelled the same whether the file held it as text or as a number."""
        cell = self.text(field)
        if field not in self.types or self.types[field].endswith(("INT", "INTEGER")):
            return cell
        if self.types[field] in ("DOUBLE", "FLOAT"):
            exact_below = 2**53 if self.types[field] == "DOUBLE" else 2**24
            rounded = f"abs({field}) >= {exact_below} AND isfinite({field})"
            cell = f"if(isnan({field}), NULL, regexp_replace({cell}, '\\.0$', ''))"
        else:
            rounded = (
                rf"contains({cell}, '+') AND regexp_full_match({cell}, '\d([.,]\d+)?[eE]\+\d\d')"
            )
            # pandas writes 7 as 7.0 throughout a column that has a gap.
            is_float = rf"ends_with({cell}, '.0') AND regexp_full_match({cell}, '-?\d+\.0')"
            if self.has_no_row(f"NOT ({is_float})"):
                cell = f"{cell}[:-3]"
        if found := self.first(self.text(field), rounded):
            raise UnreadableError(
                f"the {field} in row {found[0]} is {found[1]}: a long id that was stored as a "
                "number and lost its last digits. Export the ids as text."
            )
        return cell

    def uses_decimal_commas(self, field: str) -> bool:
        """Whether more of the column's cells have a comma than a point."""
        if self.types.get(field) != "VARCHAR" or self.has_no_row(f"contains({field}, ',')"):
            return False
        commas, points = self.aggregate(
            ", ".join(f"count_if(contains({field}, '{s}'))" for s in ",.")
        )
        return bool((commas or 0) > (points or 0))

    def coordinate(self, field: str) -> str:
        """A number whose comma can only be a decimal comma. NaN if the cell is not a number."""
        if self.types.get(field) != "VARCHAR":
            return self._as_number(field)
        spelled = f"translate({self.text(field)}, ',\u2212°', '.-')"
        unreadable = f"if({self.given(field)}, 'NaN'::DOUBLE, NULL)"
        return f"coalesce({self._as_number(field)}, try_cast({spelled} AS DOUBLE), {unreadable})"

    def metres(self, field: str, *, decimal_commas: bool) -> str:
        """A number that may have a unit and a thousands separator, as in `1,414 m`."""
        if self.types.get(field) != "VARCHAR":
            return self._as_number(field)
        thousands = "." if decimal_commas else ","
        without_unit = f"regexp_replace({self.text(field)}, '[ \u00a0\u202f'']|m$', '', 'g')"
        in_groups = rf"[1-9]\d?\d?([{thousands}]\d\d\d)+([.,]\d+)?"
        is_grouped = f"regexp_full_match({without_unit}, '{in_groups}')"
        digits = f"if({is_grouped}, replace({without_unit}, '{thousands}', ''), {without_unit})"
        spelled = f"try_cast(translate({digits}, ',\u2212', '.-') AS DOUBLE)"
        return spelled if decimal_commas else f"coalesce({self._as_number(field)}, {spelled})"

    def _as_number(self, field: str) -> str:
        return f"try_cast(raw.{field} AS DOUBLE)" if field in self.types else "NULL::DOUBLE"


def _column(field: str) -> str:
    return f'raw."{field}"'
