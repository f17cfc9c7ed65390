"""A city to simulate: real venues, shapes, streets and buildings from OpenStreetMap."""

import gzip
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import geopandas as gpd
import pandas as pd

from workbench.bundled import DEMO_LABELS

CREDIT = "© OpenStreetMap contributors, ODbL"
_FOLDER = Path(__file__).with_name("helsinki")
_COPIES_IN_A_ROW = 200
_COPY_SPACING_DEGREES = (0.06, -0.03)


@dataclass(frozen=True)
class City:
    venues: pd.DataFrame
    """`venue_id`, `name`, `category` and `country`."""
    labels: gpd.GeoDataFrame
    """Both shapes of every venue, as `import labels` takes them."""
    streets: gpd.GeoDataFrame
    buildings: gpd.GeoDataFrame

    def shapes(self, role: str) -> gpd.GeoSeries:
        """The venue or the block shapes, in the order of `venues`."""
        own = self.labels[self.labels.role == role]
        return own.set_index("venue_id").geometry.loc[self.venues.venue_id]

    def copy(self, number: int) -> "City":
        """The city again, a few kilometres on and under new ids: 2,093 hold a million venues."""
        row, column = divmod(number, _COPIES_IN_A_ROW)
        shift = column * _COPY_SPACING_DEGREES[0], row * _COPY_SPACING_DEGREES[1]

        def renamed(table: pd.DataFrame) -> pd.DataFrame:
            return table.assign(venue_id=f"{number}-" + table.venue_id)

        def moved(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
            return layer.set_geometry(layer.geometry.transform(lambda points: points + shift))

        labels = moved(renamed(self.labels))
        return City(renamed(self.venues), labels, moved(self.streets), moved(self.buildings))


@cache
def helsinki() -> City:
    def layer(name: str) -> gpd.GeoDataFrame:
        return gpd.read_file(gzip.decompress((_FOLDER / f"{name}.geojson.gz").read_bytes()))

    venues = pd.read_csv(_FOLDER / "venues.csv", dtype="str", keep_default_na=False)
    return City(venues, gpd.read_file(DEMO_LABELS), layer("streets"), layer("buildings"))
