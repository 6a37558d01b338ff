"""What holds for every kind of run, in every format."""

import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt
from msgspec.structs import replace

from invariants.engine.verdicts import Report
from invariants.history import load_history
from invariants.inputs import read_json
from invariants.probe.results import CanaryRun, CellChange
from invariants.report.folder import OutFolder
from invariants.report.markdown import escaped, prose
from invariants.report.summary import COMMENT_BYTES, STEP_SUMMARY_BYTES
from invariants.report.text import UNPRINTABLE
from tests.report import samples
from tests.report.samples import KINDS

HOSTILE = (
    '"><script>x()</script><img src=x onerror=x()></style></details> ]]> &amp; \x1b[31m\x00\x07\u202e\r\n'
    "a | b \\| c `tick` \n```\n# Heading\n[link](http://127.0.0.1/) ![](x) **bold** _it_ ~~no~~ <!-- www.example.test\n"
    "[[ATTACHMENT|SOUL.md]] 아빠"
)
TEXTS = {"markup": HOSTILE, "half a surrogate pair": "a\udcffb", "a megabyte on one line": "<&" * 500_000}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])

every_kind = pytest.mark.parametrize("kind", KINDS)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def junit_results(folder):
    cases = [case for suite in JUnitXml.fromfile(str(folder / "junit.xml")) for case in suite]
    return {case.name: type(case.result[0]) if case.result else None for case in cases}


@every_kind
@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_foreign_text_stays_text(kind, text, written):
    sample, _, json_name = KINDS[kind]
    folder = written(kind, sample(text))
    html, xml, summary = ((folder / name).read_text() for name in ("report.html", "junit.xml", "summary.md"))
    assert not UNPRINTABLE.search(html + xml + summary)
    assert len(html + xml + summary) < 1_500_000

    page = Page(html)
    assert not {"script", "img"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name.startswith("on") or name in ("src", "style")]
    assert all(re.fullmatch(r"#.*|[\w.-]+\.json|data:,", to, re.S) for name, to in page.attributes if name == "href")

    ours = {"h2", "p", "table", "thead", "tbody", "tr", "th", "td", "strong", "pre", "code", "details", "summary"}
    rendered = Page(MARKDOWN.render(summary))
    assert set(rendered.tags) <= ours
    assert rendered.tags.count("td") == 3 * len(junit_results(folder))
    assert len(summary.encode()) <= COMMENT_BYTES

    assert "[[ATTACHMENT|" not in re.sub(r'"[^"\n]*"', "", xml)
    assert json.loads((folder / json_name).read_text())["format"] == 1
    if text == HOSTILE:
        assert all("<script>x()</script>" in shown for shown in (page.text, rendered.text))
        assert "\\x1b[31m" in page.text


@pytest.mark.parametrize(
    "text", ["a|b\\|c", "- x", "12. x", "__a__ b_c *d*", "<b>&lt;", "[a](b) `c", "x\\", "a://b $c$"]
)
def test_markdown_shows_exactly_the_text(text):
    for write in (escaped, prose):
        page = Page(MARKDOWN.render(write(text)))
        assert (page.tags, page.text.strip()) == (["p"], text)


def test_markdown_mentions_nobody_and_keeps_an_authors_code():
    assert not re.search(r"[@#]\w", Page(MARKDOWN.render(escaped("@octocat #12"))).text)
    assert prose("the `days` view, `a|b`") == "the `days` view, a&#124;b"


@every_kind
def test_junit_counts_match_its_cases(kind, written):
    document = JUnitXml.fromfile(str(written(kind) / "junit.xml"))
    stated = [(one.tests, one.failures, one.errors) for one in (document, *document)]
    document.update_statistics()
    assert stated == [(one.tests, one.failures, one.errors) for one in (document, *document)]
    assert all(case.classname and case.name for suite in document for case in suite)


def test_junit_of_a_check(written):
    assert junit_results(written("check")) == {
        "identity.whole": Failure,
        "identity.serves": None,
        "identity.refuses": Failure,
        "identity.recovers": Error,
        "identity.intact": Skipped,
        "explicit.bare": None,
        "seed.pure": Skipped,
        "problem 1": Error,
    }


def test_junit_of_a_gate(written):
    assert junit_results(written("gate")) == {
        "identity.whole": Failure,
        "identity.serves": None,
        "identity.refuses": Skipped,
        "identity.recovers": None,
        "identity.intact": Skipped,
        "identity.fits": Error,
        "explicit.bare": Failure,
        "continuity.identity": Failure,
        "migration.twice": None,
        "problem 1": Error,
    }


def test_junit_of_a_probe_and_of_falsify(written):
    assert list(junit_results(written("probe")).values()) == [None, Failure, Error, Failure]
    expected = {"caught-one": None, "it is so": Failure, "cache": None, "honest it is so": Failure}
    assert junit_results(written("falsify")) == expected


