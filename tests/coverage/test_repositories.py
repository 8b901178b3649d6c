"""Local repositories, and mirrors of remotes that these tests serve on loopback."""

import os
import threading

import asyncssh
import pytest
from support.coverage import Project, counts_of
from support.git_servers import https_server, make_certificate, ssh_server
from support.tools import eventually

TOKEN = "a-token-for-git"
REPORT = {"/build/src/a.c": {1: 1}}


def first_line(project, collection):
    return project.file(collection, "src/a.c")["lines"][0]["text"]


def fetch_error(project):
    return project.post(f"/repositories/{project.id}/fetch")["fetch_error"]


@pytest.fixture
def secluded(new_server, tmp_path):
    """A server whose account has no SSH keys or hosts, and trusts only the test's certificate."""
    server = new_server()
    (tmp_path / "home/.ssh").mkdir(parents=True)
    server.env |= {
        "HOME": tmp_path / "home",
        "SSH_AUTH_SOCK": "",
        "SSL_CERT_FILE": make_certificate(tmp_path),
    }
    server.add_admin()
    return server.start()


@pytest.fixture
def address(secluded, repo, tmp_path):
    repo.commit({"src/a.c": "first\n"})
    with https_server(tmp_path, secluded.env["SSL_CERT_FILE"], TOKEN) as root:
        yield f"{root}/proj"


def test_repo_add_list_and_remove(server, repo, tmp_path):
    repo.commit({"src/a.c": "a\n"})
    server.command("repo", "add", "proj", "proj", "--product", "packets", cwd=tmp_path)
    [added] = server.get("/repositories")
    assert (added["location"], added["products"]) == (str(repo.path.resolve()), ["packets"])
    assert server.add_user("reader", "--viewer").get("/repositories")[0]["location"] is None
    repo.git("init", "--object-format=sha256", str(tmp_path / "sha256"))
    repo.git("init", str(tmp_path / "reftable"))
    # As `git init --ref-format=reftable` does from git 2.45.
    with (tmp_path / "reftable/.git/config").open("a") as config:
        config.write("[core]\nrepositoryformatversion = 1\n[extensions]\nrefstorage = reftable\n")
    for name, location, cause in [
        ("other", tmp_path / "sha256", "named by SHA-256"),
        ("other", tmp_path / "reftable", "in the reftable format"),
        ("proj", repo.path, "already"),
        ("other", tmp_path / "none", "no folder"),
        ("other", repo.path / "src", "not the top of a git repository"),
        ("other", "ftp://127.0.0.1/proj", "ftp://"),
    ]:
        assert cause in server.command("repo", "add", name, location, status=2).stderr
    assert server.command("repo", "list").stdout.startswith("proj\t")
    server.command("repo", "remove", "proj")
    assert server.get("/repositories") == []


def test_a_mirror_is_fetched_when_a_revision_is_unknown(secluded, repo, address):
    project = Project(secluded, address, secret=TOKEN)
    first = project.upload(REPORT)
    second = project.upload(REPORT, revision=repo.commit({"src/a.c": "second\n"}))
    repo.commit({"src/a.c": "third\n"})
    third = project.upload(REPORT, revision="main")

    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    repo.git("checkout", "--detach")
    proposed = repo.commit({"src/a.c": "proposed\n"})
    repo.git("update-ref", "refs/pull/1/head", proposed)
    repo.git("checkout", "main")
    fourth = project.upload(REPORT, revision=proposed)
    assert [first_line(project, it) for it in [first, second, third, fourth]] == [
        "first",
        "second",
        "third",
        "proposed",
    ]

    secluded.settle()
    project.delete(f"/repositories/{project.id}")
    assert list((secluded.data / "mirrors").iterdir()) == []


@pytest.mark.sqlite_only
def test_a_hanging_remote_does_not_hide_mirrored_source(secluded, repo, tmp_path):
    head, gate = repo.commit({"src/a.c": "first\n"}), threading.Lock()
    with https_server(tmp_path, secluded.env["SSL_CERT_FILE"], TOKEN, gate) as root:
        project = Project(secluded, f"{root}/proj", secret=TOKEN)
        project.patch(f"/repositories/{project.id}", products=["demo"])
        crash = secluded.submit("Segmentation fault", version="0123abcd")["id"]
        secluded.settle()
        # The last fetch is long enough ago for a page to cause another.
        os.utime(next(secluded.data.glob("mirrors/*/crashyard-fetch")), (0, 0))
        with gate:
            assert project.get(f"/crashes/{crash}/source")["revision"] == head
            assert project.get("/repositories")[0]["fetch_error"] is None


