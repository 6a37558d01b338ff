"""invariants accept"""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter

from invariants.commands import options
from invariants.engine.accepted import accepted_path, save_accepted
from invariants.engine.check import Options
from invariants.engine.findings import cause_of
from invariants.engine.tally import Violation
from invariants.errors import UsageError
from invariants.onboarding.survey import Survey, survey
from invariants.report.terminal import counted, summary, wrapped
from invariants.report.text import printable, shorten


def configure(parser: ArgumentParser) -> None:
    options.add_config(parser)
    options.add_only(parser)
    parser.add_argument("--reason", type=_reason, metavar="TEXT", help="why the new violations are accepted for now")
    parser.add_argument("--prune", action="store_true", help="drop the entries that no longer reproduce")
    options.add_search(parser)
    options.add_jobs(parser)


def run(arguments: Namespace) -> int:
    config = options.chosen_config(arguments)
    path = os.path.relpath(accepted_path(config))
    if not os.access(accepted_path(config).parent, os.W_OK):
        raise UsageError(f"{path}: its folder is missing or read-only. Make it, or change check.accepted.")
    chosen = Options(arguments.only, arguments.seed, arguments.budget, arguments.jobs)
    with survey(config, chosen) as found:
        if found.tally.control:
            print(wrapped(f"nothing was recorded, because the healthy control failed: {found.tally.control}"))
            print(wrapped(f"next: invariants doctor {options.config_option(arguments)}"))
            return 3
        found.complete_entries()
        _add(found, arguments.reason, arguments.prune)
    dropped = found.stale if arguments.prune else []
    kept = [entry for entry in found.listed if entry not in dropped]
    if found.added or found.completed or dropped:
        save_accepted(config, [*kept, *found.added])
    label = "dropped   " if arguments.prune else "stale     "
    for clause, count in Counter(entry.clause for entry in found.stale).items():
        print(wrapped(f"{clause}: no longer broken in {counted(count, 'listed way')}", label))
    if found.completed:
        print(wrapped(f"the faults of {counted(found.completed, 'listed violation')} are now recorded", "updated   "))
    report = found.report(dropped)
    doubts = [f"{clause.id}: {clause.cause}" for clause in report.clauses if clause.verdict == "inconclusive"]
    for problem in (*doubts, *report.problems):
        print(wrapped(problem, "problem   "))
    print(wrapped(f"{path}: {len(found.added)} added, {len(kept)} kept, {len(dropped)} dropped", rest="  "))
    print(wrapped(summary(report)))
    return report.status


def _add(found: Survey, reason: str | None, prune: bool) -> None:
    ask = not reason and sys.stdin.isatty() and sys.stdout.isatty()
    reasons: dict[tuple[str, str], str | None] = {}
    # A new entry's own history may show a cause that no case did.
    while cause := next((one for one in found.new if reasons.get(cause_of(one[0]), True)), None):
        if (name := cause_of(cause[0])) not in reasons:
            print(_described(cause, "accepted  " if reason else "new       "), flush=True)
            reasons[name] = _asked() if ask else reason
        if given := reasons[name]:
            found.accept(name, given)
    if reasons and not (reason or ask or prune):
        raise UsageError("nothing was recorded: a new entry needs a reason. Add --reason TEXT.")


def _described(cause: list[Violation], label: str) -> str:
    first = cause[0]
    return wrapped(
        f"{first.key.clause}: {first.key.kind}, in {counted(len(cause), 'way')}\n{shorten(first.message, 140)}", label
    )


def _asked() -> str:
    try:
        return printable(input("  reason (none leaves it violated): ").strip())
    except EOFError:
        return ""


def _reason(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("say why, such as where the fix is tracked")
    return printable(text.strip())
