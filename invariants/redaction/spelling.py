"""The ways in which a secret may be written, and a form in which they all look alike."""

import html
import json
import re
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

# An escape of JSON, repr, a URL or HTML. It may have been escaped again, any number of times.
_ESCAPE = re.compile(
    r"\\+(?:u(?P<wide>[0-9a-fA-F]{4})|x(?P<byte>[0-9a-fA-F]{2})|[nrt])?"
    r"|%(?:25)*(?P<percent>[0-9a-fA-F]{2})"
    r"|&(?:amp;)*(?P<entity>#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|quot;|apos;|lt;|gt;)|&(?:amp;)+"
)
# What wrapping, quoting or the removal of Markdown adds or takes away.
_UNSTEADY = re.compile(r"[\s\\+*_`]+")


def spellings(secret: str) -> set[str]:
    data = secret.encode(errors="replace")
    quoted = (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret))
    found = {secret, html.escape(secret), quote(data), quote(data, safe=""), quote_plus(data)}
    found |= {text[1:-1] for text in quoted}
    # In base 64, as in a Basic header, it reads in one of three ways, by what stands before it.
    for before, skipped in enumerate((0, 2, 3)):
        end = (before + len(data)) * 4 // 3
        found |= {encode(bytes(before) + data)[skipped:end].decode() for encode in (b64encode, urlsafe_b64encode)}
    return found


def folded(text: str) -> str:
    return _UNSTEADY.sub("", _ESCAPE.sub(_meaning, text))


def origins(text: str) -> list[tuple[int, int]]:
    """For each character of the folded text, the span of `text` that it came from."""
    spans: list[tuple[int, int]] = []

    def add_plain(start: int, end: int) -> None:
        spans.extend((at, at + 1) for at in range(start, end) if not _UNSTEADY.match(text[at]))

    done = 0
    for escape in _ESCAPE.finditer(text):
        add_plain(done, escape.start())
        spans += [escape.span()] * len(_UNSTEADY.sub("", _meaning(escape)))
        done = escape.end()
    add_plain(done, len(text))
    return spans


def _meaning(escape: re.Match[str]) -> str:
    if number := escape["wide"] or escape["byte"] or escape["percent"]:
        return chr(int(number, 16))
    return html.unescape(f"&{escape['entity'] or ''}") if escape[0].startswith("&") else ""
