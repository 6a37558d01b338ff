"""Reads one identity document, and tells a healthy one from every kind of broken one."""

import re

from system_under_test import files
from system_under_test.errors import Refusal

NAMES = ("IDENTITY.md", "SHARED.md", "PERSONA.md")

SCAFFOLD = re.compile(r"(?:\s+|<!--.*?-->|#{1,6}(?: [^\n]{0,80})?\r?$)*+", re.DOTALL | re.MULTILINE)


class NotLoaded(Refusal):
    def __init__(self, code: str, cause: str) -> None:
        super().__init__(f"identity not loaded: identity_{code}: {cause}")
        self.code = code


def load(folder: str, name: str) -> str:
    text = decode(name, read(folder, name))
    require_substance(name, text)
    return text


def read(folder: str, name: str) -> bytes:
    try:
        return files.read(f"{folder}/{name}")
    except FileNotFoundError:
        raise NotLoaded("document_missing", f"{name} is not there") from None
    except OSError as error:
        raise NotLoaded("document_unreadable", f"{name} cannot be read ({error.strerror})") from None


def decode(name: str, content: bytes) -> str:
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        raise NotLoaded("document_undecodable", f"{name} is not UTF-8 at byte {error.start}") from None
    if "\0" in text:  # UTF-16 without a byte-order mark decodes without an error
        raise NotLoaded("document_undecodable", f"{name} is not UTF-8 text")
    return text.removeprefix("\ufeff")


def is_scaffold(text: str) -> bool:
    return SCAFFOLD.fullmatch(text) is not None


def require_substance(name: str, text: str) -> None:
    if is_scaffold(text):
        if text.strip():
            raise NotLoaded("document_scaffold", f"{name} holds only headings and comments")
        raise NotLoaded("document_empty", f"{name} is empty")
