"""report.html: the frame, and the parts that all kinds of page share. It holds no script and loads nothing."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

from invariants.report.markup import Content, Markup, join, tag
from invariants.report.outline import SIGNS, Outline, in_words, tone_of, totals
from invariants.report.text import code_spans, shorten

_MOST_LISTED = 40


def page(outline: Outline) -> str:
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    allowed = b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{allowed}'; img-src data:; base-uri 'none'; form-action 'none'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{SIGNS[outline.tone]} {outline.headline} · invariants {outline.command}"),
        tag("link", rel="icon", href="data:,"),  # or the browser would ask a server for one
        tag("style", Markup(style)),
    )
    counts = totals(entry.verdict for entry in outline.entries)
    verdict = tag(
        f"header.{outline.tone}",
        tag("p.eyebrow", f"invariants {outline.command}"),
        tag("h1", tag("span.sign", SIGNS[outline.tone], aria_hidden="true"), tag("span", outline.headline)),
        tag("p.extent", outline.extent),
        tag("ul.totals", (tag("li", badge(word, f"{count:,} {in_words(word)}")) for word, count in counts)),
    )
    footer = tag("footer", f"Exit status {outline.status}. Written by companion-invariants.")
    body = tag("body", verdict, tag("main", outline.sections), footer)
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def badge(verdict: str, label: str = "") -> Markup:
    tone = tone_of(verdict)
    return tag(f"span.badge.{tone}", tag("b", SIGNS[tone], aria_hidden="true"), " ", label or in_words(verdict))


def section(title: str, *content: Content, lead: str = "") -> Markup:
    """Nothing, when there is nothing to put in it."""
    body = join(*content)
    return tag("section", tag("h2", title), lead and tag("p.lead", prose(lead)), body) if body else body


def card(verdict: str, title: Content, *content: Content, anchor: str = "") -> Markup:
    return tag(f"article.card.{tone_of(verdict)}", tag("h3", badge(verdict), " ", title), *content, id=anchor)


def fold(title: Content, *content: Content, opened: bool = False) -> Markup:
    return tag("details", tag("summary", tag("span", title)), *content, open=opened)


def prose(text: str) -> Markup:
    return join(tag("code", piece) if is_code else piece for piece, is_code in code_spans(shorten(text, 2000)))


def bullets(items: Iterable[str], most: int = _MOST_LISTED) -> Markup:
    texts = list(items)
    more = [f"and {len(texts) - most:,} more in the JSON"] * (len(texts) > most)
    return join(texts and tag("ul.plain", (tag("li", prose(shorten(text, 600))) for text in texts[:most] + more)))


def grid(kind: str, label: str, headings: Sequence[Content], rows: Iterable[Content]) -> Markup:
    """A table that scrolls sideways when it must, also by keyboard."""
    head = tag("thead", tag("tr", (tag("th", heading, scope="col") for heading in headings)))
    body = tag("tbody", (tag("tr", cells) for cells in rows))
    return tag("div.scroll", tag(f"table.{kind}", head, body), tabindex="0", role="region", aria_label=label)
