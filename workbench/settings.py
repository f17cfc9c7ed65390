"""A workspace's settings, from the optional `settings.toml` in its folder."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import available_timezones

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    ValidationError,
    field_validator,
    model_validator,
)

from workbench.errors import WorkbenchError

SHIPPED = "shipped"
"""In place of a method's name, this stands for the default method behind its gate."""

MAX_GRID_CELLS = 2500

Metres = Annotated[float, Field(gt=0, le=10_000)]
Count = Annotated[int, Field(ge=1, le=10**6)]
WebAddress = Annotated[str, Field(pattern=r"^https?://")]
FeatureGroup = Literal["kind", "place", "engagement", "spread", "accuracy", "map"]
"""The forests use the first four, and the ranker the last two."""


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Access(_Section):
    """Who may use the app. Without a login it serves only this machine, and asks for a name."""

    login: Literal["none", "oidc", "proxy"] = "none"
    header: str = "X-Forwarded-Email"
    """The header in which a proxy names the visitor."""
    proxies: tuple[IPvAnyNetwork, ...] = ()
    """The addresses, beside this machine's loopback, from which that header is believed."""
    assume_verified_emails: bool = False
    """Whether to accept an email when the OIDC provider does not say if it is verified."""
    annotators: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    engineers: tuple[str, ...] = ()


class BaseMapLayer(_Section):
    """A base map of a team's own: tiles, or a WMS service if `wms_layers` names its layers."""

    name: str
    url: WebAddress
    credit: str = ""
    max_zoom: Annotated[int, Field(ge=1, le=24)] = 19
    """The deepest zoom that the server has. Beyond it, the map enlarges those tiles."""
    wms_layers: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.wms_layers and "{z}" not in self.url:
            raise ValueError("url needs {z}, {x} and {y}; for a WMS service, give wms_layers")
        return self


class Link(_Section):
    """A link that looks a venue up elsewhere. Its `url` names the venue's columns in braces."""

    name: str
    url: WebAddress


DEFAULT_LINKS = (
    Link(name="OpenStreetMap", url="https://www.openstreetmap.org/#map=19/{lat}/{lon}"),
    Link(name="Google Maps", url="https://www.google.com/maps/search/{query}/@{lat},{lon},18z"),
    Link(
        name="Street View",
        url="https://www.google.com/maps/@?api=1&map_action=pano&viewpoint={lat},{lon}",
    ),
)


class TrainSettings(_Section):
    """The settings that training depends on. Each run stores those that it was trained with."""

    radius_m: Metres = 50
    eps_m: tuple[Metres, ...] = (3, 5, 7, 10, 14, 20, 28, 40, 56, 80)
    min_pts: tuple[Count, ...] = (2, 3, 4, 6, 8, 12, 16, 24, 36, 54)
    features: tuple[FeatureGroup, ...] = get_args(FeatureGroup)
    feature_columns: tuple[str, ...] = ()
    """Further columns of the venue files, for the forests."""
    trees: Annotated[int, Field(ge=1, le=2000)] = 100
    min_leaf: Count = 5
    since: date | None = None
    until: date | None = None
    """Days in UTC, both included. Check-ins without a time are outside any window."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """Move a pin only if better is likelier than worse by this much.

    By default, it is chosen on the validation venues.
    """
    folds: Annotated[int, Field(ge=0, le=20)] | None = None
    """How many folds are held out in turn. With 0, just the test split is.

    By default, it depends on the number of labels.
    """
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        cells = len(self.eps_m) * len(self.min_pts)
        if not 1 <= cells <= MAX_GRID_CELLS:
            raise ValueError(f"eps_m by min_pts has {cells:,} cells; use 1 to {MAX_GRID_CELLS:,}")
        if len(set(self.eps_m)) * len(set(self.min_pts)) < cells:
            raise ValueError("eps_m or min_pts has a value twice")
        if self.folds == 1:
            raise ValueError("folds must be 2 or more, or 0 for the test split")
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is after until")
        if not {*self.features, *self.feature_columns} - {"accuracy", "map"}:
            raise ValueError("features must include one of kind, place, engagement and spread")
        return self


class Settings(TrainSettings):
    """All of settings.toml: the training settings, and those of the app."""

    tiles: bool = True
    tile_url: Annotated[str, Field(pattern=r"^https?://.*\{z\}")] | None = None
    tile_credit: str = ""
    base_maps: tuple[BaseMapLayer, ...] = ()
    """With `tile_url`, these replace the public base maps."""
    map_data_credit: str = "© OpenStreetMap contributors"
    """The credit for the imported streets, buildings and addresses."""
    links: tuple[Link, ...] = DEFAULT_LINKS
    second_opinion_share: Annotated[float, Field(ge=0, le=1)] = 0.1
    gold_share: Annotated[float, Field(ge=0, le=1)] = 0.05
    """The share of a person's venues that are gold, while there are some that they have not had."""
    hold_over_m: Annotated[float, Field(ge=0)] = 250
    """Hold a move for review if it is longer than this."""
    hold_below_confidence: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Hold a move for review if its pin's confidence is lower than this."""
    lease_minutes: Annotated[float, Field(gt=0)] = 15
    timezone: str = "UTC"
    """The time zone of the hours that venues are ranked by."""
    access: Access = Access()

    @field_validator("timezone")
    @classmethod
    def _check_zone(cls, name: str) -> str:
        if name not in _time_zones():
            raise ValueError("use a name such as Europe/Helsinki")
        return name

    def for_training(self, **changes: Any) -> TrainSettings:
        """The training settings, with `changes` overruling the file."""
        with _explaining("Cannot train with these settings"):
            return TrainSettings(
                **self.model_dump(include=set(TrainSettings.model_fields)) | changes
            )


def read_settings(path: Path) -> Settings:
    """The settings in a TOML file, or the defaults if there is no such file."""
    if not path.exists():
        return Settings()
    with _explaining(str(path)):
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))


@cache
def _time_zones() -> set[str]:
    """Listing them walks a folder, and the settings are read again at every action."""
    return available_timezones()


@contextmanager
def _explaining(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        faults = (": ".join([*map(str, f["loc"]), _reword(f["msg"])]) for f in error.errors())
        raise WorkbenchError(f"{subject}: {'; '.join(faults)}.") from error
    except ValueError as error:
        raise WorkbenchError(f"{subject} is not valid TOML: {error}.") from error


def _reword(message: str) -> str:
    message = message.replace("Extra inputs are not permitted", "there is no such setting")
    return message.removeprefix("Value error, ").removeprefix("Input ")
