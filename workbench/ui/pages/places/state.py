"""What one person is looking at on the page."""

from dataclasses import dataclass

from workbench import geo
from workbench.ui.map.component import Message


@dataclass
class PageState:
    centre: tuple[float, float]
    """The map was last sent to this latitude and longitude."""
    ping: tuple[float, float]
    """The venues are ranked for a ping at this latitude and longitude."""
    bounds: geo.Bounds | None = None
    """The map shows these bounds, if it has reported any since it was sent somewhere."""
    venue_id: str | None = None
    """This venue was searched for or picked. Without one, the likeliest is shown."""
    clicks: int = 0
    """The search box has this in its key, so that a click on the map empties it."""
    searches: int = 0
    """The map's subject has this, so that finding the same venue again brings the map back."""

    def follow_map(self, message: Message) -> None:
        self.bounds = message.bounds
        if message.at:
            self.ping, self.venue_id, self.clicks = message.at, None, self.clicks + 1

    def go_to_venue(self, venue_id: str, lat: float, lon: float) -> None:
        self.centre = self.ping = lat, lon
        self.bounds, self.venue_id, self.searches = None, venue_id, self.searches + 1
