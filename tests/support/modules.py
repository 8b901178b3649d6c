"""Which of a crate's files use which, read from their `use` lines and paths."""

import re
from collections.abc import Iterator
from pathlib import Path

Name = tuple[str, ...]

NOT_CODE = re.compile(r'//[^\n]*|(?<=pub)\(in [^)]*\)|r#".*?"#|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'', re.S)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")


def flattened(tree: str, prefix: Name = ()) -> Iterator[tuple[Name, str]]:
    """Each path of a `use` tree, with the name that it gets."""
    depth, start = 0, 0
    for at, letter in enumerate(tree + ","):
        depth += {"{": 1, "}": -1}.get(letter, 0)
        if letter == "," and depth == 0:
            head, brace, rest = tree[start:at].strip().partition("{")
            head, _, alias = head.partition(" as ")
            path = prefix + tuple(part for part in head.strip().split("::") if part)
            if brace:
                yield from flattened(rest[:-1], path)
            elif head:
                path = path[:-1] if path[-1] == "self" else path
                yield path, alias or path[-1]
            start = at + 1


class Crate:
    def __init__(self, source: Path) -> None:
        self.code: dict[Name, str] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            if parts[-1] != "tests":
                code = NOT_CODE.sub("", file.read_text().partition("#[cfg(test)]\nmod tests {")[0])
                self.code[parts[:-1] if parts[-1] in ("mod", "main") else parts] = code
        self.imports = {
            module: {name: path for _, tree in USE.findall(code) for path, name in flattened(tree)}
            for module, code in self.code.items()
        }

    def home(self, module: Name, path: Name) -> Name | None:
        """The file that defines what `path` means in `module`; None for another crate's."""
        for at, part in enumerate(path):
            if part in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[part]
            elif (*module, part) in self.code:
                module = (*module, part)
            elif (imported := self.imports[module].get(part)) and imported[0] != part:
                return self.home(module, imported + path[at + 1 :])
            else:
                return module if at else None
        return module

    def uses(self) -> set[tuple[Name, Name]]:
        """Passing a name on with `pub use` is no use of it."""
        edges = set()
        for module, code in self.code.items():
            body = USE.sub("", code)
            words = set(re.findall(r"\w+", body))
            paths = [tuple(path.split("::")) for path in re.findall(r"(?<![\w:])\w+(?:::\w+)+", body)]
            for public, tree in USE.findall(code):
                paths += [path for path, name in flattened(tree) if not public or name in words]
            homes = {self.home(module, path) for path in paths}
            edges |= {(module, home) for home in homes if home is not None and home != module}
        return edges


def between_neighbours(edges: set[tuple[Name, Name]]) -> set[tuple[Name, Name]]:
    """The same uses, between the files and folders that lie side by side in one folder."""
    lifted = set()
    for user, used in edges:
        for depth, (one, other) in enumerate(zip(user, used, strict=False), 1):
            if one != other:
                lifted.add((user[:depth], used[:depth]))
                break
    return lifted
