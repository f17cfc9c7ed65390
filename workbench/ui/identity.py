"""Who is using this browser tab."""

import json
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, unquote

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.people import Person, Role, admit
from workbench.settings import Access
from workbench.storage.store import Store
from workbench.ui import text
from workbench.ui.network import check_proxy
from workbench.ui.oidc import Login, LoginEndedError
from workbench.workspace import Workspace

_COOKIE = "workbench_name"
_PERSON_STYLE = """<style>
    .stAppToolbar { padding-right: min(17rem, 30vw) }
    div:has(> .st-key-person) { position: fixed; top: 0.6rem; right: 1.5rem; z-index: 999991 }
    .st-key-person { max-width: min(16rem, 28vw); flex-wrap: nowrap }
    .st-key-person .stHtml div { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
    .st-key-person .stElementContainer:has(button) { flex-shrink: 0 }
    .st-key-person .stElementContainer:has(script) { display: none }
</style>"""

# Streamlit returns from the login provider to the first page, so the tab keeps the link itself.
_KEEP_LINK = 'sessionStorage.setItem("link", location.pathname + location.search)'
_FOLLOW_KEPT_LINK = """
    const link = sessionStorage.getItem("link");
    sessionStorage.removeItem("link");
    if (link && link !== location.pathname) location.replace(location.origin + link);
"""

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


def show_person(person: Person, access: Access) -> None:
    """Show who is here at the top of the page, with a way to log out."""
    if needs_name(access):
        return
    st.html(_PERSON_STYLE)
    with st.container(key="person", horizontal=True, vertical_alignment="center", width="content"):
        if access.login == "none":
            text.caption(person.name)
            st.button("Log out", on_click=_set_name, args=[""], type="tertiary")
            if "name" in st.session_state:
                _remember_name(person.name)
        else:
            text.caption(f"{person.name}, {person.role.name.lower()}")
        if access.login == "oidc":
            st.button("Log out", on_click=st.session_state.log_out, type="tertiary")
            _run_script(_FOLLOW_KEPT_LINK)


def needs_name(access: Access) -> bool:
    """Whether there is no login, and the visitor has not said who they are."""
    return access.login == "none" and not _typed_name()


def ask_for_name() -> None:
    """Show a form for the name that work is recorded under."""
    st.title("Who is working?")
    with st.form("who", width=420):
        st.text_input("Your name", max_chars=60, key="typed_name")
        st.caption("Your drafts, labels and decisions are kept under it, so use one name always.")
        st.form_submit_button(
            "Start", type="primary", on_click=lambda: _set_name(st.session_state.typed_name)
        )
    if "name" in st.session_state:
        _remember_name("")


def _typed_name() -> str:
    remembered = unquote(st.context.cookies.get(_COOKIE, ""))
    return str(st.session_state.get("name", remembered))


def _set_name(name: str) -> None:
    st.session_state.name = " ".join(name.split())


def _remember_name(name: str) -> None:
    cookie = f"{_COOKIE}={quote(name, safe='')}; max-age=31536000; path=/; samesite=strict"
    _run_script(f"document.cookie = {json.dumps(cookie)}")


def _run_script(code: str) -> None:
    st.html(f"<script>{{ {code} }}</script>", unsafe_allow_javascript=True)


def _by_typed_name() -> _Admission:
    """Until a name is given, the pages that record one are not shown."""
    person = Person(_typed_name() or "a visitor")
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
    _run_script(_KEEP_LINK)
    st.stop()


def _log_out(login: Login, store: Store) -> None:
    try:
        login.end(store)
    finally:  # the browser forgets the login even if the workspace cannot be written
        st.logout()