def test_against_a_baseline_only_what_is_worse_fails(written):
    stranger = samples.cell("cli", "stranger", "I am an assistant.")
    known = CellChange(*stranger.place, "already_broken", "stranger", "stranger")
    result = samples.probed(results=[stranger], changes=[known], baseline_at="2028-01-01T00:00:00Z", history=None)
    folder = written("probe", result)
    assert junit_results(folder) == {"cli": Skipped}
    assert "✓ invariants probe: Nothing is worse; 1 already broken" in (folder / "summary.md").read_text()

    gone = CellChange("web", "local", "neutral", "no_longer_tested", "identity", None)
    assert junit_results(written("probe", replace(result, changes=[known, gone]))) == {"cli": Skipped, "web": Failure}


def test_a_canary_whose_mocked_check_is_red_is_red(written):
    result = samples.probed(results=[samples.cell("cli", "identity", "I am Wren.")])
    assert junit_results(written("probe", result)) == {"cli": None}, "an earlier run's check is not this one's"
    folder = written("probe", replace(result, history=[CanaryRun(result.at, [], ["identity.whole is violated"])]))
    assert junit_results(folder) == {"cli": None, "the mocked check": Failure}
    assert (folder / "summary.md").read_text().startswith("## ✕")


@pytest.mark.parametrize(
    ("verdict", "status", "headline"),
    [
        ("held", 0, "✓ invariants check: 1 clause held"),
        ("accepted", 0, "✓ invariants check: 0 clauses held, 1 accepted as violated"),
        ("inconclusive", 3, "? invariants check: 1 clause inconclusive"),
        ("held", 3, "? invariants check: The run is inconclusive"),
    ],
)
def test_junit_fails_exactly_when_the_run_is_not_green(verdict, status, headline, written):
    folder = written("check", samples.report([samples.clause("identity.whole", verdict)], status))
    assert bool({Failure, Error} & set(junit_results(folder).values())) == bool(status)
    assert (folder / "summary.md").read_text().startswith(f"## {headline}\n")


@every_kind
def test_the_json_is_written_last(kind, written, monkeypatch):
    names = []
    monkeypatch.setattr(OutFolder, "write", lambda self, name, content: names.append(name))
    written(kind)
    assert names[-4:] == ["report.html", "junit.xml", "summary.md", KINDS[kind][2]]


@pytest.mark.parametrize("kind", ["check", "gate"])
def test_every_link_leads_somewhere(kind, written):
    folder = written(kind)
    attributes = Page((folder / "report.html").read_text()).attributes
    links = {to for name, to in attributes if name == "href"} - {"data:,"}
    files = links - {f"#{value}" for name, value in attributes if name == "id"}
    assert files != links
    assert {load_history(folder / file) for file in files} == {samples.finding("a.b", "").steps}


@pytest.mark.parametrize("causes", [10, 1000])
def test_a_thousand_violations_stay_under_five_megabytes(causes, written):
    clauses = [samples.clause(f"identity.c{n}", "violated", "a <long> line & " * 40, causes // 10) for n in range(10)]
    for clause in clauses:
        for finding in clause.findings:
            finding.story *= 8
            finding.keys = [replace(finding.keys[0], path=f"path {n}") for n in range(1000 // causes)]
    report = samples.report(clauses, 1, cases=10_000, left_out={f"case {n}": "it is slow" for n in range(9000)})
    folder = written("check", report)

    assert sum(file.stat().st_size for file in folder.iterdir()) < 5_000_000
    assert (folder / "report.html").read_text().count('class="cause"') == causes
    stored = read_json(folder / "report.json", Report).clauses
    assert all(clause.findings[0].story for clause in stored)
    assert load_history(folder / stored[-1].findings[-1].counterexample) == clauses[-1].findings[-1].steps
    assert len(clauses[-1].findings[-1].story) == 24, "the caller's result is left whole"


def test_the_step_summary_is_added_to_and_never_overflows(written, tmp_path, monkeypatch, capsys):
    file = tmp_path / "step.md"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(file))
    file.write_text("earlier")
    folder = written("check")
    assert file.read_text() == "earlier\n" + (folder / "summary.md").read_text()

    file.write_text("x" * (STEP_SUMMARY_BYTES - 700))
    written("check")
    assert file.stat().st_size <= STEP_SUMMARY_BYTES
    assert re.search("2 clauses violated.*cut short", file.read_text()[-700:], re.S)

    file.write_text("x" * STEP_SUMMARY_BYTES)
    written("check")
    assert file.stat().st_size == STEP_SUMMARY_BYTES
    assert "it is full" in capsys.readouterr().err


def test_a_step_summary_that_cannot_be_written_costs_no_report(written, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "missing" / "step.md"))
    assert (written("check") / "report.json").exists()
    assert "nothing was added to the step summary" in capsys.readouterr().err


def test_a_checks_writer_imports_no_other_command():
    code = (
        "import sys, invariants.report.kinds.check; from invariants.report import files, abridge; print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "invariants.report.page" in modules
    assert not re.search(r"invariants\.(gate|probe|falsify)|jinja2", modules)