def test_coverage_that_came_while_the_token_was_wrong_is_mapped_later(secluded, address):
    project = Project(secluded, address, secret="stale")
    assert fetch_error(project) == "the remote refuses the token"
    collection = project.upload(REPORT)
    file = project.file(collection, "<outside>/build/src/a.c")
    assert (file["source"], counts_of(file)) == ("missing_repository", {1: 1})
    assert "could not be read" in project.detail(collection)["warnings"][0]

    project.patch(f"/repositories/{project.id}", secret=f"someone:{TOKEN}")
    eventually(lambda: first_line(project, collection) == "first")
    assert project.detail(collection)["warnings"] == []


def test_a_token_is_never_shown_and_stays_with_its_host(secluded, address):
    project = Project(secluded, address.replace("://", f"://someone:{TOKEN}@"))
    assert fetch_error(project) is None
    [shown] = project.get("/repositories")
    assert (shown["location"], shown["has_secret"]) == (address, True)
    with https_server(secluded.folder, secluded.env["SSL_CERT_FILE"], TOKEN) as elsewhere:
        assert not project.patch(f"/repositories/{project.id}", location=f"{elsewhere}/proj")["has_secret"]
        assert "none is set" in fetch_error(project)
        secluded.settle()
    assert TOKEN not in secluded.log()


def test_repo_add_keeps_only_a_remote_that_it_can_fetch(secluded, address, tmp_path):
    add = ["repo", "add", "proj", address, "--token-stdin"]
    assert "refuses the token" in secluded.command(*add, input="stale\n", status=2).stderr
    assert secluded.get("/repositories") == []
    secluded.command(*add, input=f"{TOKEN}\r\n")
    assert secluded.get("/repositories")[0]["fetched"]

    (tmp_path / "stranger").mkdir()
    with https_server(tmp_path, make_certificate(tmp_path / "stranger"), TOKEN) as root:
        assert "SSL_CERT_FILE" in fetch_error(Project(secluded, f"{root}/proj", "other", secret=TOKEN))
        secluded.settle()


def test_a_redirect_is_followed_only_on_the_same_host(secluded, address, repo, tmp_path):
    root = address.removesuffix("/proj")
    (tmp_path / "old").write_text("/proj")
    project = Project(secluded, f"{root}/old", secret=TOKEN)
    assert fetch_error(project) is None
    repo.commit({"src/a.c": "second\n", "large": os.urandom(1 << 20).hex()})
    assert fetch_error(project) is None
    assert first_line(project, project.upload(REPORT)) == "second"

    with https_server(tmp_path, secluded.env["SSL_CERT_FILE"], TOKEN) as elsewhere:
        (tmp_path / "old").write_text(f"{elsewhere}/proj")
        assert fetch_error(project).startswith(f"the remote redirects to {elsewhere}/proj")
    (tmp_path / "old").write_text("/old")
    assert fetch_error(project) == "the remote redirects without end"
    (tmp_path / "old").unlink()
    assert fetch_error(project) == "the remote answers 404 Not Found"
    secluded.settle()


def test_ssh_needs_a_known_host_and_an_accepted_key(secluded, repo, tmp_path):
    repo.commit({"src/a.c": "first\n"})
    host_key, key, other_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(3))
    with ssh_server(repo.path, host_key, key) as port:
        project = Project(
            secluded, f"ssh://git@127.0.0.1:{port}/proj", secret=other_key.export_private_key().decode()
        )
        assert "known_hosts" in fetch_error(project)
        (tmp_path / "home/.ssh/known_hosts").write_text(
            f"[127.0.0.1]:{port} {host_key.export_public_key().decode()}"
        )
        assert "refuses the key" in fetch_error(project)

        route = f"/repositories/{project.id}"
        project.patch(route, secret=key.export_private_key().decode().replace("\n", "\r\n"))
        assert not fetch_error(project)
        assert first_line(project, project.upload(REPORT)) == "first"

        project.patch(route, secret="")
        assert "server's account" in fetch_error(project)
        key.write_private_key(tmp_path / "home/.ssh/id_ed25519")
        (tmp_path / "home/.ssh/id_ed25519").chmod(0o644)
        repo.commit({"src/a.c": "second\n", "large": os.urandom(1 << 20).hex()})
        assert fetch_error(project) is None
        assert first_line(project, project.upload(REPORT)) == "second"
        secluded.settle()
        assert not list(secluded.data.glob("mirrors/*/crashyard-keys"))
