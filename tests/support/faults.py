"""Fresh logs of the programs in fixtures/faults under real tools, with what each log should say."""

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support.tools import FIXTURES, crashyard, environment, require

SOURCES = FIXTURES / "faults"
SETTINGS = {
    "ASAN_OPTIONS": "handle_abort=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "DEBUGINFOD_URLS": "",
}

# By the program's argument: the kind and the first frame. A lone kind means that the frame is the argument.
Faults = dict[str, str | tuple[str, str]]


@dataclass
class Setup:
    source: str
    faults: Faults
    compiler: str = ""
    runner: str = ""
    # An environment variable as `NAME=value`.
    setting: str = ""


def all_of(kind: str, arguments: str) -> Faults:
    return dict.fromkeys(arguments.split(), kind)


NULLS = "first_id measure forward by_id courier"
ASAN: Faults = all_of("SEGV", NULLS) | {
    "frank": ("heap-buffer-overflow", "stamp"),
    "priority_of": "global-buffer-overflow",
    "reread": "heap-use-after-free",
    "shred": "double-free",
    "shred_middle": "bad-free",
    "quote": "heap-buffer-overflow",
    "sign": "stack-buffer-overflow",
    "share": "FPE",
    "seal": "ABRT",
    "bounce": "ABRT",
    "expand": "stack-overflow",
    "archive": "detected memory leaks",
}
ASAN_CXX: Faults = {
    "cell": ("heap-buffer-overflow", "atlas::Grid<long>::cell"),
    "less": ("SEGV", "atlas::Route::operator<"),
    "label": ("SEGV", "atlas::Label::~Label"),
    "last": ("ABRT", "atlas::last"),
    "stale": ("heap-use-after-free", "atlas::stale"),
    "erase": ("alloc-dealloc-mismatch", "atlas::erase"),
    "locate": ("ABRT", "atlas::locate"),
}
UBSAN: Faults = {
    "postage": "signed integer overflow",
    "flags": "shift exponent",
    "priority_of": "out of bounds",
    "share": "division by zero",
    "first_id": "member access within null pointer",
}
LIBFUZZER: Faults = all_of("deadly signal", "seal bounce") | {
    "retry": "timeout",
    "reserve": "out-of-memory",
    "quit": "fuzz target exited",
    "reread": "heap-use-after-free",
    "archive": "detected memory leaks",
}
DEBUGGED: Faults = all_of("SIGSEGV", NULLS) | all_of("SIGABRT", "seal bounce shred") | {"share": "SIGFPE"}
DEBUGGED_CXX: Faults = {
    "less": ("SIGSEGV", "atlas::Route::operator<"),
    "last": ("SIGABRT", "atlas::last"),
    "locate": ("SIGABRT", "atlas::locate"),
}
VALGRIND: Faults = all_of("Invalid read", "reread measure by_id") | {
    "frank": ("Invalid write", "stamp"),
    "shred": "Invalid free",
    "is_read": "Conditional jump or move depends on uninitialised value",
    "archive": "definitely lost",
    "seal": "SIGABRT",
    "share": "SIGFPE",
}
RUST: Faults = {name: ("panic", f"tides::{name}") for name in "parse_hour prefix mean check reenter".split()}
RUST["level"] = ("panic", "tides::Table::level")
PYTHON: Faults = {
    "shelf": "KeyError",
    "unpack": "struct.error",
    "pattern": "re.error" if sys.version_info < (3, 13) else "re.PatternError",
    "nest": "RecursionError",
    "weigh": "AssertionError",
    "sniff": "spoiled",
    "peek": "Segmentation fault",
    "order": "IndexError",
    "restock": "RuntimeError",
    "thread": ("KeyError", "shelf"),
}
JAVA: Faults = {
    "crate": ("java.lang.NegativeArraySizeException", "Depot$Crate.<init>"),
    "rules": ("java.lang.NumberFormatException", "Depot$Rules.<clinit>"),
    "nest": ("java.lang.StackOverflowError", "Depot.nest"),
    "prune": ("java.util.ConcurrentModificationException", "Depot.prune"),
    "split": ("java.lang.ArithmeticException", "Depot.split"),
    "audit": ("java.lang.AssertionError", "Depot.audit"),
    "hoard": ("java.lang.OutOfMemoryError", "Depot.hoard"),
}
NODE: Faults = {
    "nest": "RangeError",
    "stock": "Error",
    "count": "AssertionError",
    "link": "TypeError",
    "pay": "RangeError",
    "sell": "SoldOut",
    "price": "SyntaxError",
    "later": ("ReferenceError", "Timeout.tick"),
    "till": ("TypeError", "Till.open"),
}

