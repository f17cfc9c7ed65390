"""The SQL stays within what SQLite 3.34 and Python 3.12.1 accept, whichever versions run the tests.

This reads the source for the known differences. It is no substitute for running those versions.
"""

import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "workbench"
TABLES = re.findall(r"CREATE TABLE (\w+)", (PACKAGE / "storage/schema.sql").read_text())

# Looked for in every string, because a statement may be put together from pieces.
NEVER = {
    "numbered placeholder (Python 3.12.1 warns)": r"(?<![\w\\)\]?*+])\?\d",
    "RETURNING (3.35)": r"\bRETURNING\b",
    "ON CONFLICT DO UPDATE without a target (3.35)": r"ON\s+CONFLICT\s+DO\s+UPDATE",
    "a second ON CONFLICT (3.35)": r"ON\s+CONFLICT[^;]*ON\s+CONFLICT",
}
# DuckDB has these, so they are looked for only in strings that name one of SQLite's tables.
NOT_IN_SQLITE = {
    "DROP COLUMN (3.35)": r"\bDROP\s+COLUMN\b",
    "MATERIALIZED (3.35)": r"\bMATERIALIZED\b",
    "mathematical function (3.35)": (
        r"\b(a?(sin|cos|tan)h?|atan2|ceil(ing)?|floor|trunc|degrees|radians|exp|ln|log(2|10)?|mod|pi"
        r"|pow(er)?|sqrt|sign)\("
    ),
    "STRICT table (3.37)": r"\bSTRICT\b",
    "JSON arrow (3.38)": r"->",
    "later function (3.38 to 3.48)": (
        r"\b(unixepoch|format|unhex|timediff|octet_length|concat(_ws)?|string_agg|jsonb\w*|if)\("
    ),
    "RIGHT or FULL JOIN (3.39)": r"\b(RIGHT|FULL)\s+(OUTER\s+)?JOIN\b",
    "IS DISTINCT FROM (3.39)": r"\bDISTINCT\s+FROM\b",
}


def too_new(sql):
    on_sqlite = re.search(rf"\b(FROM|JOIN|INTO|UPDATE|TABLE)\s+({'|'.join(TABLES)})\b", sql)
    rules = NEVER | NOT_IN_SQLITE if on_sqlite else NEVER
    return [name for name, pattern in rules.items() if re.search(pattern, sql)]


def strings_in(file):
    if file.suffix == ".sql":
        yield re.sub(r"--.*", "", file.read_text())
        return
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.JoinedStr):
            yield " ".join(part.value for part in node.values if isinstance(part, ast.Constant))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_no_statement_needs_a_newer_version():
    files = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.sql")]
    found = {
        f"{file.relative_to(PACKAGE)}: {fault}"
        for file in files
        for string in strings_in(file)
        for fault in too_new(string)
    }
    assert sorted(found) == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM facts WHERE name = ?1",
        "INSERT INTO facts (name) VALUES (?) RETURNING name",
        "INSERT INTO facts (name) VALUES (?) ON CONFLICT DO UPDATE SET value = 1",
        "SELECT extra ->> 'a' FROM venues",
        "SELECT sqrt(lat) FROM venues",
    ],
)
def test_the_check_notices(sql):
    assert len(too_new(sql)) == 1
