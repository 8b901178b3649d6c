import subprocess
from pathlib import Path

import pytest
from support.tools import crashyard, require

SOURCE = Path(__file__).parent / "targets" / "records.c"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles the target with these flags. Every build is called `records`."""
    built = {}

    def compile(*flags, compiler="clang"):
        if (compiler, flags) not in built:
            built[compiler, flags] = tmp_path_factory.mktemp("build") / "records"
            subprocess.run(
                [require(compiler), "-O1", *flags, SOURCE, "-o", built[compiler, flags]],
                check=True,
                capture_output=True,
            )
        return built[compiler, flags]

    return compile


@pytest.fixture
def target(build):
    return build("-g", "-fsanitize=address")


@pytest.fixture
def machine(server, tmp_path):
    """The environment of a fuzzing machine."""
    return {
        "CRASHYARD_SERVER": server.url,
        "CRASHYARD_TOKEN": server.token,
        "CRASHYARD_SPOOL": tmp_path / "spool",
        "HOME": tmp_path,
    }


@pytest.fixture
def collect(machine, tmp_path):
    return lambda *args, env={}, **options: crashyard(*args, env=machine | env, cwd=tmp_path, **options)  # noqa: B006
