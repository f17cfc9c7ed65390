"""A workspace's settings, from the optional `settings.toml` in its folder."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from workbench.errors import WorkbenchError

MAX_GRID_CELLS = 2500

Metres = Annotated[float, Field(gt=0, le=10_000)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Access(_Section):
    """Who may use the app. Without a login it serves only this machine, and asks for a name."""

    login: Literal["none", "oidc", "proxy"] = "none"
    header: str = "X-Forwarded-Email"
    annotators: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    engineers: tuple[str, ...] = ()


class Settings(_Section):
    radius_m: Metres = 50
    eps_m: tuple[Metres, ...] = (3, 5, 7, 10, 14, 20, 28, 40, 56, 80)
    min_pts: tuple[Annotated[int, Field(ge=1, le=10**6)], ...] = (2, 3, 4, 6, 8, 12, 16, 24, 36, 54)
    tiles: bool = True
    tile_url: Annotated[str, Field(pattern=r"^https?://.*\{z\}")] | None = None
    tile_credit: str = ""
    second_opinion_share: Annotated[float, Field(ge=0, le=1)] = 0.1
    lease_minutes: Annotated[float, Field(gt=0)] = 15
    access: Access = Access()

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        cells = len(self.eps_m) * len(self.min_pts)
        if not 1 <= cells <= MAX_GRID_CELLS:
            raise ValueError(f"eps_m by min_pts has {cells:,} cells; use 1 to {MAX_GRID_CELLS:,}")
        return self


def read_settings(path: Path) -> Settings:
    """The settings in a TOML file, or the defaults if there is no such file."""
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        raise WorkbenchError(f"{path}: {'; '.join(faults)}.") from error
    except ValueError as error:
        raise WorkbenchError(f"{path} is not valid TOML: {error}.") from error
