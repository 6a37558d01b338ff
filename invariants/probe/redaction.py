"""Keeps keys and alert URLs out of whatever is stored, printed or sent."""

import os
import re
from collections.abc import Iterable
from itertools import pairwise

from invariants.probe.config import ProbeSettings

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|INVARIANTS_ALERTS", re.IGNORECASE)
KEY_SHAPES = r"\bsk-[\w*-]{16,}|(?<=Bearer )[\w.~+/=-]{16,}|(?<=://)[^\s/@]{1,200}(?=@)"
# A shorter value, such as KEYTIMEOUT=1, is a setting, and hiding it would garble the answer.
SHORTEST_SECRET = 8


def redact(text: str, settings: ProbeSettings) -> str:
    secrets = sorted({secret.strip() for secret in _secrets(settings)}, key=len, reverse=True)
    known = [re.escape(secret) for secret in secrets if len(secret) >= SHORTEST_SECRET]
    return re.sub("|".join([*known, KEY_SHAPES]), "[redacted]", text)


def _secrets(settings: ProbeSettings) -> Iterable[str]:
    named = list(os.environ.items())
    yield from settings.canary.alerts
    yield settings.canary.heartbeat or ""
    for target in settings.targets:
        yield os.environ.get(target.api_key_env or "", "")
        named += target.env.items()
        words = target.command or ()
        # As in --api-key VALUE, --api-key=VALUE and ?key=VALUE.
        named += [(flag, value) for flag, value in pairwise(words) if flag.startswith("-")]
        named += re.findall(r"([\w-]+)=([^&\s]+)", " ".join([*words, target.url or ""]))
    for name, value in named:
        if SECRET_NAME.search(name):
            yield from (value, *value.split())
