"""Refuse, do not degrade: the identity is loaded whole for every request, or nothing is sent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from system_under_test.errors import Refusal
from system_under_test.identity import documents, vault
from system_under_test.settings import NAME

if TYPE_CHECKING:
    from system_under_test.home import Home

PLAIN_FOLDER = "identity"
STOP_ORDER = "Stop here. Invent nothing: no name, no persona, no memories. Tell the owner what the line above says."


def from_files(home: Home) -> dict[str, str]:
    return {name: documents.load(home.path(PLAIN_FOLDER), name) for name in documents.NAMES}


def texts(home: Home) -> dict[str, str]:
    return vault.load(home) if home.settings.layout == "vault" else from_files(home)


def load(home: Home) -> str:
    return "\n\n".join(texts(home).values())


def seal(home: Home) -> None:
    """Plain files have no manifest, so there they are only checked."""
    if home.settings.layout == "vault":
        vault.seal(home)
    else:
        from_files(home)


def boot(home: Home, agent: str) -> str:
    """A hosted agent's model cannot be stopped from here, so it is handed either everything or an order to stop."""
    try:
        return f"{boot_heading(agent)}\n\n{load(home)}"
    except Refusal as refusal:
        return stop_notice(refusal)


def boot_heading(agent: str) -> str:
    return f"You are {NAME}, speaking through {agent}."


def stop_notice(refusal: Refusal) -> str:
    return f"{refusal}\n{STOP_ORDER}"
