# Runs queries on a table.
# build: python3 -S
# build: python3 -S
# bug 1 unknown-column: {|not |not not }{sort|sum|show} {age|city|zip}
# bug 2 bad-limit: {|not }limit {ten|all|x1}
# bug 3 bad-offset: {|not }offset {one|end|y2}
# bug 4 empty-average: {|not |not not }average
# bug 5 view-cycle: {|not }view {a|b}
# bug 6 deep-negation: {not *2000..2001}count
# bug 7 join-arguments: {|not }join {a|a b c}
# bug 8 rename-arguments: {|not }rename {a|a b c}
# bug 9 range-start: {|not }range {x|low} 1
# bug 10 range-end: {|not }range 1 {y|high}
import sys

REPAIR = int(sys.argv[1])
COLUMNS: dict[str, list[int]] = {"id": [1, 2], "empty": []}
VIEWS = {"a": "b", "b": "a"}


def demand(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def column(name: str) -> list[int]:
    return [] if REPAIR == 1 else COLUMNS[name]


def run_sort(words: list[str]) -> object:
    return sorted(column(words[0]))


def run_sum(words: list[str]) -> object:
    return sum(column(words[0]))


def run_show(words: list[str]) -> object:
    return [str(cell) for name in words for cell in column(name)]


def run_limit(words: list[str]) -> object:
    return REPAIR == 2 or int(words[0])


def run_offset(words: list[str]) -> object:
    return REPAIR == 3 or int(words[0])


def run_average(words: list[str]) -> object:
    return REPAIR == 4 or sum(COLUMNS["empty"]) / len(COLUMNS["empty"])


def resolve(name: str) -> object:
    return REPAIR == 5 or resolve(VIEWS[name])


def run_view(words: list[str]) -> object:
    return resolve(words[0])


def run_not(words: list[str]) -> object:
    return (REPAIR == 6 and len(words) > 100) or not run(words)


def run_join(words: list[str]) -> object:
    demand(REPAIR == 7 or len(words) == 2, f"join takes two tables, not {len(words)}")
    return words


def run_rename(words: list[str]) -> object:
    demand(REPAIR == 8 or len(words) == 2, f"rename takes two names, not {len(words)}")
    return words


def run_range(words: list[str]) -> object:
    first = REPAIR == 9 or int(words[0])
    last = REPAIR == 10 or int(words[1])
    return range(first, last)


def run(words: list[str]) -> object:
    return globals()[f"run_{words[0]}"](words[1:])


run(sys.argv[2].split())
