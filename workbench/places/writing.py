"""A ranking is written in Kaggle's submission format, or as a long table of probabilities."""

from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.arrays import Ints
from workbench.files.atomic import atomic_write

Format = Literal["wide", "long"]
"""A wide file has a row per check-in, and a long one a row per check-in and venue."""


def with_row_ids(long_table: pd.DataFrame, row_ids: pd.Series | pd.Index) -> pd.DataFrame:
    """Give a table of `PlaceModel.long_table` its check-ins' ids, as the first column."""
    table = long_table.round({"probability": 6}).reset_index(drop=True)
    table.insert(0, "row_id", row_ids.array.take(long_table.index))
    return table


def write_submission(row_ids: pd.Series, venue_ids: pd.Index, ranked: Ints, path: Path) -> None:
    """Write `row_id,place_id`, whole or not at all. Ids go out exactly as they came in."""
    names = pa.array(venue_ids, pa.large_string())
    ids_by_rank = [names.take(pa.array(column, mask=column < 0)) for column in ranked.T]
    space = pa.scalar(" ", pa.large_string())
    joined = pc.binary_join_element_wise(*ids_by_rank, space, null_handling="skip")
    table = pd.DataFrame({"row_id": row_ids.array, "place_id": joined.to_pandas()})
    with atomic_write(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            table.to_csv(draft, index=False, sep="\t" if path.suffix.lower() == ".tsv" else ",")
