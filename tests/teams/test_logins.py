"""Passwords, cookies, TLS, a reverse proxy and single sign-on."""

import re
import ssl
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from support.backends import certificate, free_ports, listens
from support.server import ADMIN, PASSWORD, Client
from support.tools import eventually, require


def test_failed_logins_are_throttled(server):
    visitor = Client(server.url)
    for _ in range(10):
        visitor.post("/session", username=ADMIN, password="wrong", status=401)
    visitor.post("/session", username=ADMIN, password=PASSWORD, status=429)
    server.advance_clock(61)
    visitor.post("/session", username=ADMIN, password=PASSWORD)


def test_weak_passwords_and_names_that_differ_only_in_case_are_refused(new_server):
    server = new_server().start()
    key = eventually(lambda: re.search(r"key=(\w+)", server.log()))[1]
    assert (
        "10 characters" in server.post("/setup", key=key, username="Zoë", password="a", status=400)["detail"]
    )
    server.post("/setup", key=key, username="Zoë", password=PASSWORD)
    server.put("/account/password", current=PASSWORD, new="a", status=400)
    server.patch("/admin/users/1", password="a", status=400)
    for name, password, status in [
        ("other", "a", 400),
        ("a long name", "A long name", 400),
        ("ZOË", PASSWORD, 409),
    ]:
        server.post("/admin/users", username=name, password=password, role="viewer", status=status)
    assert "already" in server.command("user", "add", "zoë", "--password-stdin", input="a", status=2).stderr


def test_a_form_on_another_site_cannot_use_the_cookie(server):
    browser = Client(server.url)
    cookie = browser.request(
        "POST", "/api/v1/session", json={"username": ADMIN, "password": PASSWORD}
    ).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite" in cookie
    assert (
        browser.request(
            "POST", "/api/v1/account/seen", data="{}", headers={"Content-Type": "text/plain"}
        ).status_code
        == 403
    )
    browser.post("/account/seen")


def test_tokens_expire_and_are_revoked_and_it_is_all_in_the_audit_log(server):
    other = server.add_user("other")
    brief = Client(server.url, other.post("/account/tokens", expires_in_days=1)["secret"])
    brief.get("/bugs")
    newest = server.get("/admin/tokens")[0]
    assert newest["user"] == "other" and newest["token"]["last_used"]
    server.advance_clock(86_401)
    brief.get("/bugs", status=401)
    server.delete(f"/admin/tokens/{other.get('/account/tokens')[-1]['id']}")
    server.patch("/admin/users/2", disabled=True)
    other.get("/bugs", status=401)
    server.patch("/admin/users/1", role="viewer", status=409)
    assert len(server.get("/admin/audit")) >= 5 and server.get("/events") == []


def test_tls(new_server, tmp_path):
    authority, chain, key = certificate(tmp_path)
    server = new_server()
    server.add_admin()
    server.http.verify = str(authority)
    server.start("--tls-cert", str(chain), "--tls-key", str(key))
    assert server.url.startswith("https://")
    assert (
        "Secure"
        in server.request("POST", "/api/v1/session", json={"username": ADMIN, "password": PASSWORD}).headers[
            "Set-Cookie"
        ]
    )


def test_a_renewed_certificate_is_served_once_its_key_is_there(new_server, tmp_path):
    authority, chain, key = certificate(tmp_path)
    (tmp_path / "renewed").mkdir()
    _, new_chain, new_key = certificate(tmp_path / "renewed")
    server = new_server()
    server.http.verify = str(authority)
    server.start("--tls-cert", str(chain), "--tls-key", str(key))
    address, old = ("127.0.0.1", urlsplit(server.url).port), chain.read_text()
    assert ssl.get_server_certificate(address) == old

    chain.write_text(new_chain.read_text())
    assert ssl.get_server_certificate(address) == old
    key.unlink()
    assert ssl.get_server_certificate(address) == old
    key.write_text(new_key.read_text())
    assert ssl.get_server_certificate(address) == new_chain.read_text()
    eventually(lambda: "keeping the earlier certificate: the key does not fit" in server.log())


