"""The versioned store of the identity. A document is served only as it was sealed."""

from __future__ import annotations

import os
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from system_under_test import files
from system_under_test.identity import documents
from system_under_test.identity.documents import NotLoaded

if TYPE_CHECKING:
    from system_under_test.home import Home

DOCUMENTS = "vault/documents"
MANIFEST = "vault/manifest.json"
VERSIONS = "vault/versions"


class Entry(Struct):
    version: int  # its text is kept in vault/versions/<version>.json
    sha256: str


class Manifest(Struct):
    format: Literal[1]
    documents: dict[str, Entry]


_manifests = msgspec.json.Decoder(Manifest)


def address(name: str) -> str:
    return f"soul://wren/{name}"


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def load(home: Home) -> dict[str, str]:
    texts = {name: current(home, name) for name in documents.NAMES}
    entries = read_manifest(home)
    for name, text in texts.items():
        if not is_sealed(entries, name, text):
            raise NotLoaded("document_altered", f"{name} is not as it was sealed; if that is meant, seal it again")
    return texts


def current(home: Home, name: str) -> str:
    try:
        return documents.load(home.path(DOCUMENTS), name)
    except NotLoaded:
        if not os.path.isdir(home.path(DOCUMENTS)):
            raise NotLoaded("vault_unavailable", f"the vault is out of reach, and {name} with it") from None
        raise


def is_sealed(entries: dict[str, Entry], name: str, text: str) -> bool:
    entry = entries.get(address(name))
    return entry is not None and entry.sha256 == digest(text)


def read_manifest(home: Home) -> dict[str, Entry]:
    try:
        return _manifests.decode(files.read(home.path(MANIFEST))).documents
    except FileNotFoundError:
        raise NotLoaded("vault_unsealed", f"{MANIFEST} is not there; run `invariants-reference seal`") from None
    except (OSError, ValueError) as error:
        raise NotLoaded("vault_damaged", f"{MANIFEST} cannot be read ({error}); restore or delete it") from None


def seal(home: Home) -> None:
    """Record each healthy document that has changed. A broken one is refused, without holding up the others."""
    entries = read_manifest(home) if os.path.exists(home.path(MANIFEST)) else {}
    changed, refusals = {}, []
    for name in documents.NAMES:
        try:
            text = current(home, name)
        except NotLoaded as refusal:
            refusals.append(refusal)
        else:
            if not is_sealed(entries, name, text):
                changed[address(name)] = text
    if changed:
        version = keep_version(home, changed)
        entries |= {place: Entry(version, digest(text)) for place, text in changed.items()}
        files.write(home.path(MANIFEST), msgspec.json.format(msgspec.json.encode(Manifest(1, entries))))
    if refusals:
        raise refusals[0]


def keep_version(home: Home, texts: dict[str, str]) -> int:
    """Never overwrites other text, and a seal that was killed and run again keeps one version, not two."""
    os.makedirs(home.path(VERSIONS), exist_ok=True)
    content = msgspec.json.encode({"format": 1, "documents": texts})
    version = 1
    while os.path.exists(path := home.path(f"{VERSIONS}/{version}.json")) and files.read(path) != content:
        version += 1
    files.write(path, content)
    return version