GDB = "gdb -nx -batch -ex run -ex bt --args"
LLDB = "lldb -x -b -O settings\\ set\\ target.disable-aslr\\ false -o run -k bt -k quit --"
RACE: Faults = {"deliver": "data race"}
SETUPS = {
    "asan-gcc": Setup("spool.c", ASAN, "gcc -fsanitize=address"),
    "asan-clang": Setup("spool.c", ASAN, "clang -fsanitize=address"),
    "asan-g++": Setup("atlas.cc", ASAN_CXX, "g++ -fsanitize=address"),
    "asan-clang++": Setup("atlas.cc", ASAN_CXX, "clang++ -fsanitize=address"),
    "ubsan-gcc": Setup("spool.c", UBSAN, "gcc -fsanitize=undefined"),
    "ubsan-clang": Setup("spool.c", UBSAN, "clang -fsanitize=undefined"),
    "tsan-gcc": Setup("spool.c", RACE, "gcc -fsanitize=thread"),
    "tsan-clang": Setup("spool.c", RACE | {"reread": "heap-use-after-free"}, "clang -fsanitize=thread"),
    "msan": Setup("spool.c", {"is_read": "use-of-uninitialized-value"}, "clang -fsanitize=memory"),
    "libfuzzer": Setup("spool.c", LIBFUZZER, "clang -DFUZZ -fsanitize=address,fuzzer"),
    "gdb": Setup("spool.c", DEBUGGED, "gcc", GDB),
    "gdb-static": Setup("spool.c", DEBUGGED, "gcc -static", GDB),
    "gdb-c++": Setup("atlas.cc", DEBUGGED_CXX, "g++", GDB),
    "lldb": Setup("spool.c", DEBUGGED, "clang", LLDB),
    "lldb-c++": Setup("atlas.cc", DEBUGGED_CXX, "clang++", LLDB),
    "valgrind": Setup("spool.c", VALGRIND, "gcc", "valgrind --leak-check=full"),
    "rust": Setup("tides.rs", RUST, "rustc --edition=2021", setting="RUST_BACKTRACE=1"),
    "rust-full": Setup("tides.rs", RUST, "rustc --edition=2021", setting="RUST_BACKTRACE=full"),
    "python": Setup("pantry.py", PYTHON, runner=shlex.quote(sys.executable)),
    "java": Setup("Depot.java", JAVA, "javac", "java -Xmx64m"),
    "node": Setup("kiosk.js", NODE, runner="node"),
}


def levels(setup: Setup) -> list[int]:
    """The optimisation levels that make a difference."""
    return [0] if setup.compiler in ("", "javac") else [0, 2]


def build(setup: Setup, level: int, folder: Path) -> list[str]:
    """Compiles into `folder`, and returns the command that lacks only the fault's name."""
    compiler, runner = shlex.split(setup.compiler), shlex.split(setup.runner)
    for tool in compiler[:1] + runner[:1]:
        require(tool)
    source, program = SOURCES / setup.source, str(folder / "program")
    if not compiler:
        return [*runner, str(source)]
    if compiler == ["javac"]:
        subprocess.run([*compiler, "-d", folder, source], check=True)
        return [*runner, "-cp", str(folder), source.stem]
    flags = [f"-Copt-level={level}"] if source.suffix == ".rs" else [f"-O{level}", "-w", "-pthread"]
    subprocess.run([*compiler, "-g", *flags, source, "-o", program], check=True)
    return [*runner, program]


def misreading(setup: Setup, command: list[str], fault: str, folder: Path) -> str | None:
    """Runs the program into `folder`/FAULT.log, and says how that was read if it was wrong."""
    fuzzing = "-DFUZZ" in setup.compiler
    arguments = ["-runs=9", f"-timeout={1 if fault == 'retry' else 200}"] if fuzzing else [fault]
    settings = SETTINGS | {"FAULT": fault} | dict(pair.split("=") for pair in setup.setting.split())
    if fuzzing:
        del settings["ASAN_OPTIONS"]
    log = folder / f"{fault}.log"
    with log.open("wb") as out:
        subprocess.run(
            command + arguments,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            cwd=folder,
            env=environment(**settings),
            timeout=240,
        )
    report = json.loads(crashyard("parse", "--json", log).stdout)
    read = (report["kind"], report["frames"][0]["function"] if report["frames"] else None)
    # Node names a method by its receiver's class too.
    read = (read[0], read[1] and read[1].removeprefix("Object."))
    wanted = setup.faults[fault]
    wanted = (wanted, fault) if isinstance(wanted, str) else wanted
    return None if read == wanted else f"{log}: {read}, not {wanted}, from {log.read_bytes()[:300]!r}"
