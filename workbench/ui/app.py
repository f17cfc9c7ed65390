"""The app's frame: who is here, and which pages their role opens."""

import os
from collections.abc import Callable
from functools import partial

import streamlit as st

from workbench.people import Role
from workbench.ui import downloads, identity, text
from workbench.ui.network import check_exposure
from workbench.ui.page_links import go_to, url_path
from workbench.ui.pages import (
    audit,
    data,
    disputes,
    home,
    label,
    places,
    progress,
    release,
    results,
    review,
    train,
)
from workbench.workspace import Workspace

_PAGES = [
    ("Home", home.show, "home", Role.ANNOTATOR),
    ("Label", label.show, "edit", Role.ANNOTATOR),
    ("Progress", progress.show, "groups", Role.ANNOTATOR),
    ("Disputes", disputes.show, "difference", Role.REVIEWER),
    ("Data", data.show, "database", Role.ENGINEER),
    ("Audit", audit.show, "troubleshoot", Role.REVIEWER),
    ("Train", train.show, "model_training", Role.ENGINEER),
    ("Results", results.show, "monitoring", Role.REVIEWER),
    ("Review", review.show, "rule", Role.REVIEWER),
    ("Release", release.show, "publish", Role.REVIEWER),
    ("Which venue?", places.show, "location_searching", Role.REVIEWER),
]
_PAGES_THAT_RECORD_NO_NAME = {"Home", "Results", "Which venue?"}


def main() -> None:
    """Draw the app. Streamlit calls this again after every interaction."""
    st.set_page_config("Pin workbench", "📍", layout="wide")
    st.html("<style>.stMainBlockContainer { padding-inline: 1.5rem }</style>")
    with text.showing_errors():
        workspace = Workspace(os.environ.get("WORKBENCH_WORKSPACE", "workspace"))
        check_exposure(st.get_option("server.address"), workspace.settings.access)
        workspace.store.create()
        workspace.person = identity.current_person(workspace)
        pages = [
            st.Page(
                partial(_show_page, show, workspace, role),
                title=title,
                icon=f":material/{icon}:",
                url_path=url_path(title),
            )
            for title, show, icon, role in _PAGES
            if workspace.person.role >= role
        ]
        page = st.navigation(pages, position="top")
        if page.title == "Home" and "venue" in st.query_params:  # a link from release 0.1.0
            go_to("Label", venue=st.query_params["venue"])
        access = workspace.settings.access
        identity.show_person(workspace.person, access)
        if page.title not in _PAGES_THAT_RECORD_NO_NAME and identity.needs_name(access):
            identity.ask_for_name()
        else:
            page.run()


def _show_page(show: Callable[[Workspace], None], workspace: Workspace, role: Role) -> None:
    downloads.restrict(workspace.person, role)
    show(workspace)
