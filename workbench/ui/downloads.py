"""Offering a table as a file."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st

from workbench.data.export import write_table


def download_button(label: str, name: str, compute: Callable[[], pd.DataFrame]) -> None:
    """The table is computed on the click, and written as the command line would write it."""

    def content() -> bytes:
        with TemporaryDirectory() as folder:
            write_table(compute(), Path(folder, name))
            return Path(folder, name).read_bytes()

    st.download_button(label, content, name, on_click="ignore", icon=":material/download:")
