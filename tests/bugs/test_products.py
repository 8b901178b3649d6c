"""A bucket of two products: a fix is of one of them, and retention keeps something of each."""

import pytest
from support.server import Client, crash
from support.tools import asan_log
from support.triage import add_bucket, all_bugs, all_crashes, bug, change

LOG = asan_log("decode", "main")


@pytest.fixture
def shared(server):
    server.submit(LOG, product="library", version="1.0")
    server.submit(LOG, product="browser", version="120")
    return add_bucket(server, "decode")["bug"]


def after(server, id, product, version):
    server.submit(LOG, product=product, version=version)
    server.settle()
    return bug(server, id)["state"]


@pytest.mark.parametrize("named", [{}, {"product": "library"}])
def test_another_products_build_does_not_regress_a_fix(server, shared, named):
    change(server, shared, state="fixed", fixed_in="1.1", **named)
    assert [after(server, shared, "browser", version) for version in ("120", "121")] == ["fixed", "fixed"]
    lifecycle = server.get(f"/bugs/{shared}/lifecycle")
    assert (lifecycle["fix"]["product"], lifecycle["unfixed"]) == ("library", ["browser"])
    assert [all_bugs(server, product=name)[0]["state"] for name in ("library", "browser")] == [
        "fixed",
        "confirmed",
    ]
    assert server.get(f"/bugs/{shared}/evidence")["verdict"] != "not_fixed"
    assert after(server, shared, "library", "1.2") == "regressed"


def test_a_bug_is_listed_as_open_until_each_product_has_a_fix(server, shared):
    def listed(client, **filters):
        return [
            (it["state"], it["partly_fixed"]) for it in client.get("/bugs", state="open", **filters)["bugs"]
        ]

    user = Client(server.url, server.post("/account/tokens", scope={"products": ["library"]})["secret"])
    change(server, shared, state="fixed", fixed_in="1.1")
    assert (listed(server), listed(server, product="browser")) == ([("fixed", True)], [("confirmed", False)])
    assert listed(user) == listed(server, product="library") == []
    assert server.post("/bugs/changes", bugs=[shared], state="confirmed")["changed"] == 0
    assert listed(server) == [("fixed", True)]
    change(server, shared, state="fixed", fixed_in="122")
    assert listed(server) == []


def test_a_fix_is_lost_neither_to_another_products_user_nor_to_a_stale_page(server, shared):
    user = Client(server.url, server.post("/account/tokens", scope={"products": ["browser"]})["secret"])
    change(server, shared, state="fixed", fixed_in="1.1")
    change(user, shared, state="regressed", status=400)
    change(server, shared, state="regressed", product="browser", status=400)
    change(user, shared, fixed_in="122")
    change(
        server, shared, reopen=True, seen=[{"id": shared, "state": "fixed", "fixed_in": ["1.1"]}], status=409
    )
    assert len(server.get(f"/bugs/{shared}/lifecycle")["fixes"]) == 2


def test_each_product_has_its_own_fix(server, shared):
    change(server, shared, state="fixed", fixed_in="1.1")
    change(server, shared, state="fixed", fixed_in="122")
    fixes = server.get(f"/bugs/{shared}/lifecycle")["fixes"]
    assert {it["product"]: it["version"] for it in fixes} == {"library": "1.1", "browser": "122"}
    assert [after(server, shared, "browser", version) for version in ("121", "122")] == ["fixed", "regressed"]
    change(server, shared, state="fixed", fixed_in="9", product="absent", status=400)


