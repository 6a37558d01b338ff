"""Has mutmut make the mutants of the reference's invariant-keeping code."""

import ast
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import libcst
from mutmut.mutation.file_mutation import MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import IgnoredCode

# Each file, with the invariants whose cases are tried first.
SCOPE = {
    "identity/__init__.py": "identity",
    "identity/documents.py": "identity",
    "identity/vault.py": "identity",
    "prompt.py": "identity adaptation",
    "explicit/cradle.py": "explicit",
    "explicit/route.py": "explicit",
    "registry.py": "explicit",
    "router.py": "explicit safeguard",
    "seed/__init__.py": "seed",
    "seed/dice.py": "seed",
    "weave/__init__.py": "weave",
    "weave/wallpaper.py": "weave",
    "adaptation.py": "adaptation",
    "memory/__init__.py": "memory",
    "memory/folder.py": "memory seed",
    "memory/index.py": "memory",
    "signature.py": "signature",
    "safeguard.py": "safeguard",
    "client.py": "safeguard explicit",
    "chat.py": "explicit safeguard weave adaptation signature",
    "jobs.py": "explicit identity weave",
    "home.py": "seed signature memory",
    "conversations.py": "explicit weave",
    "projection.py": "seed signature adaptation",
    "journal.py": "signature memory weave",
    "files.py": "seed signature",
    "store.py": "signature memory seed",
}
# Of these files only a part keeps an invariant. The rest is styling, advice, or HTTP.
PARTS = {
    "home.py": {"Home.start", "Home.install", "Home.locked", "Home.transaction"},
    "weave/wallpaper.py": {"draw", "kind", "cells"},
    "client.py": {"BAD_ENDINGS", "build_of", "whole", "streamed", "require_finished", "text_of"},
}


class Mutant(NamedTuple):
    file: str
    function: str  # or the constant
    text: str  # the mutated line
    original: str
    source: str  # of the whole mutated file
    lines: frozenset[int]  # only a case that runs one of these can tell; empty if it acts at import

    @property
    def place(self) -> str:
        return f"{self.file}:{self.function}"

    @property
    def key(self) -> str:
        return f"{self.place}: {self.text}"


def mutants_of(package: Path, file: str) -> Iterator[Mutant]:
    source = (package / file).read_text()
    lines, tree = source.splitlines(), ast.parse(source)
    seen: Counter[tuple[str, str]] = Counter()
    for mutated in dict.fromkeys(_mutated_sources(file, source)):
        new = mutated.splitlines()
        changes = [change for change in SequenceMatcher(None, lines, new, False).get_opcodes() if change[0] != "equal"]
        start, end = changes[0][1], changes[-1][2]
        name, owner = _owner(tree, start + 1)
        if file in PARTS and name not in PARTS[file]:
            continue
        original = _on_one_line(lines[start:end])
        text = _on_one_line(new[changes[0][3] : changes[-1][4]]) or f"(without) {original}"
        seen[name, text] += 1
        if seen[name, text] > 1:
            text += f" ({seen[name, text]})"
        in_body = isinstance(owner, ast.FunctionDef) and start + 1 >= owner.body[0].lineno
        reach = _statement_lines(owner, start + 1, end) if in_body else ()
        yield Mutant(file, name, text, original, mutated, frozenset(reach))


def _mutated_sources(file: str, source: str) -> Iterator[str]:
    """Only the mutated statement is printed again: a whole module for each mutant takes a minute."""
    visitor = MutationVisitor(mutation_operators, IgnoredCode(set(), set(), set()))
    wrapper = libcst.MetadataWrapper(libcst.parse_module(source))
    wrapper.visit(visitor)
    module = wrapper.module
    pieces = [module.code_for_node(statement) for statement in module.body]
    assert "".join(pieces) == source, f"{file} has a comment before its first statement or after its last"
    holders = {node: number for number, statement in enumerate(module.body) for node in _descendants(statement)}
    for mutation in visitor.mutations:
        number = holders[mutation.original_node]
        statement = module.body[number].deep_replace(mutation.original_node, mutation.mutated_node)
        yield "".join([*pieces[:number], module.code_for_node(statement), *pieces[number + 1 :]])


def _descendants(node: libcst.CSTNode) -> Iterator[libcst.CSTNode]:
    yield node
    for child in node.children:
        yield from _descendants(child)


def _on_one_line(lines: list[str]) -> str:
    return " ".join(line.partition("  # ")[0].strip() for line in lines).strip()


def _span(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _owner(scope: ast.Module | ast.ClassDef, line: int) -> tuple[str, ast.stmt]:
    node = next(node for node in scope.body if line in _span(node))
    if isinstance(node, ast.ClassDef):
        name, inner = _owner(node, line)
        return f"{node.name}.{name}", inner
    if isinstance(node, ast.FunctionDef):
        return node.name, node
    return ast.unparse(node).partition(" =")[0].partition(":")[0], node


def _statement_lines(function: ast.stmt, first: int, last: int) -> range:
    """The innermost statement around a change: a line in the middle of one may never count as run."""
    spans = (_span(node) for node in ast.walk(function) if isinstance(node, ast.stmt))
    return min((span for span in spans if first in span and last in span), key=len)
