"""Scenes are carried to the browser, and messages back, through streamlit-folium.

st_folium remounts the map, and so loses the view and the drawing, whenever the map's script
changes. So that script is constant, and each scene travels in the feature group, which st_folium
evaluates in place. It travels as base64: folium would run users' text as a Jinja template.
"""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import folium
import streamlit as st
from folium.template import Template
from pydantic import BaseModel
from streamlit.components.v1 import declare_component
from streamlit_folium import st_folium

from workbench.errors import WorkbenchError
from workbench.ui.map.scene import Notice, Scene

# Declared only to have the server offer the folder; the address is relative to st_folium's frame.
_STATIC = f"../{declare_component('static', path=Path(__file__).with_name('static')).name}"


class Message(BaseModel):
    """The map sends messages. A later one can overtake an earlier, so each has the whole state."""

    id: str
    command: str
    subject: dict[str, Any] = {}
    """This is the `subject` of the scene that the map had on screen."""
    bounds: tuple[float, float, float, float]
    at: tuple[float, float] | None = None
    """This is the latitude and longitude of a click."""
    value: Any = None
    draft: dict[str, Any] | None = None
    """This is the label that is being drawn, if the scene has an editor."""


class _Script(folium.MacroElement):
    _template = Template("{% macro script(this, kwargs) %}{{ this.code }}{% endmacro %}")

    def __init__(self, code: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.code = code

    def render(self, **kwargs: Any) -> None:  # type: ignore[override]
        """Do nothing: st_folium calls the macro, and folium would compile it as a template."""


@dataclass
class _LastAnswered:
    """This remembers the id of the last message that was dealt with.

    It is an object of its own because Streamlit may stop a run at any touch of its session state.
    """

    id: str | None = None

    @classmethod
    def of(cls, key: str) -> "_LastAnswered":
        answered: _LastAnswered = st.session_state.setdefault(f"{key}_answered", cls())
        return answered


def receive(key: str) -> Message | None:
    """Return the message from the map with this key, unless it has been answered."""
    sent = st.session_state.get(key)
    return Message.model_validate(sent) if sent and sent["id"] != _LastAnswered.of(key).id else None


def handle_message(key: str, act: Callable[[Message], None]) -> Notice | None:
    """Act on a new message, and return a notice of the error if that raises one.

    A run that is stopped afterwards, by the same message sent again, does not repeat the act.
    """
    answered, message, error_notice = _LastAnswered.of(key), receive(key), None
    if message:
        try:
            act(message)
        except WorkbenchError as error:
            error_notice = Notice(str(error), "error")
        answered.id = message.id
    return error_notice


def mark_answered(key: str) -> str | None:
    """Count the map's last message as dealt with, and return its id."""
    answered = _LastAnswered.of(key)
    sent: dict[str, str] = st.session_state.get(key, {})
    answered.id = sent.get("id")
    return answered.id


def show_map(scene: Scene, key: str, *, height: str = "calc(100vh - 5.5rem)") -> None:
    """Show a scene, and thereby tell the map that its last message has been dealt with."""
    answered = mark_answered(key)
    scene_json = json.dumps({**vars(scene), "answered": answered, "height": height}, default=vars)
    payload = base64.b64encode(scene_json.encode()).decode()
    carrier = folium.FeatureGroup().add_child(_Script(f'workbench.then(w => w.show("{payload}"));'))

    leaflet = folium.Map(
        tiles=None,
        zoom_control=False,
        zoom_snap=0.25,
        zoom_animation=False,
        fade_animation=False,
        box_zoom=False,
        double_click_zoom=False,
        keyboard=False,
    )
    leaflet.default_js, leaflet.default_css = [("leaflet", f"{_STATIC}/leaflet/leaflet.js")], []
    start = f'window.workbench = import("{_STATIC}/main.js").then(main => main.start(map_div));'
    leaflet.add_child(_Script(start))
    st_folium(leaflet, key, 600, None, returned_objects=[], feature_group_to_add=carrier)
