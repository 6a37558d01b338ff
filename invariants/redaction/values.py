"""Decides whether a value is a secret, by its name and its looks."""

import binascii
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from urllib.parse import unquote

from invariants.placeholders import PLACEHOLDER
from invariants.redaction.matching import PIECE, SHORTEST
from invariants.redaction.shapes import is_random, is_wordy, keys_in


class Suspicion(IntEnum):
    NONE = 0
    FAINT = 1  # a secret if it looks random
    LIKELY = 2  # a secret unless it looks like a setting
    SURE = 3  # a secret unless it is a placeholder or a path


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"(?:\w*(?:(?<!mon)(?<!hot)(?<!don)(?<!tur)key|token|secret|password|passwd|passphrase|passcode|credential)"
    r"|(?:db|pg)?pass|pwd?|pat|o?auth|authorization|bearer|cookie|cred|jwt|dsn|sig|sk|webhook)(s?)"
)
# A tokenizer's tokens, and keys that only look something up.
_NO_CREDENTIAL = re.compile(r"\b(?:[be]os|eot|pad|unk|stop|special|max|cache|sort|primary|session(?= key)|public) ")
_PLACEHOLDER = re.compile(
    r"\$\{.*\}|\$[A-Z_]+|\{\{.*\}\}|<[\w |-]+>|\[\w+\]|(?:env:|os\.environ/)\w+|(?:[A-Z]+_)+(?:KEY|TOKEN)"
    r"|(?i:(?:sk-)?(?:[x*.]+|your[a-z_ -]*|dummy(?:[_-]key[a-z-]*)?|no-key-required)|change[_-]?me|placeholder"
    r"|not[_ -]?(?:needed|used|set|required)|password|lm-studio|redacted|disabled|required|optional)"
)
_PATH = re.compile(
    r"(?:~|\.\.?|\{[a-z_]+\})/.*|/[A-Z]?[a-z]{2,}(?:[/:].*)?"
    r"|[\w ./-]+\.(?:md|txt|jsonl?|toml|ya?ml|ini|cfg|conf|env|pem|crt|py|js|sh|db|sqlite3?|log|gguf)"
)
_SETTING = re.compile(r"[\d.:,-]+|[^\W\d_]{1,15}|[\w.-]+(?:/[\w.-]+)+|[\w-]+(?:\.[\w-]+)+(?::\d+)?")
_SETTING_NAME = re.compile(r"LANG|LC_\w+|TZ|TERM|(?:.*[_-])?(?:MODEL|REGION|VERSION|ENV)", re.IGNORECASE)
_SCHEME = re.compile(r"(bearer|basic|token|bot) +(\S+)", re.IGNORECASE)
_URL = re.compile(r"(?:[a-zA-Z][\w+.-]{0,30}://|\{[a-z_]+_url\})\S*")


def suspicion_of(name: str) -> Suspicion:
    """`API_KEY` is sure. `API_KEY_FILE` and `keys` are only likely, and so is the value of `API_KEY_PROD`."""
    words = [word.lower() for word in _WORD.findall(name[-100:])]
    found = [_SECRET_WORD.fullmatch(word) for word in words]
    if not any(found):
        return Suspicion.NONE
    if _NO_CREDENTIAL.search(" ".join(words)) or _SETTING_NAME.fullmatch(name):
        return Suspicion.FAINT
    return Suspicion.SURE if found[-1] and not found[-1][1] else Suspicion.LIKELY


def passed_on(name: str) -> Suspicion:
    """For a variable in `pass_env`."""
    return max(suspicion_of(name), Suspicion.FAINT if _SETTING_NAME.fullmatch(name) else Suspicion.LIKELY)


def secrets_of(value: str, suspicion: Suspicion) -> Iterator[str]:
    value = value.strip()
    if not suspicion or _PLACEHOLDER.fullmatch(value) or _PATH.fullmatch(value):
        return
    if _URL.fullmatch(value):  # its host is no secret, and errors need to name it
        yield from (part for part in re.split(r"[/?&=#:@]", value) if is_random(part))
    elif scheme := _SCHEME.fullmatch(value):
        yield from secrets_of(scheme[2], Suspicion.SURE)
        with suppress(binascii.Error, ValueError):
            yield from password_of(b64decode(scheme[2], validate=True).decode())
    elif _is_secret(value, suspicion):
        yield from filter(_can_be_hidden, PLACEHOLDER.split(value)[::2])


def password_of(login: str) -> Iterator[str]:
    """Of `user:password`."""
    return secrets_of(login.partition(":")[2], Suspicion.SURE)


def shaped(text: str) -> Iterator[str]:
    """Learning these lets them be found again where a cut has taken their prefix, or their URL, away."""
    for key in keys_in(text):
        yield from (one for one in {key, unquote(key)} if _can_be_hidden(one) and not _PLACEHOLDER.fullmatch(one))


def destination(url: str) -> Iterator[str]:
    """Whoever knows the path of an alert's URL can post to it. Some services take a token in place of the host."""
    authority, _, path = url.partition("://")[2].partition("/")
    yield from secrets_of(url, Suspicion.FAINT) if _URL.fullmatch(url) else [url]
    yield from shaped(url)
    # With its slash, or with the end of its host, a topic such as "wren" is not taken for the word.
    yield f"/{path}" if len(path) >= PIECE else f"{authority[-PIECE + 1 :]}/{path}".rstrip("/")


def _is_secret(value: str, suspicion: Suspicion) -> bool:
    if suspicion == Suspicion.FAINT:
        return is_random(value) and " " not in value
    is_setting = _SETTING.fullmatch(value) and (is_wordy(value) or (value.isdigit() and len(value) < 12))
    return suspicion == Suspicion.SURE or not is_setting


def _can_be_hidden(secret: str) -> bool:
    """A short word or number is everywhere, so to hide it would garble the report and give the secret away."""
    return len(secret) >= (PIECE if is_wordy(secret) or secret.isdigit() else SHORTEST)
