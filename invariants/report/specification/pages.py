"""The index, and a page for each claimed invariant. They hold no time, machine path or line number."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from invariants.engine.story import Moment
from invariants.engine.verdicts import ClauseResult
from invariants.falsify.trial import SaboteurResult
from invariants.gate.selection import PROPERTIES
from invariants.history import every_step, length
from invariants.report.markdown import escaped, fenced, prose, table
from invariants.report.outline import SIGNS, in_words, tone_of, totals
from invariants.report.specification.proof import Proof
from invariants.report.specification.settings import Links
from invariants.report.specification.shelf import BANNER, GATE, GATE_TITLE
from invariants.report.terminal import counted, story_lines
from invariants.spec import Clause, Invariant
from invariants.steps import Crash, Together
from invariants.system import need_in_words

INDEX = "README.md"

_READING = """\
## How to read it

An invariant is a few **clauses**. Each is a promise, and a function that looks for its breach in the record of a
**case**: a short life of turns, jobs, faults and passing time. An **assertion** is one thing that it really looked at.
Cases in which two acts race count toward a clause's verdict but not toward its figures, since they vary by chance.

A **saboteur** is the system with one plausible mistake put in; a clause that catches it has been shown able to fail.
An **honest variant** keeps the promises in another way, and no clause may accuse it.

