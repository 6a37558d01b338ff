"""Tells keys from ordinary text by their looks alone."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_PREFIXES = (
    *("sk-(?!dummy-key)", "sk_live_", "sk_test_", "rk_live_", "github_pat_", "glpat-", "xox[abeprs]-", r"xapp-\d"),
    *("xai-", "pplx-", "nvapi-", r"ya29\.", r"AIza(?=[\w-]{30})", "A[KS]IA(?=[A-Z0-9]{16})"),
    *(f"{prefix}_(?=[A-Za-z0-9]{{20}})" for prefix in ("gh[opsur]", "gsk", "hf", "npm", "r8")),
)
# Each branch of these patterns begins with a literal, which lets the search skip all other text.
_VENDOR_KEY = re.compile(rf"(?:{'|'.join(_PREFIXES)})[\w*-]{{16,}}", re.ASCII)
_LINE_BREAK = r"(?:\s|\\+[nr])"
# The secret is the one group that matches. Every repeat is bounded or ends the pattern, so the search is linear.
_IN_CONTEXT = re.compile(
    r"""://[^\s/:@]{0,200}:(?!\d+/|\$|\{\w+\}@)([^\s"'@]{1,200}+(?:@[^\s"'@/]{1,100}+(?=@)){0,4})@"""
    r"|hooks\.slack\.com/\w{1,20}/([\w/]{16,})|discord\.com/api/webhooks/([\w/-]{16,})"
    r"|eyJ(?<![\w-]eyJ)([\w-]{10,}+\.eyJ[\w.-]{10,})"
    rf"|PRIVATE KEY(?: BLOCK)?-----{_LINE_BREAK}*+((?:{_LINE_BREAK}*+[A-Za-z0-9+/=]{{16,}}+)++"
    rf"(?:{_LINE_BREAK}++[A-Za-z0-9+/=]++(?={_LINE_BREAK}++-----))?)",
    re.ASCII,
)
# These also begin ordinary phrases, as in "Basic authentication".
_IF_RANDOM = re.compile(r"B(?:earer|asic) (?!sk-dummy-key)([\w.~+/=-]{12,})|://([\w.~%-]{12,200}+)@", re.ASCII)
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")
_RUN = re.compile(r"[^\W_]+")
_ODD_SIGN = re.compile(r"""[^\w\s.,/:'"-]""")


def vendor_keys(text: str) -> Iterator[Span]:
    """Keys that begin with their issuer's prefix."""
    return (found.span() for found in _VENDOR_KEY.finditer(text) if not _INSIDE_A_WORD.match(text, found.start()))


def key_spans(text: str) -> Iterator[Span]:
    """Where the text holds something that is a secret whether or not any config names it."""
    yield from vendor_keys(text)
    yield from (found.span(found.lastindex or 0) for found in _IN_CONTEXT.finditer(text))
    for found in _IF_RANDOM.finditer(text):
        if is_random(found[found.lastindex or 0]):
            yield found.span(found.lastindex or 0)


def keys_in(text: str) -> list[str]:
    return [text[start:end] for start, end in key_spans(text)]


def is_wordy(text: str) -> bool:
    """Made of words and short numbers alone, as prose, names, dates and addresses are."""
    return not _ODD_SIGN.search(text) and all(map(_is_word, _RUN.findall(text)))


def is_random(text: str) -> bool:
    return any(len(run) >= 10 and not (_is_word(run) or run.isdigit()) for run in _RUN.findall(text))


def _is_word(run: str) -> bool:
    if run.isdigit():
        return len(run) <= 4
    return run.isalpha() and len(run) < 20 and run[1:] in (run[1:].lower(), run.isupper() and run[1:])
