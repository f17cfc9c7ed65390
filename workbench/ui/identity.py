"""Who is using this browser tab."""

import json
from collections.abc import Callable
from urllib.parse import quote, unquote

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.people import Person, admit, local_user
from workbench.settings import Access
from workbench.ui import text

_COOKIE = "workbench_name"


def current_person(access: Access) -> Person:
    """Asked on every run of a page, so that a changed role holds from the next action."""
    match access.login:
        case "none":
            remembered = unquote(st.context.cookies.get(_COOKIE, ""))
            return Person(st.session_state.get("name") or remembered or local_user().name)
        case "proxy":
            names = st.context.headers.get_all(access.header)
            if len(names) != 1 or not names[0]:
                raise WorkbenchError(f"Open the app through its proxy, which sets {access.header}.")
            return admit(names[0], access)
        case "oidc":
            return _logged_in(access)


def show_person(person: Person, access: Access, on_rename: Callable[[str], None]) -> None:
    """The name that work is recorded under, with a way to change it or to log out."""
    if access.login != "none":
        text.caption(f"{person.name}, {person.role.name.lower()}")
        if access.login == "oidc":
            st.button("Log out", on_click=st.logout, type="tertiary")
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


def _logged_in(access: Access) -> Person:
    if "is_logged_in" not in st.user:
        raise WorkbenchError("The login needs an [auth] section in .streamlit/secrets.toml.")
    if not st.user.is_logged_in:
        st.title("Pin workbench")
        st.button("Log in", on_click=st.login, type="primary")
        st.stop()
    try:
        if not st.user.get("email") or st.user.get("email_verified") in (False, "false"):
            raise WorkbenchError("The login provider gave no verified email address.")
        return admit(str(st.user.email), access)
    except WorkbenchError:
        st.button("Log out", on_click=st.logout)
        raise
