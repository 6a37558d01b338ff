"""invariants check"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

import msgspec

from invariants.commands import options
from invariants.engine.check import Options, check
from invariants.engine.plan import Plan
from invariants.engine.provenance import files_of, inputs_of
from invariants.engine.shards import FORMAT, SHARD_FILE, Shard
from invariants.engine.stopping import on_interrupt
from invariants.engine.verdicts import Report, Run, conclude
from invariants.report.files import write_report
from invariants.report.folder import OutFolder
from invariants.report.progress import ProgressLine
from invariants.report.terminal import counted, render

_INTERRUPTED = 130


def configure(parser: ArgumentParser) -> None:
    options.add_config(parser)
    options.add_only(parser)
    options.add_search(parser)
    options.add_jobs(parser)
    parser.add_argument("--shard", type=_shard, metavar="I/N", help="run one part of N, for `invariants merge`")
    options.add_out(parser)


def run(arguments: Namespace) -> int:
    out = OutFolder(arguments.out)
    config = options.chosen_config(arguments)
    chosen = Options(
        arguments.only,
        arguments.seed,
        arguments.budget,
        arguments.jobs,
        arguments.shard or (1, 1),
        options.config_option(arguments),
    )
    results = _Results(out, chosen, sharded=bool(arguments.shard))
    with on_interrupt(results.write_partial):
        with ProgressLine() as progress:
            found = check(config, chosen, progress, results.begin)
        return results.write_shard(found) if arguments.shard else publish(conclude(found), out)


class _Results:
    """Follows a run from its beginning, so that there is something to write whenever it ends."""

    def __init__(self, out: OutFolder, chosen: Options, sharded: bool) -> None:
        self._out, self._chosen, self._sharded = out, chosen, sharded
        self._run: Run | None = None

    def begin(self, run: Run, plan: Plan) -> None:
        if self._sharded:
            self._config, self._inputs, self._files = plan.config, inputs_of(plan, self._chosen), files_of(plan.config)
        self._run = run

    def write_partial(self) -> None:
        if self._run:
            self._run.interrupted = True
            if self._sharded:
                self._save_shard(self._run)
            publish(msgspec.structs.replace(conclude(self._run), status=_INTERRUPTED), self._out)

    def write_shard(self, run: Run) -> int:
        self._save_shard(run)
        report = conclude(run)
        violated = [clause for clause in report.clauses if clause.findings]
        print(
            f"shard {'/'.join(map(str, self._chosen.shard))}: {counted(report.cases, 'case')}, "
            f"{counted(len(violated), 'clause')} violated{', some cases left out' * report.partial}. "
            "Get the verdicts with `invariants merge`."
        )
        return 1 if violated else 3 if run.tally.control or run.tally.trouble or report.partial else 0

    def _save_shard(self, run: Run) -> None:
        # A file that the run itself has changed, such as a log, is no input.
        files = dict(sorted(self._files.items() & files_of(self._config).items()))
        self._out.write(SHARD_FILE, msgspec.json.encode(Shard(FORMAT, *self._chosen.shard, run, self._inputs, files)))


def publish(report: Report, out: OutFolder) -> int:
    write_report(report, out)
    print(render(report, out.path))
    return report.status


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise ArgumentTypeError("give I/N, such as 1/4, with I from 1 to N")
    return int(index), int(total)
