"""Swaps secrets for stand-ins, in data that must still work. Whoever knows a secret can swap it back."""

import re
import string
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from hashlib import scrypt, shake_256

from invariants.redaction.matching import PIECE, SHORTEST, Redactor
from invariants.redaction.records import reworded
from invariants.redaction.shapes import vendor_keys
from invariants.redaction.spelling import spellings

_LETTERS = string.ascii_letters.encode()


def withheld[T](data: T, redactor: Redactor, salt: bytes) -> tuple[T, list[str]]:
    """The data without its secrets, and a tag for each that it held."""
    secrets = {secret for secret in redactor.secrets if not redactor.is_public(secret)} | _vendor_keys_in(data)
    owners = {form: secret for secret in sorted(secrets) for form in _forms(secret)}
    seed = cache(lambda secret: _seed(secret, salt))
    used = set()

    def stand_in(form: bytes) -> bytes:
        used.add(owners[form])
        return _stand_in(form, seed(owners[form]))

    swap = _swapper(owners, stand_in)

    @cache  # the homes share most of their files
    def in_file(content: bytes) -> bytes:
        """What is left of a secret after the swap is cut or oddly spelled, and has to go for good."""
        content = swap(content)
        return content if b"\0" in content else _encode(redactor.hide_known(_decode(content)))

    result = reworded(data, lambda text: _decode(in_file(_encode(text))), in_file) if owners else data
    return result, sorted(_tag(seed(secret)) for secret in used)


def restored[T](data: T, redactor: Redactor, salt: bytes, tags: Iterable[str]) -> tuple[T, int]:
    """The data with those of its secrets that are known today, and the number of those that are not."""
    missing = set(tags)
    originals: dict[bytes, bytes] = {}
    for secret in redactor.secrets:
        if missing and _tag(seed := _seed(secret, salt)) in missing:
            missing.remove(_tag(seed))
            originals |= {_stand_in(form, seed): form for form in _forms(secret)}
    swap = _swapper(originals, originals.__getitem__)
    return reworded(data, lambda text: _decode(swap(_encode(text))), swap) if originals else data, len(missing)


def _vendor_keys_in(data: object) -> set[str]:
    found: set[str] = set()

    def note(text: str) -> str:
        found.update(text[start:end] for start, end in vendor_keys(text))
        return text

    reworded(data, note, lambda content: _encode(note(_decode(content))))
    return found


def _forms(secret: str) -> set[bytes]:
    """Each line counts by itself too, since a file may indent it."""
    lines = {line for line in map(str.strip, secret.splitlines()) if len(line) >= PIECE}
    forms = {_encode(form) for form in spellings(secret) | lines if len(form) >= SHORTEST}
    return forms | {secret.encode("utf-16-le", errors="replace")}


def _seed(secret: str, salt: bytes) -> bytes:
    """Slow on purpose: a stand-in lets a guess at its secret be tested."""
    return scrypt(_encode(secret), salt=salt, n=2**14, r=8, p=1)


def _tag(seed: bytes) -> str:
    return shake_256(seed).hexdigest(8)


def _stand_in(form: bytes, seed: bytes) -> bytes:
    """Of the same length and kind, so that a database, a number in JSON or text in UTF-16 stays valid."""
    alphabet = b"123456789" if form.isdigit() else _LETTERS
    noise = shake_256(seed + form).digest(len(form))
    return bytes(old and alphabet[new % len(alphabet)] for old, new in zip(form, noise, strict=True))


def _swapper(forms: Mapping[bytes, object], swap: Callable[[bytes], bytes]) -> Callable[[bytes], bytes]:
    pattern = re.compile(b"|".join(map(re.escape, sorted(forms, key=len, reverse=True))))
    return lambda content: pattern.sub(lambda found: swap(found[0]), content)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _decode(content: bytes) -> str:
    return content.decode(errors="surrogateescape")
