"""What a user can say about a file that the file does not say itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["checkins", "venues", "labels", "streets", "buildings", "addresses", "pins"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of an import. Each is also an option of `workbench import`."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's column for a field, as in `{"lat": "Breite"}`. An empty name leaves it out."""
    encoding: str = "utf-8"
    """The encoding of a text file."""
    crs: str | None = None
    """The coordinate system of coordinates that declare none, if it is not WGS 84."""
    layer: str | None = None
    """The layer or sheet to read."""
    timezone: str | None = None
    """The zone of times that carry no offset."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first in a date such as 03/04/2025."""
    time_format: str | None = None
    """A `strptime` pattern, for times in a spelling that is not recognised."""
    venue: str | None = None
    """The venue that every shape or check-in in the file belongs to."""
    role: Literal["venue", "block"] | None = None
    """The role of every shape in a label file."""
    source: str | None = None
    """The name of the provider that a file of pins comes from."""
    targeted: bool = False
    """Whether the venues of a label file were chosen for a reason, and not at random."""
