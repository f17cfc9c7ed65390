"""Offering files. Each is made on the click, and written as the command line would write it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st

from workbench.data.export import write_table


def download_file(label: str, name: str, write: Callable[[Path], None]) -> None:
    def content() -> bytes:
        with TemporaryDirectory() as folder:
            write(Path(folder, name))
            return Path(folder, name).read_bytes()

    st.download_button(label, content, name, on_click="ignore", icon=":material/download:")


def download_table(label: str, name: str, compute: Callable[[], pd.DataFrame]) -> None:
    download_file(label, name, lambda path: write_table(compute(), path))
