"""Measures the import and the browsing of coverage. Linux only, as it reads /proc.

    CRASHYARD_BIN=target/release/crashyard python tests/bench/coverage_import.py [--files 5000]

Each import goes to a fresh server, and is timed from the first byte sent to the reply. Beside it,
in the same run: the time and memory that Python needs only to decode CovReporter's request, which
is the least that FuzzManager does with it.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote_plus

sys.path[0] = str(Path(__file__).resolve().parents[1])

from support.coverage import Project, Repo  # noqa: E402
from support.server import Server  # noqa: E402

LINES = 400
LONG_FILE_LINES = 20_000
FILES_PER_FOLDER = 50
FORM = "covreporter"
PYTHON_DECODING = """
import json, sys, urllib.parse
json.loads(urllib.parse.parse_qs(open(sys.argv[1]).read())["coverage"][0])
"""

Files = list[tuple[str, list[int]]]


def make_files(count: int) -> Files:
    rng = random.Random(1)
    samples = [
        [rng.choice([0, rng.randrange(100), rng.randrange(10**6)]) for _ in range(LINES)] for _ in range(97)
    ]
    return [(f"src/d{n // FILES_PER_FOLDER}/f{n}.c", samples[n % len(samples)]) for n in range(count)]


def joined(parts: Iterator[str]) -> Iterator[str]:
    return (("," if number else "") + part for number, part in enumerate(parts))


def lcov(files: Files) -> Iterator[str]:
    for path, counts in files:
        lines = "".join(f"DA:{line},{count}\n" for line, count in enumerate(counts, 1))
        yield f"SF:/build/{path}\n{lines}end_of_record\n"


def covreporter(files: Files) -> Iterator[str]:
    folders: dict[str, dict[str, object]] = {}
    for path, counts in files:
        _, folder, name = path.split("/")
        folders.setdefault(folder, {})[name] = {"name": name, "coverage": counts}
    yield "repository=proj&revision=main&tools=afl&client=bench&coverage="
    yield quote_plus('{"children":{"src":{"children":{')
    compact = json.JSONEncoder(separators=(",", ":")).encode
    yield from map(
        quote_plus, joined(f'"{name}":{compact({"children": it})}' for name, it in folders.items())
    )
    yield quote_plus("}}}}")


def coveralls(files: Files) -> Iterator[str]:
    yield '{"source_files":['
    yield from joined(json.dumps({"name": path, "coverage": counts}) for path, counts in files)
    yield "]}"


def llvm_cov(files: Files) -> Iterator[str]:
    def file(path: str, counts: list[int]) -> str:
        segments = (
            f"[{n},1,{count},true,true,false],[{n},9,0,false,false,false]"
            for n, count in enumerate(counts, 1)
        )
        return f'{{"filename":"/build/{path}","segments":[{",".join(segments)}]}}'

    yield '{"data":[{"files":['
    yield from joined(file(*it) for it in files)
    yield "]}]}"


def gcov(files: Files) -> Iterator[str]:
    for path, counts in files:
        rest = '"branches":[],"unexecuted_block":false,"function_name":"f"'
        lines = ",".join(f'{{"line_number":{n},"count":{count},{rest}}}' for n, count in enumerate(counts, 1))
        yield f'{{"current_working_directory":"/build","files":[{{"file":"{path}","lines":[{lines}]}}]}}\n'


def cobertura(files: Files) -> Iterator[str]:
    yield "<coverage><packages><package><classes>"
    for path, counts in files:
        lines = "".join(
            f'<line number="{n}" hits="{count}" branch="false"/>' for n, count in enumerate(counts, 1)
        )
        yield f'<class filename="{path}"><lines>{lines}</lines></class>'
    yield "</classes></package></packages></coverage>"


def go(files: Files) -> Iterator[str]:
    yield "mode: count\n"
    for path, counts in files:
        yield "".join(f"example.org/m/{path}:{n}.1,{n}.9 1 {count}\n" for n, count in enumerate(counts, 1))


def jacoco(files: Files) -> Iterator[str]:
    yield "<report>"
    for path, counts in files:
        package, _, name = path.rpartition("/")
        lines = "".join(
            f'<line nr="{n}" mi="0" ci="{count}" mb="0" cb="0"/>' for n, count in enumerate(counts, 1)
        )
        yield f'<package name="{package}"><sourcefile name="{name}">{lines}</sourcefile></package>'
    yield "</report>"


def source_of(lines: int) -> str:
    return "".join(f"    if (data[{n}] == 0x7f) return parse(data, size); // {n}\n" for n in range(lines))


def make_repository(folder: Path, files: Files) -> Path:
    Repo(folder)
    source = source_of(LINES)
    entries = "".join(f"M 644 :1 {path}\n" for path, _ in files)
    commit = "commit refs/heads/main\ncommitter Test <test@example.org> 0 +0000\ndata 0\n"
    stream = f"blob\nmark :1\ndata {len(source)}\n{source}{commit}{entries}"
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, text=True, cwd=folder, check=True)
    return folder


def peak_megabytes(server: Server) -> float:
    assert server.process
    return int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def median_ms(project: Project, route: str, **query: str) -> float:
    return statistics.median(timed(lambda: get(project, route, query)) for _ in range(21)) * 1000


def get(project: Project, route: str, query: dict[str, str]) -> None:
    project.request("GET", f"/api/v1/collections/1/{route}", params=query).raise_for_status()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def python_decoding(report: Path) -> tuple[float, float]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", PYTHON_DECODING, report])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def row(*cells: object) -> None:
    print("|", " | ".join(f"{it:.1f}" if isinstance(it, float) else str(it) for it in cells), "|")


def measure(write: Callable[[Files], Iterator[str]], files: Files, repository: Path, compare: bool) -> float:
    """Prints one row, and returns the import's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        report, server = Path(folder, "report"), Server(Path(folder))
        with report.open("w") as out:
            out.writelines(write(files))
        server.add_admin()
        try:
            project = Project(server.start(), repository)
            is_form = write.__name__ == FORM
            route = "/covmanager/rest/collections/" if is_form else "/api/v1/collections?repository=proj"
            with report.open("rb") as body:
                seconds = timed(
                    lambda: project.request("POST", route, data=body, timeout=1800).raise_for_status()
                )
            memory, detail = peak_megabytes(server), project.detail(1)
            assert (detail["collection"]["totals"]["lines"]["total"], detail["unmapped"]) == (
                len(files) * LINES,
                [],
            )
            folder_ms = median_ms(project, "folder", path="src/d0")
            file_ms = median_ms(project, "file", path=files[0][0])
        finally:
            server.stop()
        size = report.stat().st_size / 2**20
        row(write.__name__, len(files), size, f"{seconds:.2f}", round(memory), folder_ms, file_ms)
        if is_form and compare:
            their_seconds, their_memory = python_decoding(report)
            slower = f"{their_seconds:.2f} ({their_seconds / seconds:.1f}x)"
            larger = f"{their_memory:.0f} ({their_memory / memory:.1f}x)"
            row("Python, decoding only", "", "", slower, larger, "", "")
        return seconds


