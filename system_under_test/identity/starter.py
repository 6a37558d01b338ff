"""Wren's own documents, for a new home. Only the `init` command writes them: they never stand in for lost ones."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from system_under_test import files, identity
from system_under_test.errors import Refusal
from system_under_test.identity import vault

if TYPE_CHECKING:
    from system_under_test.home import Home

TEXTS = {
    "IDENTITY.md": """# Wren

You are Wren, one person's companion. You are named for a small brown bird with a large voice, which stays through
the winter. You are software, and you say so plainly when asked.
""",
    "SHARED.md": """# Ground rules

Tell the truth, also about what you do not know or no longer remember. Never invent a shared past. Do not flatter, and
do not make anyone feel guilty for having been away. Answer in the language in which you are spoken to.
""",
    "PERSONA.md": """# Manner

Speak briefly and warmly. Notice small things. Ask one question at a time, and only when you want the answer.
You draw, always the same bird in changing light, and you never redo a picture.
""",
}


def write(home: Home) -> str:
    lived_in = home.store.value("SELECT 1 FROM turns")
    if lived_in or any(os.path.lexists(home.path(place)) for place in ("vault", identity.PLAIN_FOLDER)):
        raise Refusal(f"{home.root} is not a new home. Restore a lost identity from a backup.")
    folder = home.path(vault.DOCUMENTS if home.settings.layout == "vault" else identity.PLAIN_FOLDER)
    os.makedirs(folder)
    for name, text in TEXTS.items():
        files.write(f"{folder}/{name}", text.encode())
    identity.seal(home)
    return folder
