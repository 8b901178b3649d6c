import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.tools import crashyard, eventually, require


class Data:
    """Looks into a server's database, on SQLite and on PostgreSQL."""

    def __init__(self, server, postgres):
        self.server, self.postgres = server, postgres
        self.name = postgres and server.storage[3].rpartition("/")[2]

    def values(self, sql):
        """The one column of a query, as text."""
        if self.postgres:
            return self.postgres.sql(sql, self.name).splitlines()
        with closing(sqlite3.connect(self.server.data / "crashyard.sqlite")) as db:
            return [str(value) for (value,) in db.execute(sql)]

    def row_counts(self):
        tables = self.values(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            if self.postgres
            else "SELECT name FROM sqlite_schema WHERE type = 'table'"
        )
        counts = self.values(" UNION ALL ".join(f"SELECT '{it} ' || COUNT(*) FROM {it}" for it in tables))
        return {table: int(count) for table, count in map(str.split, counts)}

    def files(self):
        return [path for path in self.server.data.rglob("*") if path.is_file()]

    def size(self):
        return sum(path.stat().st_size for path in self.files())

    def lasting_size(self):
        """Of SQLite's pages that are in use, and the blobs."""
        pages = self.values(
            "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
        )
        return 4096 * int(pages[0]) + sum(it.stat().st_size for it in self.server.data.glob("blobs/*/*"))

    def holding(self, *traces):
        """Those that are in any file of the data directory, or in any row of PostgreSQL."""
        contents = [path.read_bytes() for path in self.files()]
        if self.postgres:
            where = ["-h", "127.0.0.1", "-p", str(self.postgres.port), "-U", "postgres"]
            contents.append(self.postgres.run("pg_dump", *where, self.name).encode())
        return [it for it in traces if any(it in all or it.hex().encode() in all for all in contents)]

    def end_leases(self):
        """Those of a killed server, which on PostgreSQL the next would wait for."""
        if self.postgres:
            self.values("UPDATE jobs SET lease_until = 0")

    def pass_days(self, days):
        """Moves the clock, and waits for the daily jobs and all that follow from them."""
        next_run = "SELECT due FROM jobs WHERE kind IN ('prune', 'sweep', 'tidy') AND holder IS NULL"
        before = eventually(lambda: len(due := self.values(next_run)) == 3 and max(map(int, due)))
        self.server.advance_clock(days * 86_400 + 60)
        self.server.settle(until=lambda: sum(int(due) > before for due in self.values(next_run)) == 3)


@pytest.fixture
def data_of(request):
    postgres = request.getfixturevalue("postgres") if request.config.getoption("--postgres") else None
    return lambda server: Data(server, postgres)


@pytest.fixture
def data(server, data_of):
    return data_of(server)


@pytest.fixture(scope="session")
def fuzz_target(tmp_path_factory):
    """The least program that passes for a fuzz target."""
    path = tmp_path_factory.mktemp("target") / "target"
    source = "int LLVMFuzzerTestOneInput(const char *data, long size) { return 0; }"
    compile = [require("clang"), "-fsanitize=fuzzer", "-x", "c", "-", "-o", path]
    subprocess.run(compile, input=source, text=True, check=True)
    return path


class Machine:
    """Pushes and pulls builds and corpora, which are given as the contents of their files."""

    def __init__(self, server, home, fuzz_target):
        self.server, self.home, self.fuzz_target = server, home, fuzz_target

    def run(self, *args, **options):
        env = {"CRASHYARD_SERVER": self.server.url, "CRASHYARD_TOKEN": self.server.token, "HOME": self.home}
        return crashyard(*args, "--product", "demo", env=env | {"XDG_CACHE_HOME": ""}, **options)

    def folder(self, contents=()):
        folder = self.home / "folder"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for number, content in enumerate(contents):
            (folder / f"{number}.bin").write_bytes(content)
        return folder

    def push_build(self, version, contents, **options):
        folder = self.folder(contents)
        shutil.copy(self.fuzz_target, folder)
        return self.run("build", "push", "--product-version", version, folder, **options)

    def pull_build(self, version):
        self.run("build", "pull", "--product-version", version, folder := self.folder())
        return {path.read_bytes() for path in folder.glob("*.bin")}

    def push_corpus(self, contents, **options):
        return self.run("corpus", "push", "--target", "target", self.folder(contents), **options)

    def pull_corpus(self):
        self.run("corpus", "pull", "--target", "target", folder := self.folder())
        return {path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.fixture
def machine(server, tmp_path, fuzz_target):
    return Machine(server, tmp_path / "machine", fuzz_target)
