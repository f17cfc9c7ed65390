"""What was decided on validation, as plain numbers that outlive any version of scikit-learn."""

from pydantic import BaseModel


class Gate(BaseModel):
    """The weights that `workbench.pins.gate` fits and uses."""

    features: list[str]
    weights: list[list[float]]
    intercepts: list[float]


class Choices(BaseModel):
    default: str
    threshold: float
    gates: dict[str, Gate | None]
    """A method that rates its own pins has no gate."""
