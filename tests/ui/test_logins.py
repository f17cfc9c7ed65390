"""Which logins and proxies are believed."""

import time

import pytest

from workbench import WorkbenchError
from workbench.settings import Access
from workbench.storage.store import Store
from workbench.ui.network import check_proxy
from workbench.ui.oidc import Login, LoginEndedError

EMAIL = "ml@example.org"


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    store.create()
    return store


def login(**claims):
    return Login({"sub": "1", "email": EMAIL, "exp": time.time() + 600} | claims)


@pytest.mark.parametrize(
    ("claims", "assume"),
    [
        ({"email_verified": True}, False),
        ({"email_verified": "true"}, False),
        ({"xms_edov": True}, False),
        ({}, True),
    ],
)
def test_a_verified_email_is_accepted(store, claims, assume):
    assert login(**claims).email(store, Access(assume_verified_emails=assume)) == EMAIL


@pytest.mark.parametrize(
    ("claims", "assume"),
    [
        ({}, False),
        ({"email_verified": None}, False),
        ({"email_verified": "False"}, True),
        ({"email_verified": 0}, True),
        ({"xms_edov": False}, True),
    ],
)
def test_any_other_email_is_refused(store, claims, assume):
    with pytest.raises(WorkbenchError, match="verified email"):
        login(**claims).email(store, Access(assume_verified_emails=assume))


def test_a_login_ends_with_its_token(store):
    with pytest.raises(LoginEndedError, match="expired"):
        login(email_verified=True, exp=time.time() - 1).email(store, Access())


def test_a_logout_ends_that_login_and_not_the_next(store):
    login(nonce="first").end(store)
    with pytest.raises(LoginEndedError, match="logged out"):
        login(email_verified=True, nonce="first").email(store, Access())
    assert login(email_verified=True, nonce="second").email(store, Access()) == EMAIL


def test_only_loopback_and_listed_proxies_are_believed():
    access = Access(login="proxy", proxies=["10.0.0.5", "172.18.0.0/16"])
    for peer in (None, "::ffff:127.0.0.1", "10.0.0.5", "::ffff:10.0.0.5", "172.18.3.4"):
        check_proxy(peer, access)
    for peer in ("10.0.0.6", "::ffff:10.0.0.6", "2001:db8::1", "unknown"):
        with pytest.raises(WorkbenchError, match="not among the `proxies`"):
            check_proxy(peer, access)
