import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.fuzzing import commit, git
from support.tools import BINARY, crashyard, environment, eventually, require

TARGETS = Path(__file__).parent / "targets"
ADDRESS = "clang -g -O1 -fsanitize=address,fuzzer"
COMPILERS = {
    "address": ADDRESS,
    "undefined": "clang -g -O1 -fsanitize=undefined,fuzzer",
    "none": "clang -g -O1 -fsanitize=fuzzer",
    "coverage": "clang -g -fsanitize=fuzzer -fprofile-instr-generate -fcoverage-mapping",
    "afl": "AFL_QUIET=1 afl-clang-fast -g -O1 -fsanitize=address,fuzzer",
}


def config(switches):
    return "".join(f"#define {name}\n" for name in switches)


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    built = {}

    def compile(switches, kind, source):
        if (switches, kind, source) not in built:
            require("afl-clang-fast" if kind == "afl" else "clang")
            folder = built[switches, kind, source] = tmp_path_factory.mktemp("compiled")
            (folder / "config.h").write_text(config(switches))
            shutil.copy(TARGETS / source, folder)
            subprocess.run(f"{COMPILERS[kind]} {source} -o target", shell=True, cwd=folder, check=True)
        return built[switches, kind, source] / "target"

    return compile


@pytest.fixture
def out(compiled, tmp_path):
    """Makes a folder with the target `records`, built with these switches."""
    folders = (tmp_path / f"out-{number}" for number in itertools.count())

    def make(*switches, kind="address", source="records.c", name="records", into=None):
        folder = into or next(folders)
        folder.mkdir(exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        shutil.copy(compiled(switches, kind, source), folder / name)
        return folder

    return make


class Machine:
    """Runs commands as a machine that works for the product `demo`."""

    def __init__(self, server, home):
        home.mkdir(exist_ok=True)
        self.server, self.home, self.started = server, home, []
        self.env = {
            "CRASHYARD_SERVER": server.url,
            "CRASHYARD_TOKEN": server.token,
            "CRASHYARD_PRODUCT": "demo",
        }
        self.env |= {
            "HOME": home,
            "XDG_CACHE_HOME": "",
            "XDG_STATE_HOME": "",
            "PYENV_ROOT": os.environ.get("PYENV_ROOT", ""),
        }

    def __call__(self, *args, env={}, **options):  # noqa: B006
        return crashyard(*args, env=self.env | env, cwd=self.home, **options)

    def start(self, *args):
        log = self.home / f"{args[0]}-{len(self.started)}.log"
        with log.open("w") as output:
            command = [BINARY, *map(str, args)]
            self.started.append(
                subprocess.Popen(command, env=environment(**self.env), cwd=self.home, stderr=output)
            )
        self.started[-1].log = log.read_text
        return self.started[-1]

    def push(self, folder, version):
        return self("build", "push", "--product-version", version, folder)

    def plant(self, content):
        (self.home / "planted").mkdir(exist_ok=True)
        (self.home / "planted" / "input").write_bytes(content)
        return self.home / "planted" / "input"

    def find(self, folder, version, content):
        """Submits an input that crashes, and returns its bug."""
        (self.home / "input").write_bytes(content)
        self(
            "run",
            "--product-version",
            version,
            "--testcase",
            "input",
            "--",
            folder / "records",
            "@@",
            status=None,
        )
        self.server.settle()
        return self.server.get("/crashes")["crashes"][0]["bug"]

    def work(self, *flags, attack=4, inputs=200, minimize=20):
        limits = ["--attack-for", attack, "--attack-inputs", inputs, "--minimize-for", minimize]
        done = self("worker", "--until-idle", *limits, *flags)
        print(done.stderr)
        self.server.settle()
        return done

    def stop(self):
        for process in self.started:
            process.kill()
            process.wait()
            print(process.log())


@pytest.fixture
def new_machine(server, tmp_path):
    made = []

    def make():
        made.append(Machine(server, tmp_path / f"machine-{len(made)}"))
        return made[-1]

    yield make
    for it in made:
        it.stop()


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture
def go_round(server, machine):
    """Fuzzes a broken build, and lets a worker check one that does not call the code and one that is fixed.

    `write(broken, called)` makes the build in `out`. Returns the bug's title and the results of the two checks.
    """

    def run(out, write, **limits):
        write(broken=True, called=True)
        machine.push(out, "1.0")
        fuzz = machine.start("fuzz", "--jobs", 1)
        (bug,) = eventually(lambda: server.get("/bugs")["bugs"], 120)
        fuzz.terminate()
        assert fuzz.wait(60) == 0
        results = []
        for version, broken, called in ("1.1", True, False), ("1.2", False, True):
            write(broken=broken, called=called)
            machine.push(out, version)
            machine.work(attack=2, **limits)
            results.append(server.get(f"/bugs/{bug['id']}/evidence")["life"]["check"]["result"])
        return bug["title"], results

    return run


class History:
    """A git repository of records.c. Its build command counts its runs."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.count = folder, folder.with_name("builds-made")
        git(folder, "init", "-b", "main")
        shutil.copy(TARGETS / "records.c", folder)
        self.flags = [
            "--source",
            folder,
            "--build",
            f"echo >>{self.count}; {ADDRESS} records.c -o $OUT/records",
        ]

    def commit(self, *switches, message="change", broken=False):
        (self.folder / "config.h").write_text(config(switches) + "#error broken\n" * broken)
        git(self.folder, "add", ".")
        return commit(self.folder, message)

    def builds_made(self):
        return len(self.count.read_text()) if self.count.exists() else 0


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "source")