def test_links_and_cookies_are_right_behind_nginx(new_server, tmp_path):
    authority, chain, key = certificate(tmp_path)
    (port,) = free_ports(1)
    public, server = f"https://127.0.0.1:{port}", new_server()
    server.add_admin()
    server.start("--public-url", public)
    folders = "".join(
        f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {tmp_path}/pid; events {{}}
        http {{ access_log off; {folders} server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate {chain}; ssl_certificate_key {key};
            location / {{ proxy_pass {server.url}; }}
        }} }}""")
    nginx = subprocess.Popen([require("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"])
    try:
        eventually(lambda: listens(port))
        outside = Client(public, server.token)
        outside.http.verify = str(authority)
        outside.submit("one"), outside.submit("two")
        assert (
            outside.request("GET", "/crashmanager/rest/crashes/?limit=1")
            .json()["next"]
            .startswith(f"{public}/crashmanager/")
        )
        assert (
            "Secure"
            in outside.request(
                "POST", "/api/v1/session", json={"username": ADMIN, "password": PASSWORD}
            ).headers["Set-Cookie"]
        )
    finally:
        nginx.terminate()
        nginx.wait()


@pytest.fixture
def with_provider(new_server):
    server, (port, server_port) = new_server(), free_ports(2)
    server.add_admin()
    server.port, server.env["CRASHYARD_OIDC_CLIENT_SECRET"] = server_port, "a secret"
    provider = subprocess.Popen(
        [
            require("node"),
            Path(__file__).with_name("provider.mjs"),
            str(port),
            f"http://127.0.0.1:{server_port}",
        ]
    )
    try:
        eventually(lambda: listens(port))
        yield lambda *flags: server.start(
            "--oidc-issuer", f"http://127.0.0.1:{port}", "--oidc-client-id", "crashyard", *flags
        )
    finally:
        provider.terminate()
        provider.wait()


def sign_on(server, name):
    """Goes through the provider's forms as a browser would. Returns the client, and where it ends."""
    client = Client(server.url)
    page = client.request("GET", "/oidc/login/?next=/inbox/")
    for fields in ({"prompt": "login", "login": name, "password": "any"}, {"prompt": "consent"}):
        page = client.http.post(re.search(r'<form[^>]* action="([^"]+)"', page.text)[1], data=fields)
    return client, page.url


def test_single_sign_on_makes_a_user_and_takes_over_no_account(with_provider):
    server = with_provider("--oidc-role", "viewer")
    for _ in range(2):
        client, url = sign_on(server, "newcomer")
        assert url == f"{server.url}/inbox/"
        assert [client.get("/session")["user"][name] for name in ("id", "name", "role")] == [
            2,
            "newcomer",
            "viewer",
        ]
    user = sign_on(server, "Admin")[0].get("/session")["user"]
    assert (user["name"], user["role"]) == ("Admin-2", "viewer")
    for name in ("auth0", "cognito", "zitadel"):
        assert sign_on(server, name)[0].get("/session")["user"]["name"] == name
    assert "another%20application" in sign_on(server, "stray")[1]
    assert "/login/?error=" in requests.get(f"{server.url}/oidc/callback/?code=x&state=y").url


def test_a_new_user_of_single_sign_on_waits_for_an_admin(with_provider):
    server = with_provider()
    assert "/login/?error=" in sign_on(server, "newcomer")[1]
    server.patch("/admin/users/2", disabled=False)
    assert sign_on(server, "newcomer")[0].get("/session")["user"]["name"] == "newcomer"


@pytest.mark.parametrize("route", ["/account/tokens", "/admin/tokens"])
def test_a_tokens_children_are_no_wider_and_end_with_it(server, route):
    def child(parent, **fields):
        made = parent.post("/account/tokens", **fields)
        return Client(server.url, made["secret"]), made["token"]

    brief, made = child(server, expires_in_days=1, scope={"products": ["a", "b"]})
    endless, first = child(brief)
    long, second = child(endless, expires_in_days=400, scope={"products": ["b", "c"]})
    assert first["expires"] == second["expires"] == made["expires"]
    assert (first["scope"]["products"], second["scope"]["products"]) == (["a", "b"], ["b"])
    server.delete(f"{route}/{made['id']}")
    for gone in (brief, endless, long):
        gone.get("/bugs", status=401)
    assert len(server.get("/account/tokens")) == 1


def test_blank_passwords_and_names_that_look_the_same_are_refused(server):
    user = {"role": "viewer", "scope": {}, "password": "a good password"}
    server.post("/admin/users", **user | {"password": " " * 10}, username="blank", status=400)
    server.post("/admin/users", **user, username="Ren\u00e9")
    server.post("/admin/users", **user, username="Rene\u0301", status=409)
