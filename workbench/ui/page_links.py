"""Going from one page of the app to another, in the same tab."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

_PATHS = {"Which venue?": "places"}


def url_path(title: str) -> str:
    """Return the path of the page that has this title in the menu."""
    return _PATHS.get(title, title.lower())


def link_to(title: str, label: str, **query: str | Sequence[str]) -> None:
    """Show a link to the page that has this title in the menu."""
    st.page_link(_page(title), label=label, icon=":material/arrow_forward:", query_params=query)


def go_to(title: str, **query: str | Sequence[str]) -> NoReturn:
    st.switch_page(_page(title), query_params=query)


def _page(title: str) -> st.Page:
    """Streamlit knows a page by its path, so a stand-in spares the pages importing each other."""
    return st.Page(lambda: None, title=title, url_path=url_path(title))
