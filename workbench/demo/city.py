"""The demo's city has real venues, shapes, streets and buildings from OpenStreetMap."""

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
    """A city holds everything that the simulator needs to make up check-ins."""

    venues: pd.DataFrame
    """The columns are `venue_id`, `name`, `category` and `country`."""
    labels: gpd.GeoDataFrame
    """Every venue has both its shapes here, as `import labels` takes them."""
    streets: gpd.GeoDataFrame
    buildings: gpd.GeoDataFrame

    def shapes(self, role: str) -> gpd.GeoSeries:
        """Return the shapes with the role "venue" or "block", in the order of `venues`."""
        with_role = self.labels[self.labels.role == role]
        return with_role.set_index("venue_id").geometry.loc[self.venues.venue_id]

    def copy(self, number: int) -> "City":
        """Return the city again, a few kilometres away and under new ids.

        Each number gives a different copy. 2,093 copies of Helsinki hold a million venues.
        """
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
    """Load central Helsinki from the files that come with the package."""

    def layer(name: str) -> gpd.GeoDataFrame:
        return gpd.read_file(gzip.decompress((_FOLDER / f"{name}.geojson.gz").read_bytes()))

    venues = pd.read_csv(_FOLDER / "venues.csv", dtype="str", keep_default_na=False)
    return City(venues, gpd.read_file(DEMO_LABELS), layer("streets"), layer("buildings"))
