"""invariants check"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from invariants.commands import options
from invariants.engine.check import Options, check
from invariants.engine.shards import SHARD_FILE, dump_shard
from invariants.engine.verdicts import Report, conclude
from invariants.report.files import write_report
from invariants.report.folder import OutFolder
from invariants.report.progress import ProgressLine
from invariants.report.terminal import counted, render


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
    with ProgressLine() as progress:
        found = check(config, chosen, progress)
    if not arguments.shard:
        return publish(conclude(found), out)
    out.write(SHARD_FILE, dump_shard(found, config, chosen))
    report = conclude(found)
    violated = [clause for clause in report.clauses if clause.findings]
    print(
        f"shard {'/'.join(map(str, arguments.shard))}: {counted(report.cases, 'case')}, "
        f"{counted(len(violated), 'clause')} violated. Get the verdicts with `invariants merge`."
    )
    return 1 if violated else 3 if found.tally.control or found.tally.trouble else 0


def publish(report: Report, out: OutFolder) -> int:
    write_report(report, out)
    print(render(report, out.path))
    return report.status


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise ArgumentTypeError("give I/N, such as 1/4, with I from 1 to N")
    return int(index), int(total)
