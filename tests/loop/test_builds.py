"""Builds and corpora, to the server and back."""

import os
import random
import socket
import sqlite3

import pytest
from support.fuzzing import commit, git
from support.server import Client
from support.tools import asan_log, crashyard, eventually

DAY = 86_400


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): (path.read_bytes(), os.access(path, os.X_OK)) for path in files}


def fill(folder, *inputs):
    folder.mkdir(parents=True, exist_ok=True)
    for content in inputs:
        (folder / f"in-{content.hex()[:40]}").write_bytes(content)
    return folder


def contents(folder):
    return sorted(path.read_bytes() for path in folder.iterdir())


def test_a_build_comes_back_whole_and_only_changes_travel(server, machine, out, tmp_path):
    first, pulled = out(), tmp_path / "pulled"
    data = bytearray(random.Random(1).randbytes(20 << 20))
    fill(first / "data" / "deep", b"", b"small")
    (first / "model.bin").write_bytes(data)
    (first / "records.dict").write_text('"Rx"\n')
    (first / "alias.dict").symlink_to("records.dict")
    assert "demo 1.0, address, libfuzzer, 1 target" in machine.push(first, "1.0").stdout
    machine("build", "pull", pulled)
    assert tree(pulled) == tree(first)
    assert "0 B were new" in machine.push(first, "1.0").stderr and server.get("/builds")["total"] == 1

    data[-1] ^= 1
    (first / "model.bin").write_bytes(data)
    (first / "alias.dict").unlink()
    (pulled / "mine.txt").write_text("kept")
    assert "4.00 MiB were new" in machine.push(first, "1.1").stderr
    assert "4.00 MiB were fetched" in machine("build", "pull", pulled).stderr
    assert tree(pulled) == tree(first) | {"mine.txt": (b"kept", False)}
    machine("build", "pull", "--product-version", "1.0", pulled)
    assert (pulled / "model.bin").read_bytes()[-1] == data[-1] ^ 1
    assert (
        "no build of version 7" in machine("build", "pull", "--product-version", 7, pulled, status=2).stderr
    )
    assert "These have: demo" in machine("build", "pull", "--product", "dmeo", pulled, status=2).stderr


def test_sanitizers_are_detected_and_an_old_version_does_not_become_the_newest(server, machine, out, history):
    commits = [history.commit(message=str(number)) for number in range(3)]
    repository = server.post("/repositories", name="source", location=str(history.folder))
    server.patch(f"/repositories/{repository['id']}", products=["demo"])
    for version in commits[2], commits[0], commits[1]:
        machine.push(out(), version)
    for kind in "undefined", "coverage", "none", "afl":
        machine.push(out(kind=kind), commits[0])
    newest = {
        (it["sanitizer"], it["engine"]): it["version"] for it in server.get("/builds", newest=True)["builds"]
    }
    assert newest.pop(("address", "libfuzzer")) == commits[2]
    assert sorted(newest) == [
        ("address", "afl++"),
        ("coverage", "libfuzzer"),
        ("none", "libfuzzer"),
        ("undefined", "libfuzzer"),
    ]
    assert commits[2] in machine("build", "pull", "any").stdout
    assert (
        ", undefined,"
        in machine("build", "pull", "--sanitizer", "ubsan", "--product-version", commits[0][:8], "any").stdout
    )


@pytest.mark.parametrize("is_shallow", [False, True])
def test_without_a_repository_the_checkout_orders_commits(
    server, machine, out, history, monkeypatch, is_shallow
):
    def push(version):
        checkout = history.folder
        if is_shallow:
            git(history.folder, "branch", "-f", "job", version)
            checkout = history.folder.with_name(version)
            git(history.folder, "clone", "--depth=1", "-b", "job", history.folder.as_uri(), checkout)
        machine.push(out(into=checkout / "out"), version)
        return [it["version"] for it in server.get("/builds")["builds"]]

    commits = []
    # A whole history also orders commits of one second, and one from a slow clock.
    for time in [0, 10, 20] if is_shallow else [10, 10, 0]:
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{1_700_000_000 + time} +0000")
        commits.append(history.commit())
    assert [push(commits[at]) for at in (2, 0, 1)][-1] == commits[::-1]

    monkeypatch.setenv("GIT_COMMITTER_DATE", "4000000000 +0000")
    push(commit(history.folder))
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    assert push(latest := commit(history.folder))[0] == latest