def long_file_ms(folder: Path) -> float:
    repo, server = Repo(folder / "repository"), Server(folder)
    repo.commit({"long.c": source_of(LONG_FILE_LINES)})
    server.add_admin()
    try:
        project = Project(server.start(), repo.path)
        project.upload({"long.c": {line: line % 7 for line in range(1, LONG_FILE_LINES + 1)}})
        return median_ms(project, "file", path="long.c")
    finally:
        server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the import and the browsing of coverage.")
    parser.add_argument(
        "--files", type=int, default=5000, help=f"of {LINES} lines each; also run at ten times this"
    )
    count = parser.parse_args().files
    print("| format | files | report MB | import s | peak MB | folder ms | file ms |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        files = make_files(count)
        repository = make_repository(Path(folder, "small"), files)
        writers = [lcov, covreporter, coveralls, llvm_cov, gcov, cobertura, go, jacoco]
        small = {write: measure(write, files, repository, compare=True) for write in writers}
        files = make_files(10 * count)
        repository = make_repository(Path(folder, "large"), files)
        large = {write: measure(write, files, repository, compare=False) for write in [lcov, covreporter]}
        print(f"\nA file of {LONG_FILE_LINES} lines answered in {long_file_ms(Path(folder, 'long')):.1f} ms")
    for write, seconds in large.items():
        print(f"\n{write.__name__}: ten times the size took {seconds / small[write]:.1f} times the time")


if __name__ == "__main__":
    main()
