"""The version of the code behind features and pins. Runs and caches are keyed on it."""

import hashlib
from functools import cache
from pathlib import Path

_FEATURE_CODE = [
    "pins/**/*.py",
    "checkins.py",
    "storage/checkin_files.py",
    "storage/checkin_areas.py",
    "storage/basemap.py",
    "storage/catalogue_pins.py",
    "geo.py",
    "quantiles.py",
]


@cache
def feature_version() -> str:
    """A digest of the code that computes features and pins."""
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in _FEATURE_CODE for file in package.glob(pattern))
    code = "".join(file.read_text(encoding="utf-8") for file in files)
    return hashlib.sha256(code.encode()).hexdigest()[:16]