| Verdict | Meaning |
| --- | --- |
| ✓ held | It made at least one assertion, and none failed. |
| ✕ violated | A case broke it, and that case replays. |
| ! accepted | It is violated only in ways that are listed, each with a reason. |
| ? inconclusive | It applies, but could not be judged. This is never a pass. |
| ○ not applicable | The system lacks something that the clause needs. |"""


def page_names(links: Links) -> list[str]:
    return [INDEX, *(f"{name}.md" for name in links.config.claims)]


class Pages:
    def __init__(self, proof: Proof, links: Links) -> None:
        self._proof, self._links, self._config = proof, links, links.config
        self._system = escaped(links.settings.system)
        self._results = {result.id: result for result in proof.check.clauses}
        self._saboteurs: dict[str, list[SaboteurResult]] = {}
        for saboteur in sorted(proof.saboteurs, key=lambda saboteur: saboteur.name):
            self._saboteurs.setdefault(saboteur.clause, []).append(saboteur)

    def render(self) -> dict[str, str]:
        claimed = [self._config.invariants[name] for name in self._config.claims]
        pages = dict(zip(page_names(self._links), [self._index(claimed), *map(self._page, claimed)], strict=True))
        if self._has_moves:
            pages[GATE] = self._gate()
        return {name: "\n\n".join([BANNER, *filter(None, blocks)]) + "\n" for name, blocks in pages.items()}

    @property
    def _has_moves(self) -> bool:
        return not self._saboteurs.keys().isdisjoint(PROPERTIES)

    def _index(self, claimed: list[Invariant[Any]]) -> Iterator[str]:
        yield "# The specification"
        yield (
            f"What {self._system} promises, and how each promise could be shown false. The pages are generated from "
            "the clauses' code and from running them. The invariants stand in the order of their rank."
        )
        rows = (
            [f"[{escaped(one.name)}]({one.name}.md)", prose(_sentence(one.title)), *self._standing(*one.clauses)]
            for one in claimed
        )
        yield table(["Invariant", "Promise", "Clauses", *self._caught_heading], rows)
        yield f"The verdicts come from {counted(self._proof.check.cases, 'case')}. Every clause reads every case."
        yield from (f"**Problem:** {escaped(problem)}" for problem in self._proof.check.problems)
        if unclaimed := [f"`{name}`" for name in self._config.invariants if name not in self._config.claims]:
            yield f"Not claimed, and so not checked: {', '.join(unclaimed)}."
        if self._has_moves:
            yield f"A migration is held to promises of its own: [what the gate compares]({GATE})."
        yield _READING
        yield Path(__file__).with_name("limits.md").read_text(encoding="utf-8").strip()
        if self._proof.honest:
            yield "## Honest variants"
            rows = (
                [escaped(one.name), prose(one.story), _signed("accused" if one.accused else "cleared")]
                for one in sorted(self._proof.honest, key=lambda one: one.name)
            )
            yield table(["Variant", "How it differs", "Verdict"], rows)

    def _page(self, invariant: Invariant[Any]) -> Iterator[str]:
        clauses = list(invariant.clauses.values())
        yield f"# {escaped(invariant.name)}: {prose(invariant.title)}"
        yield from (prose(text) for text in _rationale(clauses[0]).split("\n\n") if text != _sentence(invariant.title))
        if mechanism := self._links.mechanism(invariant.name):
            yield f"How {self._system} keeps it: {mechanism}."
        rows = (
            [f"[{escaped(one.id)}](#{one.id.replace('.', '')})", prose(one.promise), *self._standing(one.id)]
            for one in clauses
        )
        yield table(["Clause", "Promise", "Verdict", *self._caught_heading], rows)
        yield (
            "The model is a mock and the clock is simulated: see "
            f"[what this cannot show]({INDEX}#what-this-cannot-show), and [how to read it]({INDEX}#how-to-read-it)."
        )
        for clause in clauses:
            yield from self._clause(clause)

    def _gate(self) -> Iterator[str]:
        yield GATE_TITLE
        yield (
            "`invariants gate` lives several lives on the old build, moves each home, and goes on under the new one. "
            "One life in which a promise below fails would falsify it. Here a saboteur is a migration with one mistake."
        )
        for name, promised in PROPERTIES.items():
            yield from (f"## {name}", f"> {prose(promised.promise)}")
            if promised.needs:
                yield f"**What a system needs.** {_needs([promised.needs])}"
            yield from self._trials(self._saboteurs.get(name, []))

    def _clause(self, clause: Clause) -> Iterator[str]:
        result = self._results[clause.id]
        needs = [f"the table [{clause.invariant}] in the config", *map(need_in_words, clause.needs)]
        facts = {
            "Why it matters": prose(clause.why),
            "What would falsify it": prose(clause.falsified_by),
            "How it is judged": prose(clause.method),
            "What a system needs": _needs(needs),
            f"On {self._system}": _verdict(result),
            "Code": self._links.code(clause),
        }
        yield f"## {escaped(clause.id)}"
        yield f"> {prose(clause.promise)}"
        yield "\n".join(f"- **{title}.** {text}" for title, text in facts.items() if text)
        if result.findings:
            yield f"How {self._system} violates it:"
            yield _story(result.findings[0].story or [Moment("the case", violation=result.findings[0].message)])
        yield from self._trials(self._saboteurs.get(clause.id, []))

    def _trials(self, saboteurs: list[SaboteurResult]) -> Iterator[str]:
        if saboteurs:
            rows = ([escaped(one.name), prose(one.story), _caught(one)] for one in saboteurs)
            yield table(["Saboteur", "Its mistake", "Result"], rows)
        elif self._proof.saboteurs:
            yield "No saboteur has shown that this can fail."
        caught = [saboteur for saboteur in saboteurs if saboteur.caught]
        if steady := [
            one for one in caught if one.name not in self._links.settings.by_chance and not _has(one, Together)
        ]:
            told = min(steady, key=lambda one: (not one.minimal, _cost(one)))
            yield f"The shortest counterexample for **{escaped(told.name)}**:"
            yield _story(told.counterexample)
        elif caught:
            yield "These mistakes turn on chance, so their counterexamples vary. `invariants falsify` shows today's."

    @property
    def _caught_heading(self) -> list[str]:
        return ["Saboteurs caught"] * bool(self._proof.saboteurs)

    def _standing(self, *clauses: str) -> list[str]:
        """The cells for the verdicts and the saboteurs of these clauses."""
        counts = totals(self._results[clause].verdict for clause in clauses)
        verdicts = ", ".join(_signed(verdict, f"{count} " * (len(clauses) > 1)) for verdict, count in counts)
        own = [saboteur.caught for clause in clauses for saboteur in self._saboteurs.get(clause, ())]
        return [verdicts, *(f"{sum(own)} of {len(own)}" if own else "none tried" for _ in self._caught_heading)]


def _rationale(clause: Clause) -> str:
    """The docstring of the module that declares the clause."""
    return inspect.cleandoc(getattr(inspect.unwrap(clause.judge), "__globals__", {}).get("__doc__") or "")


def _needs(needs: list[str]) -> str:
    return prose(_sentence(re.sub(r"\[[\w.-]+\]", r"`\g<0>`", "; ".join(needs))))


def _verdict(result: ClauseResult) -> str:
    assertions, cases = result.assertions - result.raced_assertions, result.cases - result.raced_cases
    counts = f", with {counted(assertions, 'assertion')} in {counted(cases, 'case')}"
    sentences = [_signed(result.verdict) + counts * bool(assertions) + "."]
    if result.cause:
        sentences.append(prose(_sentence(result.cause)))
    if result.unreached:
        sentences.append(f"Never reached: {escaped(', '.join(result.unreached))}.")
    sentences += [f"Because: {prose(_sentence(why))}" for why in dict.fromkeys(why for _, why in result.accepted)]
    return " ".join(sentences)


def _caught(saboteur: SaboteurResult) -> str:
    return _signed("caught") + " by the search" * saboteur.deep if saboteur.caught else _signed("missed")


def _cost(saboteur: SaboteurResult) -> tuple[bool, bool, int]:
    """Those that may differ between machines come last: a deep one may not shrink in time; a kill counts writes."""
    return saboteur.deep, _has(saboteur, Crash), length(saboteur.steps) or len(saboteur.counterexample)


def _has(saboteur: SaboteurResult, kind: type) -> bool:
    return any(isinstance(step, kind) for step in every_step(saboteur.steps))


def _story(story: list[Moment]) -> str:
    return fenced("\n".join(line.removeprefix("  ") for line in "\n".join(story_lines(story)).split("\n")))


def _signed(verdict: str, count: str = "") -> str:
    return f"{SIGNS[tone_of(verdict)]}\N{NO-BREAK SPACE}{count}{in_words(verdict)}"


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "!", "?")))
