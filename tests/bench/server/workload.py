"""Templates of realistic submissions, in the form that load.rs reads."""

import random
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

PID, CODE, HEAP, NAME, DIGIT, TESTCASE = "\1" * 5, "\2" * 7, "\3" * 5, "\4" * 10, "\5", "\6" * 2732
VERBS = "parse read decode emit visit lower resolve scan merge build check load fold split".split()
NOUNS = "header table chunk glyph node string frame block symbol range value entry layer token".split()

Stack = list[tuple[str, str, int]]


def stack(rng: random.Random, top: str = "") -> Stack:
    """A few frames of its own above callers that many stacks share."""
    shared = random.Random(rng.randrange(40))
    frames = []
    for source in [rng] * rng.randint(2, 5) + [shared] * shared.randint(6, 14):
        verb, noun, other = source.choice(VERBS), source.choice(NOUNS), source.choice(NOUNS)
        frames.append((f"{verb}_{noun}_{other}", f"{noun}/{verb}_{other}", source.randrange(20, 2000)))
    return [(frames[0][0] + top, *frames[0][1:]), *frames[1:]]


def native(frames: Stack) -> str:
    lines = (
        f"    #{n} 0x55{CODE}{line:03x} in {name}(unsigned char const*, unsigned long) /src/engine/{file}.cc:{line}:9\n"
        for n, (name, file, line) in enumerate(frames)
    )
    return "".join(lines) + "\n"


def asan(kind: str, others: list[str]) -> Callable[[random.Random, Stack], str]:
    def log(rng: random.Random, frames: Stack) -> str:
        address = f"0x60200{HEAP}0"
        text = f"=={PID}==ERROR: AddressSanitizer: {kind} on address {address} at pc 0x55{CODE}a10 bp 0x7ffc{HEAP}0 sp 0x7ffc{HEAP}8\n"
        text += f"{rng.choice(['READ', 'WRITE'])} of size 4 at {address} thread T0\n{native(frames)}"
        text += "".join(f"{heading} by thread T0 here:\n{native(stack(rng)[:6])}" for heading in others)
        text += (
            f"SUMMARY: AddressSanitizer: {kind} in {frames[0][0]}\nShadow bytes around the buggy address:\n"
        )
        return text + "".join(f"  0x0c04{HEAP}{row}0:{f' fa fa 0{DIGIT} fa' * 4}\n" for row in range(10))

    return log


def ubsan(_: random.Random, frames: Stack) -> str:
    place = f"/src/engine/{frames[0][1]}.cc:{frames[0][2]}:9"
    return f"{place}: runtime error: signed integer overflow: 2147{DIGIT * 6} * 1{DIGIT} cannot be represented in type 'int'\n{native(frames)}"


def rust(_: random.Random, frames: Stack) -> str:
    text = f"thread 'main' panicked at src/{frames[0][1]}.rs:{frames[0][2]}:9:\nindex out of bounds: the len is 1{DIGIT} but the index is 2{DIGIT}\nstack backtrace:\n"
    return text + "".join(
        f"  {n:2}: engine::{name}\n             at ./src/{file}.rs:{line}:9\n"
        for n, (name, file, line) in enumerate(frames)
    )


def go(_: random.Random, frames: Stack) -> str:
    text = f"panic: runtime error: index out of range [2{DIGIT}] with length 1{DIGIT}\n\ngoroutine 1{DIGIT} [running]:\n"
    return text + "".join(
        f"example.org/engine.{name}(0xc000{HEAP}0)\n\t/src/engine/{file}.go:{line} +0x1c5\n"
        for name, file, line in frames
    )


def python(_: random.Random, frames: Stack) -> str:
    calls = "".join(
        f'  File "/src/engine/{file}.py", line {line}, in {name}\n    return step(data)\n'
        for name, file, line in reversed(frames)
    )
    return f"Traceback (most recent call last):\n{calls}KeyError: 1{DIGIT * 3}\n"


def java(_: random.Random, frames: Stack) -> str:
    calls = "".join(
        f"\tat org.example.{file.replace('/', '.').title()}.{name}(Engine.java:{line})\n"
        for name, file, line in frames
    )
    return f"== Java Exception: java.lang.ArrayIndexOutOfBoundsException: Index 2{DIGIT} out of bounds for length 12\n{calls}"


FORMATS = [
    *[asan("heap-buffer-overflow", ["allocated"])] * 3,
    *[asan("heap-use-after-free", ["freed", "previously allocated"])] * 2,
    ubsan,
    rust,
    go,
    python,
    java,
]
CHATTER = f"#1{DIGIT * 4}\tNEW    cov: 18{DIGIT * 2} ft: 52{DIGIT * 2} corp: 9{DIGIT}/31Kb lim: 4096 exec/s: 9{DIGIT * 3} rss: 412Mb L: 2{DIGIT * 2}/4096 MS: 2 ChangeBit-CopyPart-\n"


def write(path: Path, stacks: int = 5000, all_new: bool = False, small: bool = False) -> Path:
    """With `all_new`, each request gets an innermost function of its own. `small` is four frames and 48 bytes."""
    bodies = []
    for number in range(stacks):
        rng = random.Random(number)
        report = FORMATS[number % len(FORMATS)](rng, stack(rng, f"_{NAME}" if all_new else ""))
        log = (
            f"INFO: Seed: 3{DIGIT * 9}\n"
            + CHATTER * max(1, (rng.randint(4200, 10_000) - len(report)) // len(CHATTER))
            + report
        )
        if small:
            log = ubsan(rng, stack(rng)[:4])
        fields = {
            "rawStdout": "",
            "rawStderr": log,
            "rawCrashData": "",
            "testcase": TESTCASE[:64] if small else TESTCASE,
            "testcase_isbinary": "True",
            "testcase_ext": "bin",
        }
        fields |= {
            "product": f"engine{number % 3}",
            "product_version": f"1.{DIGIT}",
            "tool": f"fuzzer{number % 4}",
        }
        fields |= {"platform": "x86-64", "os": "linux", "client": f"machine-{DIGIT * 3}"}
        bodies.append(urlencode(fields, safe="\1\2\3\4\5\6"))
    path.write_text("\n".join(bodies))
    return path
