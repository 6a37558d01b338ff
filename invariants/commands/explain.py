"""invariants explain"""

import inspect
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from invariants.commands import options
from invariants.errors import UsageError
from invariants.inputs import suggest
from invariants.registry import built_in
from invariants.report.terminal import wrapped
from invariants.spec import Clause, Invariant
from invariants.system import need_in_words


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="CLAUSE", help="a clause id or an invariant; without it, list all")
    parser.add_argument("--code", action="store_true", help="also print the clause's code")
    options.add_config(parser)


def run(arguments: Namespace) -> int:
    name = arguments.name
    table = (name or "").partition(".")[0]
    invariants = built_in()
    # The config is read only for the user's own invariants, so that a broken one does not stand in the way.
    if table not in invariants and arguments.config.exists():
        invariants = options.chosen_config(arguments).invariants
    clauses = {id: clause for invariant in invariants.values() for id, clause in invariant.clauses.items()}
    if name in clauses:
        print("\n".join(_clause(clauses[name], invariants[table], arguments.code)))
    elif name is None or name in invariants:
        print("\n\n".join("\n".join(_invariant(invariants[one])) for one in invariants if name in (None, one)))
    else:
        raise UsageError(f"no invariant or clause is called `{name}`. {suggest(name, [*invariants, *clauses])}")
    return 0


def _invariant(invariant: Invariant[Any]) -> Iterator[str]:
    yield wrapped(f"{invariant.name}: {invariant.title}")
    yield from (wrapped(clause.promise, f"  {clause.id:<27} ") for clause in invariant.clauses.values())


def _clause(clause: Clause, invariant: Invariant[Any], code: bool) -> Iterator[str]:
    needs = [f"the table [{invariant.name}]", *map(need_in_words, clause.needs)]
    families = [family for family in invariant.families if clause.id in family.clauses]
    cases = [" ".join([f"{family.name}.", *(inspect.getdoc(family.cases) or "").split()]) for family in families]
    yield wrapped(f"{clause.id}  {clause.promise}", rest="  ")
    for title, text in (
        ("Why", clause.why),
        ("Falsified by", clause.falsified_by),
        ("Method", clause.method),
        ("Needs", "; ".join(needs) + "."),
        ("Paths", ", ".join(clause.all_paths)),
        ("Cases", "\n".join(cases)),
    ):
        if text:
            yield "\n" + wrapped(text, f"{title:<14}")
    if code:
        yield "\n" + textwrap.dedent(inspect.getsource(clause.judge))
    yield f"\nTry it: invariants check --only {clause.id}"
