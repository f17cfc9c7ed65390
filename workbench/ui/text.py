"""Showing users' text as text. Most of Streamlit reads what it is given as Markdown."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from workbench.errors import WorkbenchError


def escape(words: object) -> str:
    """Markdown that shows `words` as they are."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(words)).replace("\n", "  \n")


def heading(words: str) -> None:
    st.html(f'<h3 style="margin: 0; padding: 0; overflow-wrap: anywhere">{html.escape(words)}</h3>')


def caption(words: str) -> None:
    style = "opacity: 0.7; font-size: 0.9rem; overflow-wrap: anywhere"
    st.html(f'<div style="{style}">{html.escape(words)}</div>')


def when(iso_time: str) -> str:
    return f"{iso_time[:16].replace('T', ' ')} UTC"


def notes(sentences: Iterable[str]) -> None:
    if joined := " ".join(sentences):
        st.info(escape(joined), icon=":material/info:")


@contextmanager
def showing_errors() -> Iterator[None]:
    try:
        yield
    except WorkbenchError as error:
        st.error(escape(error), icon=":material/error:")
