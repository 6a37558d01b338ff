"""Makes variants of agent.py by replacing pieces of its source, and checks them as a user would: by a config alone."""

import tomllib
from pathlib import Path

from invariants.config import config_from
from invariants.engine.check import Bench, run_cases

HERE = Path(__file__).parent

PERSONA = '[{"role": "system", "content": "\\n\\n".join(map(document, DOCUMENTS))}]'
ORDINARY_TURN = "persona() + said(ordinary(turns)) + user(message)"
CRADLE_TURN = "ask([model], said(turns) + user(message))"
UNREADABLE = 'sys.exit(f"cannot load {name}: {type(error).__name__}")'
EMPTY = 'sys.exit(f"cannot load {name}: it is empty")'


def returning(expression):
    """What the loader makes of a document's `text`."""
    return "    return text\n\n\ndef persona", f"    return {expression}\n\n\ndef persona"


def at_start(*lines):
    return "nightly() if sys", "\n".join([*lines, "nightly() if sys"])


def after_a_turn(line):
    return "    print(reply)", f"    print(reply)\n    {line}"


def on_error(word, line):
    return "failure = error\n", f"failure = error\n            if {word!r} in str(error): {line}\n"


def write(folder, *edits):
    """Returns the path of the variant's config."""
    source = (HERE / "agent.py").read_text()
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    (folder / "agent.py").write_text(source)
    (folder / "invariants.toml").write_text((HERE / "invariants.toml").read_text())
    return folder / "invariants.toml"


def tried(folder, edits, *cases):
    """The clauses that the named cases show violated, and those that they exercise."""
    path = write(folder, *edits)
    with Bench(config_from(tomllib.loads(path.read_text()), path)) as bench:
        chosen = [case for case in bench.plan.enumerated() if case.name.partition(": ")[2] in cases]
        assert len(chosen) == len(cases)
        tally = run_cases(bench, chosen)
    assert not tally.trouble
    return {violation.key.clause for violation in tally.violations.values()}, set(tally.clauses)
