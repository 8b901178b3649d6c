"""Every route with every role. A route that is not in `routes.txt` fails here."""

import io
import re
import zipfile
from pathlib import Path

import pytest
from support.server import PASSWORD, Client
from support.tools import asan_log, crashyard
from support.triage import add_bucket

LEVELS = ["anyone", "submit", "view", "triage", "admin"]
RULES = [
    line.split()
    for line in Path(__file__).with_name("routes.txt").read_text().splitlines()
    if not line.startswith("#")
]
# Makes the routes that need parameters answer about the hidden product.
QUERY = {"product": "hidden", "stream": "stderr", "crash": 1, "tracker": "none"}
PROBES = [
    (n, query) for n in (1, 2, 3, 4) for query in ({}, QUERY, {"product": "open", "bug": n, "state": "all"})
]


def call(client, method, path, id, **options):
    return client.request(
        method, re.sub(r"\{\w+\}", str(id), path).replace("/*", "/"), allow_redirects=False, **options
    )


def test_each_route_has_a_rule():
    listed = [line.split()[:2] for line in crashyard("routes").stdout.splitlines()]
    assert sorted(listed) == sorted(rule[:2] for rule in RULES)


def test_each_role_reaches_exactly_its_routes(server):
    submitter = Client(server.url, server.command("token", "add", "admin", "--submit-only").stdout.strip())
    clients = [
        Client(server.url),
        submitter,
        server.add_user("viewer", "--viewer"),
        server.add_user("triager"),
        server,
    ]
    for method, path, level, _ in RULES:
        for held, client in enumerate(clients):
            reply = call(client, method, path, 999, json={})
            expected = held < LEVELS.index(level)
            assert (reply.status_code in (401, 403)) == expected, (method, path, LEVELS[held], reply.text)
            assert reply.status_code < 500


def test_a_restricted_user_learns_nothing_of_other_products_and_tools(server):
    for product, tool, top in [
        ("hidden", "fuzzer", "hidden_a"),
        ("open", "hidden", "hidden_b"),
        ("open", "fuzzer", "shown"),
    ]:
        names = {"product": product, "tool": tool, "version": top, "target": top}
        receipt = server.submit(asan_log(top, f"in_{top}"), testcase=top, **names)
        server.post("/fuzzers", fuzzers=[{"machine": top, **names}])
        server.post(
            f"/crashes/{receipt['id']}/repro", version=top, machine=top, outcome="gone", runs=1, hits=0
        )
        add_bucket(server, top)
        server.post("/bugs/changes", bugs=[receipt["bug"]], add_labels=[top])
        if top == "hidden_a":
            scope = {"products": ["open"], "tools": ["fuzzer"]}
            server.post("/admin/users", username="guest", password=PASSWORD, role="triager", scope=scope)
    server.submit(
        asan_log("shown", "in_shown"), product="open", tool="hidden", version="hidden_c", testcase="h"
    )
    server.settle()
    by_user = Client(server.url, server.command("token", "add", "guest").stdout.strip())
    by_token = Client(server.url, server.post("/account/tokens", scope=scope)["secret"])

    for guest in (by_user, by_token):
        for method, path, level, scoped in RULES:
            if scoped == "closed":
                assert call(guest, method, path, 1, json={}).status_code == 403, path
            elif method == "GET" and level != "anyone":
                for id, query in PROBES:
                    body = call(guest, method, path, id, params=query).content
                    if body.startswith(b"PK"):
                        archive = zipfile.ZipFile(io.BytesIO(body))
                        body = b"".join(map(archive.read, archive.namelist()))
                    assert b"hidden" not in body, (path, id, query, body)
        assert (guest.get("/crashes")["total"], [bug["count"] for bug in guest.get("/bugs")["bugs"]]) == (
            1,
            [1],
        )
        guest.delete("/crashes/1", status=404)
        guest.post("/bugs/changes", bugs=[1], state="ignored", status=404)
        guest.post("/crashes", crashes=[{"product": "hidden", "tool": "fuzzer"}], status=403)
        wider = Client(
            server.url, guest.post("/account/tokens", scope={"products": ["hidden", "open"]})["secret"]
        )
        assert wider.get("/crashes")["total"] == 1


@pytest.mark.parametrize("misspelt", [{"products": ["open"]}, {"scope": {"product": ["open"]}}])
def test_a_misspelt_restriction_is_refused(server, misspelt):
    user = {"username": "guest", "password": "a long password", "role": "viewer"}
    assert "product" in str(server.post("/admin/users", **user, **misspelt, status=400))
    server.post("/account/tokens", **misspelt, status=400)
    server.patch(f"/admin/users/{server.post('/admin/users', **user)['id']}", **misspelt, status=400)