def test_retention_keeps_the_best_of_each_path_product_and_target_and_what_was_replayed(server):
    add_bucket(server, "decode")
    server.submit(LOG, testcase="the first")
    rare = [{"product": "other"}, {"target": "second"}]
    kept = [server.submit(asan_log("decode", "rarely", "main"), testcase="a long input")["id"]]
    for fields in rare:
        server.submit(LOG, testcase="a longer input", **fields)
        kept.append(server.submit(LOG, testcase="a long input", **fields)["id"])
    kept.append(server.submit(LOG, testcase="replayed")["id"])
    replay = {"version": "2", "machine": "m", "outcome": "gone", "runs": 1, "hits": 0}
    server.post(f"/crashes/{kept[-1]}/repro", **replay)
    newest = server.submit_all([crash(LOG, testcase="x")] * 20)[-1]["id"]
    server.command("prune", "--keep-newest", 1)
    assert [it["id"] for it in all_crashes(server)] == [1, *kept, newest]
    assert all_bugs(server)[0]["count"] == 27
    server.command("check")


def test_a_regression_is_of_one_product_too(server, shared):
    def states():
        return [all_bugs(server, product=name)[0]["state"] for name in ("library", "browser")]

    for version in ("1.1", "122"):
        change(server, shared, state="fixed", fixed_in=version)
    after(server, shared, "browser", "123")
    assert states() == ["fixed", "regressed"]
    after(server, shared, "library", "1.2")
    assert states() == ["regressed", "regressed"]
    change(server, shared, state="fixed", fixed_in="124", product="browser")
    assert states() == ["regressed", "fixed"]


def test_a_user_of_one_product_sees_and_changes_only_its_fix(server, shared):
    user = Client(server.url, server.post("/account/tokens", scope={"products": ["browser"]})["secret"])
    change(server, shared, state="fixed", fixed_in="1.1")
    assert [it["state"] for it in user.get("/bugs")["bugs"]] == [bug(user, shared)["state"]] == ["confirmed"]
    change(user, shared, state="fixed", fixed_in="9", product="library", status=400)
    change(user, shared, state="fixed", fixed_in="1.5")
    assert len(server.get(f"/bugs/{shared}/lifecycle")["fixes"]) == 2
    change(user, shared, reopen=True)
    assert [(it["product"], it["version"]) for it in server.get(f"/bugs/{shared}/lifecycle")["fixes"]] == [
        ("library", "1.1")
    ]


def test_a_user_of_one_product_can_tell_what_was_done_to_a_bug_since_merged(server):
    own, other = (server.submit(LOG, product=name)["bug"] for name in ("library", "browser"))
    for id in own, other:
        change(server, id, state="confirmed")
    add_bucket(server, "decode", bug=own)
    server.settle()
    user = Client(server.url, server.post("/account/tokens", scope={"products": ["library"]})["secret"])
    events = [it for it in user.get("/events", bug=own) if it["kind"] == "triage.state"]
    assert [(it["bugs"][0]["id"], bool(it["bugs"][0]["title"])) for it in events] == [
        (other, False),
        (own, True),
    ]


@pytest.mark.parametrize("host", ["library", "browser"])
def test_a_bucket_that_joins_two_products_keeps_the_fix_of_one(server, host):
    bugs = {name: server.submit(LOG, product=name, version="1.0")["bug"] for name in ("library", "browser")}
    change(server, bugs["library"], state="verified", fixed_in="1.1")
    change(server, bugs["browser"], state="confirmed")
    add_bucket(server, "decode", bug=bugs[host])
    server.settle()
    assert [all_bugs(server, product=name)[0]["state"] for name in bugs] == ["verified", "confirmed"]
    assert [it["id"] for it in server.get("/bugs", state="open")["bugs"]] == [bugs[host]]
    assert after(server, bugs[host], "library", "1.2") == "regressed"


def test_a_replay_takes_the_testcase_of_its_own_product(server, shared):
    crashes = {name: server.submit(LOG, product=name, testcase=name)["id"] for name in ("library", "browser")}
    for product, id in crashes.items():
        for choice in ({"bug": shared}, {"bucket": 1}):
            assert [it["crash"] for it in server.get("/repro/cases", product=product, **choice)["cases"]] == [
                id
            ]
