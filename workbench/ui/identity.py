"""Who is using this browser tab."""

import json
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, unquote

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.people import Person, Role, admit, local_user
from workbench.settings import Access
from workbench.storage.store import Store
from workbench.ui import text
from workbench.ui.network import check_proxy
from workbench.ui.oidc import Login, LoginEndedError
from workbench.workspace import Workspace

_COOKIE = "workbench_name"

_Admission = Callable[[Access], Person]
"""Admits one visitor under the settings that it is given, or raises an error that says why not.

It holds what it needs of the tab, because downloads are made in a thread that has no tab.
"""


def current_person(workspace: Workspace) -> Person:
    """The visitor, whose `require` reads the roles and checks the login again at every call."""
    access = workspace.settings.access
    match access.login:
        case "none":
            admission = _by_typed_name()
        case "proxy":
            admission = _by_proxy()
        case "oidc":
            admission = _by_oidc(workspace.store, access)

    def look_up_role() -> Role:
        present_access = workspace.settings.access
        if (present_access.login, present_access.header) != (access.login, access.header):
            raise WorkbenchError("The way to log in has changed. Reload the page.")
        return admission(present_access).role

    person = admission(access)
    return Person(person.name, person.role, look_up_role)


def show_person(person: Person, access: Access, on_rename: Callable[[str], None]) -> None:
    """Show the name that work is recorded under, with a way to change it or to log out."""
    if access.login != "none":
        text.caption(f"{person.name}, {person.role.name.lower()}")
        if access.login == "oidc":
            st.button("Log out", on_click=st.session_state.log_out, type="tertiary")
        return

    def rename() -> None:
        st.session_state.name = st.session_state.typed_name.strip() or person.name
        on_rename(st.session_state.name)

    st.text_input("Your name", person.name, 60, key="typed_name", on_change=rename)
    if "name" in st.session_state:
        cookie = (
            f"{_COOKIE}={quote(person.name, safe='')}; max-age=31536000; path=/; samesite=strict"
        )
        st.html(
            f"<script>document.cookie = {json.dumps(cookie)}</script>", unsafe_allow_javascript=True
        )


def _by_typed_name() -> _Admission:
    remembered = unquote(st.context.cookies.get(_COOKIE, ""))
    person = Person(st.session_state.get("name") or remembered or local_user().name)
    return lambda access: person


def _by_proxy() -> _Admission:
    peer, headers = st.context.ip_address, st.context.headers

    def admission(access: Access) -> Person:
        check_proxy(peer, access)
        names = headers.get_all(access.header)
        if len(names) != 1 or not names[0]:
            raise WorkbenchError(f"Open the app through its proxy, which sets {access.header}.")
        return admit(names[0], access)

    return admission


def _by_oidc(store: Store, access: Access) -> _Admission:
    """Ends the page with a way to log in, or out, if the visitor cannot be admitted."""
    if "is_logged_in" not in st.user:
        raise WorkbenchError("The login needs an [auth] section in .streamlit/secrets.toml.")
    if not st.user.is_logged_in:
        _ask_to_log_in()
    login = Login(st.user.to_dict())
    st.session_state.log_out = partial(_log_out, login, store)

    def admission(access: Access) -> Person:
        return admit(login.email(store, access), access)

    try:
        admission(access)
    except LoginEndedError as error:
        _ask_to_log_in(str(error))
    except WorkbenchError:
        st.button("Log out", on_click=st.session_state.log_out)
        raise
    return admission


def _ask_to_log_in(*reasons: str) -> None:
    st.title("Pin workbench")
    text.notes(reasons)
    st.button("Log in", on_click=st.login, type="primary")
    st.stop()


def _log_out(login: Login, store: Store) -> None:
    try:
        login.end(store)
    finally:  # the browser forgets the login even if the workspace cannot be written
        st.logout()
