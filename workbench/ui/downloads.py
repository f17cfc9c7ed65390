"""Offering files. Each is made on the click, and written as the command line would write it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st

from workbench.files.writing import write_table
from workbench.people import Person, Role


def restrict(person: Person, role: Role) -> None:
    """Have the downloads of the page that is being drawn require a role when they are clicked."""
    st.session_state.check_download = partial(person.require, role)


def download_file(label: str, name: str, write: Callable[[Path], None]) -> None:
    """Show a button that downloads what `write` writes to the path that it is given."""
    check_download = st.session_state.check_download

    def content() -> bytes:
        check_download()
        with TemporaryDirectory() as folder:
            write(Path(folder, name))
            return Path(folder, name).read_bytes()

    st.download_button(label, content, name, on_click="ignore", icon=":material/download:")


def download_table(label: str, name: str, compute: Callable[[], pd.DataFrame]) -> None:
    """Show a button that downloads a table, in the format that the ending of `name` stands for."""
    download_file(label, name, lambda path: write_table(compute(), path))
