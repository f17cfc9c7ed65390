"""From a file as somebody saved it to typed, checked rows.

`formats` opens any supported file as a `Table`, `columns` finds the wanted fields in it, and `rows`
has DuckDB parse them, with a reason on every row that cannot be used.
"""
