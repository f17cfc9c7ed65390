import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests import town
from tests.browser.driver import Server, free_port, wait_for_port
from workbench.desk import Desk

ROLES = """
annotators = ["*@example.org"]
engineers = ["engineer@example.org"]
"""


def menu_of(person):
    return person.page.get_by_test_id("stTopNavLink").filter(visible=True)


@pytest.fixture
def provider():
    port = free_port()
    command = [sys.executable, "-m", "oidc_provider_mock", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port, process)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_logging_in_through_a_real_provider(unlabelled, provider, visit, tmp_path):
    (unlabelled.path / "settings.toml").write_text(f'[access]\nlogin = "oidc"{ROLES}')
    server = Server(unlabelled.path, "--no-tiles", cwd=tmp_path)
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(f"""[auth]
        redirect_uri = "{server.url}/oauth2callback"
        cookie_secret = "a secret that only this test uses"
        client_id = "workbench"
        client_secret = "any"
        server_metadata_url = "{provider}/.well-known/openid-configuration"
    """)

    def log_in(email):
        person = visit(server, "?venue=v00")
        person.page.get_by_role("button", name="Log in").click()
        person.page.locator("input[name=sub]").fill(email)
        person.outside.clear()  # the provider's own stylesheet
        person.page.get_by_role("button", name="Authorize").click()
        return person

    with server:
        log_in("stranger@example.com").sees("has no role in this workspace")
        annotator = log_in("annotator@example.org")
        annotator.sees("annotator@example.org, annotator")
        expect(menu_of(annotator)).to_have_count(2)
        annotator.go("?venue=v00").click(*town.at(25, 25))
        annotator.press("Enter")
    assert Desk(unlabelled).standing("v00").counts.author == "annotator@example.org"


def test_a_proxys_header_gives_the_role_at_each_action(labelled, serve, visit):
    settings = labelled.path / "settings.toml"
    settings.write_text(f'[access]\nlogin = "proxy"{ROLES}')
    server = serve(labelled)
    visit(server).sees("Open the app through its proxy")

    person = visit(
        server, "train", extra_http_headers={"X-Forwarded-Email": "engineer@example.org"}
    )
    button = person.page.get_by_role("button", name="Train", exact=True)
    expect(button).to_be_visible()
    settings.write_text(settings.read_text().replace("engineer@", "another@"))
    button.click()
    expect(menu_of(person)).to_have_count(2)
    assert labelled.runs().empty
