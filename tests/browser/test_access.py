import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests import town
from tests.browser.driver import Server, free_port, wait_for_port
from workbench.labeling.session import LabelingSession

ROLES = """
annotators = ["*@example.org"]
reviewers = ["reviewer@example.org"]
engineers = ["engineer@example.org"]
"""


def menu_of(person):
    return person.page.get_by_test_id("stTopNavLink").filter(visible=True)


def assert_download_is_refused(page, button):
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    page.get_by_role("button", name=button).click()
    expect(page.get_by_text("Failed to generate file")).to_be_visible()
    assert downloads == []


@pytest.fixture
def provider():
    port = free_port()
    command = [sys.executable, "-m", "oidc_provider_mock", "--port", str(port)]
    for email in ("stranger@example.com", "reviewer@example.org"):
        claims = {"sub": email, "email": email, "email_verified": True}
        command += ["--user-claims", json.dumps(claims)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port, process)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_logging_in_and_out_through_a_real_provider(trained, provider, visit, tmp_path):
    (trained.path / "settings.toml").write_text(f'[access]\nlogin = "oidc"{ROLES}')
    server = Server(trained.path, "--no-tiles", cwd=tmp_path)
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(f"""[auth]
        redirect_uri = "{server.url}/oauth2callback"
        cookie_secret = "a secret that only this test uses"
        client_id = "workbench"
        client_secret = "any"
        server_metadata_url = "{provider}/.well-known/openid-configuration"
    """)

    def log_in(email, path=""):
        person = visit(server, path)
        person.page.get_by_role("button", name="Log in").click()
        person.page.locator("input[name=sub]").fill(email)
        person.outside.clear()  # the provider's own stylesheet
        person.page.get_by_role("button", name="Authorize", exact=True).click()
        return person

    with server:
        log_in("stranger@example.com").sees("has no role in this workspace")
        log_in("engineer@example.org").sees("has not said that engineer@example.org is a verified")
        reviewer = log_in("reviewer@example.org", "results?run=1")
        expect(reviewer.page).to_have_url(f"{server.url}/results?run=1")
        reviewer.sees("reviewer@example.org, reviewer")
        expect(menu_of(reviewer)).to_have_count(9)
        reviewer.go("?venue=v31").click(*town.label_of("v31").venue.centroid.coords[0])
        reviewer.press("Enter")
        assert LabelingSession(trained).label_state("v31").current.author == "reviewer@example.org"

        first_tab = reviewer.page
        reviewer.new_tab()
        reviewer.go("results")
        with reviewer.page.expect_download():
            reviewer.page.get_by_role("button", name="Report").click()
        with first_tab.expect_navigation():
            first_tab.get_by_role("button", name="Log out").click()
        assert_download_is_refused(reviewer.page, "Report")
        reviewer.menu("Review")
        reviewer.sees("You have logged out")
        reviewer.outside.clear()


def test_a_proxys_header_gives_the_role_at_each_action(trained, serve, visit):
    settings = trained.path / "settings.toml"
    settings.write_text(f'[access]\nlogin = "proxy"{ROLES}')
    server = serve(trained)
    visit(server).sees("Open the app through its proxy")

    person = visit(
        server, "train", extra_http_headers={"X-Forwarded-Email": "engineer@example.org"}
    )
    button = person.page.get_by_role("button", name="Train", exact=True)
    expect(button).to_be_visible()
    settings.write_text(settings.read_text().replace("engineer@", "another@"))
    button.click()
    expect(menu_of(person)).to_have_count(3)
    assert len(trained.runs()) == 1

    reviewer = visit(
        server, "results", extra_http_headers={"X-Forwarded-Email": "reviewer@example.org"}
    )
    expect(reviewer.page.get_by_role("button", name="Report")).to_be_visible()
    settings.write_text(settings.read_text().replace("reviewer@", "another@"))
    assert_download_is_refused(reviewer.page, "Report")
