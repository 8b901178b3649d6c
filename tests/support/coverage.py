"""Git repositories, reports and a client for the coverage tests."""

import os
import subprocess
from pathlib import Path
from typing import Any

import requests

from . import tools
from .server import Client

FIXTURES = tools.FIXTURES / "coverage"
REPORTS = ["lcov.info", "llvm-cov.json", "gcov.json.gz", "coveralls.json", "cobertura.xml"]

Counts = dict[int, int]
Report = dict[str, Counts] | str | bytes


def run(program: str, *arguments: object, **options: Any) -> str:
    command = [program if "/" in program else tools.require(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return str(done.stdout)


class Repo:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-b", "main")

    def git(self, *arguments: object) -> str:
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        return run("git", *settings, *arguments, cwd=self.path, env=environment).strip()

    def commit(self, files: dict[str, str | bytes | None] | None = None, message: str = "Change") -> str:
        """Writes each file, or deletes it for None. Returns the commit's id."""
        for name, content in (files or {}).items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def lcov(files: dict[str, Counts]) -> str:
    records = {
        path: "".join(f"DA:{line},{n}\n" for line, n in counts.items()) for path, counts in files.items()
    }
    return "".join(f"SF:{path}\n{lines}end_of_record\n" for path, lines in records.items())


def numbered(name: str, lines: int) -> str:
    return "".join(f"int {name}_{line} = {line};\n" for line in range(1, lines + 1))


def counts_of(file: Any) -> Counts:
    return {line["number"]: line["count"] for line in file["lines"] if "count" in line}


def lines_of(node: Any) -> tuple[int, int]:
    return node["totals"]["lines"]["covered"], node["totals"]["lines"]["total"]


def files_of(node: Any) -> dict[str, tuple[int, int]]:
    """The covered and total lines of each file below a folder."""
    if not node["folder"]:
        return {node["path"]: lines_of(node)}
    return {path: lines for child in node["children"] for path, lines in files_of(child).items()}


class Project(Client):
    """Adds a repository to a server, and is a client of its coverage."""

    def __init__(self, server: Client, location: object, name: str = "proj", **fields: Any) -> None:
        super().__init__(server.url, server.token)
        self.name = name
        self.id = self.post("/repositories", name=name, location=str(location), **fields)["id"]

    def try_upload(self, report: Report, **fields: Any) -> requests.Response:
        text = lcov(report) if isinstance(report, dict) else report
        body = text.encode() if isinstance(text, str) else text
        return self.request(
            "POST", "/api/v1/collections", params={"repository": self.name} | fields, data=body
        )

    def upload(self, report: Report, **fields: Any) -> int:
        reply = self.try_upload(report, **fields)
        assert reply.status_code == 200, reply.text
        return int(reply.json()["collection"]["id"])

    def detail(self, collection: int) -> Any:
        return self.get(f"/collections/{collection}")

    def files(self, collection: int, **parameters: Any) -> dict[str, tuple[int, int]]:
        return files_of(self.get(f"/collections/{collection}/folder", depth=4, **parameters))

    def file(self, collection: int, path: str) -> Any:
        return self.get(f"/collections/{collection}/file", path=path)

    def configure(self, directives: str, **fields: Any) -> Any:
        return self.post(
            "/report-configurations", repository=self.name, description="", directives=directives, **fields
        )