def test_a_crash_of_an_old_commit_that_is_pushed_late_regresses_nothing(server, machine, out, history):
    old, broken, fix, later = (history.commit(message=str(number)) for number in range(4))

    def state_after_a_crash_on(version):
        machine.push(out("STALE", into=history.folder / "out"), version)
        server.submit(asan_log("parse"), version=version)
        server.settle()
        return server.get("/bugs/1")["bug"]["state"]

    assert state_after_a_crash_on(broken) == "new"
    machine.push(out(into=history.folder / "out"), fix)
    server.post("/bugs/changes", bugs=[1], state="fixed", fixed_in=fix)
    assert state_after_a_crash_on(old) == "fixed"
    assert f"committed before {fix[:10]}" in str(server.get("/bugs/1/evidence")["caveats"])
    assert state_after_a_crash_on(later) == "regressed"


def test_a_bad_build_is_refused_and_leaves_nothing(server, machine, out, tmp_path):
    assert "no fuzz target" in machine("build", "push", fill(tmp_path / "empty", b"x"), status=2).stderr
    (leaving := out()).joinpath("lib.so").symlink_to(
        fill(tmp_path / "elsewhere", b"secret") / "in-736563726574"
    )
    assert "leaves the build's folder" in machine("build", "push", leaving, status=2).stderr
    with (huge := out()).joinpath("sparse").open("wb") as file:
        file.truncate(33 << 30)
    assert "over the limit of 32 GiB" in machine("build", "push", huge, status=2).stderr
    for path in "../up", "/etc/x", "a/../../b":
        files = [{"path": it, "size": 0, "executable": True, "pieces": []} for it in ("t", path)]
        build = {
            "product": "demo",
            "version": "1",
            "sanitizer": "address",
            "targets": [{"name": "t", "binary": {"id": "1"}}],
        }
        assert "may leave" in server.post("/builds", files=files, status=400, **build)["detail"]
    assert "cut off" in server.call("POST", "/pieces?product=demo", 400, data=b"\xff\0\0\0abc")["detail"]
    with socket.create_connection(("127.0.0.1", server.port)) as cut:
        head = (
            f"POST /api/v1/pieces?product=demo HTTP/1.1\r\nHost: x\r\nAuthorization: Token {server.token}\r\n"
        )
        cut.sendall(f"{head}Content-Length: 900000\r\n\r\n".encode() + bytes(200_000))
    assert server.get("/builds")["total"] == 0
    checked = server.command("check")
    assert "0 blobs" in checked.stdout and checked.stderr == ""


def test_pushing_is_a_permission_of_its_own(server, machine, out, tmp_path):
    folder, triager = out(), server.add_user("triager")
    submit_only = server.command("token", "add", "admin", "--submit-only").stdout.strip()
    for token in triager.token, submit_only:
        assert "403" in machine("build", "push", folder, env={"CRASHYARD_TOKEN": token}, status=2).stderr
    machine(
        "build",
        "push",
        folder,
        env={"CRASHYARD_TOKEN": server.add_user("ci", "--viewer", "--pushes-builds").token},
    )
    machine(
        "corpus",
        "push",
        "--target",
        "records",
        fill(tmp_path / "in", b"a"),
        env={"CRASHYARD_TOKEN": submit_only},
    )
    triager.delete("/builds/1", status=403)
    piece = server.get("/builds/1")["files"][0]["pieces"]
    for scope in {"products": ["other"]}, {"tools": ["libfuzzer"]}:
        guest = Client(server.url, server.post("/account/tokens", scope=scope)["secret"])
        assert guest.get("/builds")["products"] == guest.get("/targets")["targets"] == []
        guest.get("/builds/1", status=404)
        guest.get("/corpus", product="demo", target="records", status=403)
        guest.post("/pieces/downloads", product="demo", hashes=piece, status=403)
    assert server.request(
        "POST", "/api/v1/pieces/downloads", json={"product": "other", "hashes": piece}
    ).content == bytes(4)


def test_a_corpus_is_a_set_of_inputs(server, machine, tmp_path):
    inputs = [
        b"",
        b"\0\xff",
        random.Random(2).randbytes(300_000),
        *(b"%d" % number for number in range(6000)),
    ]
    own, other = fill(tmp_path / "own", *inputs), fill(tmp_path / "other", b"1", b"only here")
    fill(own / "below", b"1")
    fill(own / ".state", b"no input")
    push, pull = (
        lambda folder, verb=verb, **how: machine("corpus", verb, "--target", "records", folder, **how)
        for verb in ("push", "pull")
    )
    assert push(own).stdout == "6,004 files, 6003 new; the corpus has 6,003 inputs\n"
    assert ", 0 new" in push(own).stdout
    assert pull(other).stdout.startswith("6002 new") and pull(other).stdout.startswith("0 new")
    assert contents(other) == sorted([*inputs, b"only here"])
    assert ", 1 new" in push(other).stdout and pull(own).stdout.startswith("1 new")
    (other / "huge").write_bytes(bytes(9 << 20))
    assert "over the limit of 8 MiB" in push(other, status=2).stderr
    assert "those of records" in machine("corpus", "pull", "--target", "recrods", "typo", status=2).stderr
    assert not (machine.home / "typo").exists()


