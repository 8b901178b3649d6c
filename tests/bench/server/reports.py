"""Coverage reports at their limits, and all that can be asked of them."""

import random
from collections.abc import Iterator

ENTRY_BYTES = 128 << 20
LINE_BYTES, BRANCH_BYTES, FUNCTION_BYTES = 16, 24, 48


def many_files(count: int) -> Iterator[str]:
    """Of 1,000,000, the paths are at their limit too. The repository has none, and half are in one folder."""
    for n in range(count):
        path = f"/build/{n % 2 * (n // 100):05}/{n:07}".ljust(48, "x")
        yield f"SF:{path}.c\nDA:1,{n}\nend_of_record\n"


def many_names(files: int) -> Iterator[str]:
    """Of 1,000, the counts are nearly at their limit."""
    names = "".join(f"FN:{n + 1},{random.randbytes(2000).hex()}\n" for n in range(128))
    return (f"SF:src/{n}.c\n{names}DA:1,1\nend_of_record\n" for n in range(files))


def longest_file(scale: float) -> Iterator[str]:
    """The most lines, and as many branches as fit beside them."""
    lines = round(5_000_000 * scale)
    yield "SF:long.c\n"
    yield from (f"DA:{n + 1},{random.getrandbits(32)}\n" for n in range(lines))
    branches = (round(ENTRY_BYTES * scale) - lines * LINE_BYTES) // BRANCH_BYTES
    yield from (f"BRDA:{n + 1},0,0,{random.getrandbits(32)}\n" for n in range(branches))
    yield "end_of_record\n"


def most_functions(scale: float) -> Iterator[str]:
    name_bytes = 88
    yield "SF:wide.c\n"
    for n in range(round(ENTRY_BYTES * scale) // (FUNCTION_BYTES + name_bytes)):
        yield f"FN:{n + 1},{random.randbytes(name_bytes // 2).hex()}\n"
    yield "end_of_record\n"


def trees(collection: int) -> list[str]:
    own, theirs = f"/api/v1/collections/{collection}", f"/covmanager/collections/{collection}"
    return [
        own,
        f"{own}/folder?depth=4",
        f"{own}/diff/folder?base={collection}&path=<outside>/build/00000&all_files=true",
        f"{own}/targets",
        f"{own}/lcov",
        f"{theirs}/browse/api/",
        f"{theirs}/download/",
    ]


def views(collection: int, path: str) -> list[str]:
    own = f"/api/v1/collections/{collection}"
    return [
        f"{own}/file?path={path}",
        f"{own}/diff/file?base={collection}&path={path}",
        f"{own}/lcov",
        f"/covmanager/collections/{collection}/browse/api/{path}",
    ]
