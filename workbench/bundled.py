"""Where the files at the top of the repository are: a wheel carries copies inside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").exists() else _PACKAGE.parent

STREAMLIT_CONFIG = _ROOT / ".streamlit" / "config.toml"
DEMO_LABELS = _ROOT / "labels" / "helsinki.geojson"
DRAWING_GUIDE = _ROOT / "labels" / "README.md"
