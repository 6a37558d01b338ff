"""The result of `invariants falsify`, for a terminal."""

from collections.abc import Iterator

from invariants.falsify.run import FalsifyReport
from invariants.report.terminal import counted, story_lines, wrapped


def render(report: FalsifyReport) -> str:
    return "\n".join(_lines(report))


def _lines(report: FalsifyReport) -> Iterator[str]:
    for clause in dict.fromkeys(saboteur.clause for saboteur in report.saboteurs):
        own = [saboteur for saboteur in report.saboteurs if saboteur.clause == clause]
        caught = sum(saboteur.caught for saboteur in own)
        verdict = "caught" if caught == len(own) else "MISSED"
        yield f"{verdict:<8} {clause:<27} {caught} of {counted(len(own), 'saboteur')}"
    for variant in report.honest:
        yield f"{'ACCUSED' if variant.accused else 'cleared':<8} {variant.name:<45} {counted(variant.cases, 'case')}"
    for saboteur in report.saboteurs:
        if not saboteur.caught:
            yield "\n" + wrapped(f"{saboteur.name}  {saboteur.story}", "missed  ", "  ")
            others = f"; violated instead: {', '.join(saboteur.violated)}" * bool(saboteur.violated)
            yield wrapped(f"{saboteur.clause} held through {counted(saboteur.cases, 'case')}{others}", "  ")
            yield from [wrapped(saboteur.message, "  ")] * bool(saboteur.message)
    for variant in report.honest:
        if variant.accused:
            yield "\n" + wrapped(f"{variant.name}  {variant.story}", "accused  ", "  ")
            yield wrapped(f"by {', '.join(variant.clauses)}. {variant.message}", "  ")
            yield from story_lines(variant.counterexample)
    caught = sum(saboteur.caught for saboteur in report.saboteurs)
    accused = sum(variant.accused for variant in report.honest)
    yield (
        f"\n{caught} of {counted(len(report.saboteurs), 'saboteur')} caught, "
        f"{accused} of {counted(len(report.honest), 'honest variant')} accused"
    )
