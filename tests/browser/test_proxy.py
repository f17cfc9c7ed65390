"""The manual's nginx configuration in front of the real app, and what the server asks of others."""

import os
import shutil
import subprocess
import sys
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from tests import town
from tests.browser.driver import Server, free_port, wait_for_port
from tests.test_manual import ROOT, blocks

SETTINGS = '[access]\nlogin = "proxy"\nengineers = ["ml@example.org"]\n'
# Streamlit accepts pages of 127.0.0.1 whatever the Host header says, which would hide a mistake.
NGINX_HOST = "127.0.0.2"

SERVE_WITHOUT_A_NETWORK = """
import socket, sys

def refuse_and_record(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host not in ("127.0.0.1", "localhost"):
            with open("attempts.txt", "a") as file:
                print(host, file=file)
            raise OSError("refused by the test")

sys.addaudithook(refuse_and_record)
bind = socket.socket.bind
socket.socket.bind = lambda self, to: bind(
    self, ("::1" if self.family == socket.AF_INET6 else "127.0.0.1", to[1])
)

from workbench.cli import main
main()
"""


@pytest.fixture
def nginx(tmp_path):
    """Starts nginx with the manual's configuration, changing only its addresses and folder."""
    program = shutil.which("nginx")
    if program is None or sys.platform != "linux":
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs nginx, on Linux")
    processes = []

    def start(server, connect_from):
        port = free_port()
        (site,) = blocks(ROOT / "docs/team.md", "nginx")
        site = site.replace("listen 443", f"listen {NGINX_HOST}:{port}")
        site = site.replace("http://127.0.0.1:8501", server.url)
        site = site.replace("/etc/nginx", str(tmp_path))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {folders} proxy_bind {connect_from};\n{site} }}"
        )
        (tmp_path / "pins.htpasswd").write_text("ml@example.org:{PLAIN}secret\n")
        certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout pins.key"
        subprocess.run(
            [*certify.split(), "-out", "pins.crt"], cwd=tmp_path, check=True, capture_output=True
        )
        processes.append(subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf"]))
        wait_for_port(port, processes[-1], NGINX_HOST)
        return SimpleNamespace(url=f"https://{NGINX_HOST}:{port}")

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_the_app_behind_nginx(unlabelled, serve, nginx, visit, write):
    settings = unlabelled.path / "settings.toml"
    settings.write_text(SETTINGS)
    server = serve(unlabelled)

    def visit_through(proxy):
        return visit(
            proxy,
            ignore_https_errors=True,
            http_credentials={"username": "ml@example.org", "password": "secret"},
        )

    person = visit_through(nginx(server, connect_from="127.0.0.1"))
    person.sees("ml@example.org, engineer")
    assert person.go("label").wait_for_map().on_map("return (await workbench).dots.count") > 0
    over_nginxs_default_limit = write("more.csv", town.checkins(1).assign(pad="x" * 2000).to_csv())
    person.go("data")
    with person.page.expect_response("**/_stcore/upload_file/**") as upload:
        person.page.locator("input[type=file]").set_input_files(over_nginxs_default_limit)
    assert upload.value.ok

    person = visit_through(nginx(server, connect_from="127.0.0.3"))
    person.sees("This connection came from 127.0.0.3")
    settings.write_text(f'{SETTINGS}proxies = ["127.0.0.3"]')
    person.go().sees("ml@example.org, engineer")


def test_the_server_does_not_look_up_its_public_address(unlabelled, tmp_path):
    """It is told to listen on 0.0.0.0, and patched so that it listens on loopback instead."""
    (unlabelled.path / "settings.toml").write_text(SETTINGS)
    server = Server(unlabelled.path, "--no-tiles", "--address", "0.0.0.0", cwd=tmp_path)
    server.command[1:3] = ["-c", SERVE_WITHOUT_A_NETWORK]
    handshake_through_a_proxy_that_rewrites_host = {
        "Origin": "https://pins.example.org",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
    }
    with server:
        connection = HTTPConnection("127.0.0.1", server.port)
        connection.request(
            "GET", "/_stcore/stream", headers=handshake_through_a_proxy_that_rewrites_host
        )
        assert connection.getresponse().status == 403
        connection.close()
    assert not (tmp_path / "attempts.txt").exists(), (tmp_path / "attempts.txt").read_text()
