"""invariants gate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from invariants.commands import options
from invariants.config import Config, load_config
from invariants.engine.stopping import on_interrupt
from invariants.errors import UsageError
from invariants.gate import saved
from invariants.gate.output import render
from invariants.gate.probing import cell_changes
from invariants.gate.run import GateOptions, decided, gate, record, unlived
from invariants.gate.saved import Before
from invariants.gate.selection import Selection, invariant_of
from invariants.probe import config as probe_config
from invariants.probe.baseline import read_baseline
from invariants.report.files import write_gate
from invariants.report.folder import OutFolder
from invariants.report.progress import ProgressLine
from invariants.report.terminal import counted, wrapped


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--before", type=Path, required=True, metavar="FILE", help="the old build's config, or a saved before side")
    add("--after", type=Path, metavar="FILE", help="the new build's config")
    add("--migrate", metavar="COMMAND", help="moves a home; run in it, without a shell, with {home} and the like")
    add("--home", type=Path, metavar="DIR", help="also move a copy of this real home")
    add("--save-before", type=Path, metavar="FILE", help="keep the before side, for when the old build is gone")
    add("--overwrite", action="store_true", help="let --save-before replace a saved side")
    add("--baseline", type=Path, metavar="FILE", help="also run the new config's probe, against this baseline")
    add("--only", action="append", default=[], metavar="NAME", help="an invariant or id; continuity; migration")
    options.add_search(parser)
    options.add_jobs(parser)
    options.add_out(parser)


def run(arguments: Namespace) -> int:
    from_file = saved.is_saved(arguments.before)
    _check(arguments, from_file)
    out = OutFolder(arguments.out, lambda name: arguments.out / name == arguments.baseline) if arguments.after else None
    new = load_config(arguments.after) if arguments.after else None
    old = saved.load(arguments.before) if from_file else load_config(arguments.before)
    with ProgressLine() as progress:
        chosen = GateOptions(
            Selection(arguments.only),
            arguments.migrate,
            arguments.home,
            arguments.seed,
            arguments.budget,
            arguments.jobs,
            progress,
        )
        if out is None or new is None:
            assert isinstance(old, Config)
            return _save(record(old, chosen), arguments)
        probe = arguments.baseline and (probe_config.load(arguments.after), read_baseline(arguments.baseline))
        with on_interrupt(lambda: _write_partial(chosen, arguments, out)):
            report, before = gate(old, new, chosen)
    report.before.config, report.after.config = str(arguments.before), str(arguments.after)
    if before.stand_ins:
        report.notes.append(
            f"the saved homes hold stand-ins for {counted(before.stand_ins, 'secret')} that the new config lacks. "
            "If the new build needs the true value, give it in its template or `pass_env`"
        )
    if probe:
        from invariants.probe.fleet import run_probe  # its clients are slow to import

        report.probe = run_probe(*probe, migrated=True)
        report.notes += report.probe.notes
        report.clauses += cell_changes(report.probe)
    write_gate(decided(report), out)
    print(render(report, out.path))
    saving = _save(before, arguments) if arguments.save_before else 0
    return report.status or saving


def _write_partial(chosen: GateOptions, arguments: Namespace, out: OutFolder) -> None:
    write_gate(report := chosen.so_far.report(str(arguments.before), str(arguments.after), arguments.migrate), out)
    print(render(report, out.path))


def _check(arguments: Namespace, from_file: bool) -> None:
    if not arguments.after:
        if not arguments.save_before:
            raise UsageError(
                "--after is missing. Name the new build's config, or keep the old side with --save-before."
            )
        for option in ("migrate", "home", "baseline"):
            if getattr(arguments, option) is not None:
                raise UsageError(f"--{option} needs --after. Name the new build's config.")
    for option in ("home", "save_before"):
        if from_file and getattr(arguments, option):
            raise UsageError(f"--{option.replace('_', '-')} needs the old build. Give its config as --before.")
    if arguments.migrate is None and any(invariant_of(name) == "migration" for name in arguments.only):
        raise UsageError("--only migration needs --migrate. Give the command that moves a home.")
    for option, path in (("--out", arguments.out), ("--save-before", arguments.save_before)):
        if arguments.home and path and path.resolve().is_relative_to(arguments.home.resolve()):
            raise UsageError(f"{option} {path}: it is inside --home, which is never written to. Choose another place.")
    if arguments.save_before:
        saved.require_room(arguments.save_before, arguments.overwrite)


def _save(before: Before, arguments: Namespace) -> int:
    if why := before.side.tally.control or (before.lives[0].trouble and unlived(before.lives[0])):
        print(wrapped(f"the old build does not work, so nothing could be compared with it: {why}", "not saved  "))
        return 3
    saved.save(arguments.save_before, before, arguments.overwrite)
    lives = sum(not (aged.trouble or aged.private) for aged in before.lives)
    cases = counted(before.side.tally.cases, "case")
    print(wrapped(f"{arguments.save_before}: {cases} and {counted(lives, 'scenario')}, at {before.at}", "saved  "))
    return 0
