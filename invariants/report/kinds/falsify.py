"""The trial of every saboteur and honest variant."""

from collections.abc import Iterator

from invariants.falsify.run import FalsifyReport
from invariants.falsify.trial import HonestResult, SaboteurResult
from invariants.report.abridge import gist
from invariants.report.markup import Content, Markup, tag
from invariants.report.outline import Entry, Outline
from invariants.report.page import badge, card, fold, grid, prose, section
from invariants.report.terminal import counted, story_lines, wrapped
from invariants.report.timeline import timeline

_CELLS = {
    "caught": ("●", "caught by its own clause"),
    "also": ("○", "also violated"),
    "missed": ("✕", "missed by its own clause"),
}


def outline(report: FalsifyReport) -> Outline:
    missed = [saboteur for saboteur in report.saboteurs if not saboteur.caught]
    accused = [variant for variant in report.honest if variant.accused]
    faults = [f"{counted(len(missed), 'saboteur')} missed"] * bool(missed)
    faults += [f"{counted(len(accused), 'honest variant')} accused"] * bool(accused)
    merits = [f"{counted(len(report.saboteurs), 'saboteur')} caught"] * bool(report.saboteurs)
    merits += [f"{counted(len(report.honest), 'honest variant')} cleared"] * bool(report.honest)
    cases = sum(saboteur.cases for saboteur in report.saboteurs) + sum(variant.cases for variant in report.honest)
    clauses = {saboteur.clause for saboteur in report.saboteurs}
    groups: dict[str, list[SaboteurResult]] = {}
    for saboteur in report.saboteurs:
        groups.setdefault(saboteur.clause.partition(".")[0], []).append(saboteur)
    legend = tag("p.legend", (tag("span", tag(f"b.{kind}", sign), text) for kind, (sign, text) in _CELLS.items()))
    sections = [
        section("What went wrong", map(_miss, missed), map(_accusation, accused)),
        section(
            "The matrix",
            legend if groups else None,
            (_matrix(name, own, report.clauses) for name, own in groups.items()),
            lead="A saboteur is the system with one mistake put in. Its run ends when its own clause catches it, "
            "so an empty cell does not say that the other clause would have held.",
        ),
        section("How each was caught", (_catch(saboteur) for saboteur in report.saboteurs if saboteur.caught)),
        section(
            "Honest variants",
            tag("ul.rows", map(_honest_row, report.honest)) if report.honest else None,
            lead="Each keeps the promises in another way, and no clause may accuse it.",
        ),
    ]
    return Outline(
        "falsify",
        report.status,
        ", ".join(faults or merits),
        f"{counted(len(clauses), 'clause')} put to the test in {counted(cases, 'case')}",
        [*map(_saboteur_entry, report.saboteurs), *map(_honest_entry, report.honest)],
        sections,
    )


def _why_missed(saboteur: SaboteurResult) -> str:
    others = f"; violated instead: {', '.join(saboteur.violated)}" * bool(saboteur.violated)
    return (
        f"{saboteur.clause} was not violated in {counted(saboteur.cases, 'case')}{others}. {saboteur.message}".strip()
    )


def _why_accused(variant: HonestResult) -> str:
    return f"Accused by {', '.join(variant.clauses)}. " * bool(variant.clauses) + variant.message


def _saboteur_entry(saboteur: SaboteurResult) -> Entry:
    if saboteur.caught:
        return Entry(saboteur.clause, saboteur.name, "caught", "passed", f"by {saboteur.clause}")
    detail = wrapped(f"{saboteur.name}  {saboteur.story}\n{_why_missed(saboteur)}"[:2000], "missed  ", "  ")
    return Entry(saboteur.clause, saboteur.name, "missed", "failure", _why_missed(saboteur), detail)


def _honest_entry(variant: HonestResult) -> Entry:
    if not variant.accused:
        return Entry("honest", variant.name, "cleared", "passed", f"in {counted(variant.cases, 'case')}")
    head = wrapped(f"{variant.name}  {variant.story}\n{_why_accused(variant)}"[:2000], "accused  ", "  ")
    detail = "\n".join([head, *story_lines(variant.counterexample)])
    return Entry("honest", variant.name, "accused", "failure", _why_accused(variant), detail)


def _miss(saboteur: SaboteurResult) -> Markup:
    story, why = tag("p.promise", prose(saboteur.story)), tag("p.verbatim", _why_missed(saboteur))
    return card("missed", tag("code", saboteur.name), story, why, anchor=f"saboteur-{saboteur.name}")


def _accusation(variant: HonestResult) -> Markup:
    story, why = tag("p.promise", prose(variant.story)), tag("p.verbatim", _why_accused(variant))
    return card("accused", tag("code", variant.name), story, why, timeline(gist(variant.counterexample)))


def _matrix(invariant: str, saboteurs: list[SaboteurResult], rank: list[str]) -> Content:
    touched = {clause for saboteur in saboteurs for clause in (saboteur.clause, *saboteur.violated)}
    own = [clause for clause in rank if clause.partition(".")[0] == invariant]
    columns = own + [clause for clause in rank if clause in touched and clause not in own]
    headings = ["Saboteur", *(tag("span", clause.removeprefix(f"{invariant}.")) for clause in columns)]
    rows = (_matrix_row(saboteur, columns) for saboteur in saboteurs)
    return tag("h3.group", invariant), grid("matrix", f"Saboteurs of {invariant}", headings, rows)


def _matrix_row(saboteur: SaboteurResult, columns: list[str]) -> Iterator[Markup]:
    yield tag("th", tag("a", saboteur.name, href=f"#saboteur-{saboteur.name}", title=saboteur.story), scope="row")
    kinds = dict.fromkeys(saboteur.violated, "also") | {saboteur.clause: "caught" if saboteur.caught else "missed"}
    for clause in columns:
        if kind := kinds.get(clause):
            sign, meaning = _CELLS[kind]
            yield tag("td", tag(f"b.{kind}", sign, role="img", aria_label=meaning, title=f"{clause}: {meaning}"))
        else:
            yield tag("td")


def _catch(saboteur: SaboteurResult) -> Markup:
    facts = f"{saboteur.clause}, at case {saboteur.cases:,}" + ", found by the search alone" * saboteur.deep
    title = [tag("code", saboteur.name), " ", prose(saboteur.story), tag("small", facts)]
    # A link to what is inside a fold opens it.
    story = tag("div", timeline(gist(saboteur.counterexample)), id=f"saboteur-{saboteur.name}")
    return tag("div.cause.light", fold(title, story))


def _honest_row(variant: HonestResult) -> Markup:
    about = tag("div", tag("code", variant.name), tag("p", prose(variant.story)))
    verdict = badge("accused" if variant.accused else "cleared")
    return tag("li", verdict, about, tag("span.count", counted(variant.cases, "case")))
