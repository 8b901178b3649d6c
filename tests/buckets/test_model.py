"""Random changes, after which every count and membership equals a naive recomputation."""

import json
import random
from collections import Counter

import pytest
from support.server import crash
from support.tools import asan_log
from support.triage import all_bugs, all_crashes

NAMES = ["alpha", "beta", "gamma", "delta"]


def random_signature(rng):
    symptoms = [{"type": "stackFrames", "functionNames": rng.choices([*NAMES, "?"], k=rng.randint(1, 2))}]
    return json.dumps(
        {"symptoms": symptoms + ([{"type": "testcase", "value": "x"}] if rng.random() < 0.3 else [])}
    )


def frames_match(names, stack):
    if not names:
        return True
    if names[0] == "?":
        return frames_match(names[1:], stack) or bool(stack) and frames_match(names[1:], stack[1:])
    return bool(stack) and names[0] in stack[0] and frames_match(names[1:], stack[1:])


def matches(signature, stack, testcase):
    frames, *more = json.loads(signature)["symptoms"]
    return frames_match(frames["functionNames"], stack) and (not more or "x" in testcase)


def change(server, rng, sent):
    buckets = [it["id"] for it in server.request("GET", "/crashmanager/rest/buckets/").json()]
    groups = [bug["group"] for bug in all_bugs(server) if bug["group"]]
    action = rng.choice(
        ["submit"] * 3 + ["create", "edit", "remove", "merge", "split", "undo", "undo", "delete", "rank"]
    )
    if action == "submit":
        new = [
            ([*rng.sample(NAMES, 2), "main"], rng.choice("xy") * rng.randint(1, 9))
            for _ in range(rng.randint(1, 8))
        ]
        crashes = [crash(asan_log(*stack), testcase=text, tool=rng.choice("ab")) for stack, text in new]
        sent.update(zip([receipt["id"] for receipt in server.submit_all(crashes)], new, strict=True))
    elif action == "create":
        server.post("/buckets", signature=random_signature(rng))
    elif action == "edit" and buckets:
        server.patch(f"/buckets/{rng.choice(buckets)}", signature=random_signature(rng))
    elif action == "remove" and buckets:
        server.delete(f"/buckets/{rng.choice(buckets)}")
    elif action == "merge" and len(groups) > 1:
        assert server.request(
            "POST", "/api/v1/group-merges", json={"groups": rng.sample(groups, 2)}
        ).status_code in (200, 409)
    elif action == "split" and groups:
        group = server.get(f"/groups/{rng.choice(groups)}")
        body = {"variants": [rng.choice(group["variants"])["key"]]}
        assert server.request("POST", f"/api/v1/groups/{group['id']}/split", json=body).status_code in (
            200,
            400,
        )
    elif action == "undo" and (
        events := [event["id"] for event in server.get("/events") if event["undoable"]]
    ):
        assert server.request(
            "POST", f"/api/v1/events/{rng.choice(events[:3])}/undo", json={}
        ).status_code in (200, 409)
    elif action == "delete" and sent:
        del sent[(id := rng.choice(sorted(sent)))]
        server.delete(f"/crashes/{id}")
    elif action == "rank" and sent:
        server.patch(f"/crashes/{rng.choice(sorted(sent))}", testcase_quality=rng.randint(-2, 2))


def compare(server, sent):
    crashes = all_crashes(server)
    buckets = {it["id"]: it for it in server.request("GET", "/crashmanager/rest/buckets/").json()}
    assert sorted(it["id"] for it in crashes) == sorted(sent)
    for it in crashes:
        matching = [id for id, bucket in buckets.items() if matches(bucket["signature"], *sent[it["id"]])]
        assert it["bucket"] in (matching or [None]), (it, buckets)
    assert {id: it["size"] for id, it in buckets.items() if it["size"]} == Counter(
        it["bucket"] for it in crashes if it["bucket"]
    )
    bugs = [bug for bug in all_bugs(server) if bug["count"]]
    assert {bug["id"]: bug["count"] for bug in bugs} == Counter(it["bug"] for it in crashes)
    for bug in bugs:
        own = [it for it in crashes if it["bug"] == bug["id"]]
        best = min(own, key=lambda it: (it["testcase"]["quality"], it["testcase"]["size"], -it["id"]))
        assert (bug["best_testcase"]["crash"], sum(bug["trend"])) == (best["id"], len(own))
        assert (bug["first_seen"], bug["last_seen"]) == (own[0]["created"], own[-1]["created"])
    of_tool = [it for it in crashes if it["tool"] == "a"]
    query = json.dumps({"op": "AND", "tool__name": "a"})
    assert server.request("GET", "/crashmanager/rest/crashes/", params={"query": query}).json()[
        "count"
    ] == len(of_tool)
    for sort in ("newest", "smallest"):
        assert server.get("/crashes", tool="a", sort=sort)["total"] == len(of_tool)
        for middle in crashes[len(crashes) // 2 :][:1]:
            later = [it for it in crashes if it["created"] >= middle["created"]]
            assert server.get("/crashes", since=middle["created"], sort=sort)["total"] == len(later)
            in_bug = server.get("/crashes", since=middle["created"], bug=middle["bug"], sort=sort)
            assert in_bug["total"] == sum(it["bug"] == middle["bug"] for it in later)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_counts_and_memberships_equal_a_recomputation(server, seed):
    rng, sent = random.Random(seed), {}
    for _ in range(15):
        for _ in range(10):
            change(server, rng, sent)
        server.settle()
        compare(server, sent)
    server.command("check")