def test_backup_and_check_cover_builds_and_corpora(server, new_server, machine, out, tmp_path):
    machine.push(folder := out(), "1.0")
    machine("corpus", "push", "--target", "records", fill(tmp_path / "in", b"a", b"b"))
    server.command("backup", tmp_path / "backup.zip")
    restored = new_server()
    restored.command("restore", tmp_path / "backup.zip")
    assert "all agree" in restored.command("check").stdout
    there = {"CRASHYARD_SERVER": restored.start().url}
    machine("build", "pull", tmp_path / "pulled", env=there)
    machine("corpus", "pull", "--target", "records", tmp_path / "inputs", env=there)
    assert tree(tmp_path / "pulled") == tree(folder) and contents(tmp_path / "inputs") == [b"a", b"b"]
    server.delete("/builds/1")
    assert " 0 blobs" in server.command("check").stdout


@pytest.mark.sqlite_only
def test_damage_is_noticed_and_an_unfinished_push_is_swept(server, machine, out):
    machine.push(out(), "1.0")
    blob = next(path for path in (server.data / "blobs").rglob("*") if path.is_file())
    blob.write_bytes(blob.read_bytes()[:-9] + bytes(9))
    assert "pieces of builds or corpora are missing or damaged" in server.command("check", status=1).stdout
    assert "damaged piece" in machine("build", "pull", "pulled", status=2).stderr
    assert list((machine.home / "pulled").iterdir()) == []
    empty_frame = bytes.fromhex("09000000 28b52ffd 2000 010000")
    server.call("POST", "/pieces?product=demo", 200, data=empty_frame)
    with sqlite3.connect(server.data / "crashyard.sqlite") as database:
        assert database.execute("SELECT COUNT(*) FROM pieces").fetchone() == (2,)
        server.advance_clock(3 * 3600)
        eventually(lambda: database.execute("SELECT COUNT(*) FROM pieces").fetchone() == (1,))


def test_retention_thins_builds_but_keeps_the_bounds_of_a_bug(server, machine, out):
    good, bad = out(), out("STALE")
    for number in range(1, 31):
        machine.push(good if number < 4 else bad, f"1.{number}")
    machine.find(bad, "1.30", b"Rx")
    machine.work()
    server.advance_clock(30 * DAY)
    assert server.get("/admin/retention/preview", keep_newest=5)["builds"] in (6, 7)
    assert "old builds" in crashyard("prune", "--keep-newest", 5, *server.storage, env=server.env).stdout
    left = {it["version"] for it in server.get("/builds")["builds"]}
    assert {"1.3", "1.4", *(f"1.{number}" for number in range(10, 31))} <= left and len(left) <= 24


def test_a_corpus_for_no_target_of_the_builds_is_taken_with_a_warning_and_can_be_deleted(
    server, machine, out
):
    def push(*flags):
        return machine("corpus", "push", *flags, machine.plant(b"a").parent).stderr

    assert push("--target", "records") == ""
    machine.push(out(), "1.0")
    assert push("--target", "records") == ""
    assert "no target recrods, so nothing fuzzes this corpus yet. They have: records" in push(
        "--target", "recrods"
    )
    assert "dmeo has no build yet. These have: demo" in push("--product", "dmeo", "--target", "records")

    def delete(product, target):
        return server.request(
            "DELETE", "/api/v1/corpus", params={"product": product, "target": target}
        ).status_code

    assert [delete("demo", "recrods"), delete("dmeo", "records")] == [200, 200]
    assert [delete("demo", "recrods"), delete("demo", "records")] == [404, 409]
    assert [(it["name"], it["corpus"]["inputs"]) for it in server.get("/targets")["targets"]] == [
        ("records", 1)
    ]
    machine("corpus", "pull", "--target", "records", "pulled")
    assert [it.read_bytes() for it in (machine.home / "pulled").iterdir()] == [b"a"]
    assert "all agree" in server.command("check").stdout


def test_names_may_be_as_long_as_the_server_takes(server, machine, out):
    machine.env["CRASHYARD_PRODUCT"], version = "é" * 255, "v" * 255
    machine.push(broken := out("STALE"), version)
    machine("corpus", "push", "--target", "records", machine.plant(b"a").parent)
    bug = machine.find(broken, version, b"Rx")
    machine("fuzz", "--for", 0.5, "--jobs", 1)
    machine.work(minimize=0.001)
    assert server.get(f"/bugs/{bug}/evidence")["life"]["rate"]["hits"] > 0
    assert (
        "longer than 255 characters" in machine("build", "pull", "--product", "p" * 256, "x", status=2).stderr
    )
