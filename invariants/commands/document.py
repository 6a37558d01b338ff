"""invariants document"""

from argparse import ArgumentParser, Namespace
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from invariants.commands import options
from invariants.report.specification.pages import Pages, page_names
from invariants.report.specification.proof import gather
from invariants.report.specification.settings import DEFAULT_OUT, Links, check_names, load_settings
from invariants.report.specification.shelf import Shelf
from invariants.report.terminal import counted, summary, wrapped
from invariants.report.text import clip, printable

_MOST_DIFF_LINES = 12


def configure(parser: ArgumentParser) -> None:
    options.add_config(parser)
    parser.add_argument("--out", type=Path, default=DEFAULT_OUT, metavar="DIR", help="default: %(default)s")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit 1 if a page is stale")
    parser.add_argument(
        "--from",
        dest="earlier",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="read the report.json or falsify.json of an earlier run, instead of running it again",
    )
    options.add_jobs(parser)


def run(arguments: Namespace) -> int:
    config = options.chosen_config(arguments)
    links, shelf = Links(config, load_settings(config), arguments.out), Shelf(arguments.out)
    if not arguments.check:
        shelf.require_room(page_names(links))
    proof = gather(config, arguments.earlier, arguments.jobs)
    check_names(config, links.settings, [saboteur.name for saboteur in proof.saboteurs])
    pages = Pages(proof, links).render()
    if not arguments.check:
        shelf.store(pages)
        print(wrapped(f"wrote {counted(len(pages), 'page')} to {shelf.path}. {summary(proof.check)}"))
        return 0
    stale = shelf.differences(pages)
    for name, (found, wanted) in stale.items():
        print(printable(f"{'stale' if found else 'missing':<9}{shelf.path / name}"))
        changes = unified_diff(found.splitlines(), wanted.splitlines(), n=0, lineterm="") if found else ()
        for line in islice((line for line in islice(changes, 2, None) if line[0] != "@"), _MOST_DIFF_LINES):
            print(printable(f"  {clip(line, 200)}"))
    print("Run the same command without --check." if stale else f"up to date: {counted(len(pages), 'page')}")
    return 1 if stale else 0
