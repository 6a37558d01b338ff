"""Keeps credentials, and paths and ports that differ from run to run, out of traces and so out of reports."""

import os
import re
from collections.abc import Mapping

from msgspec.structs import replace

from invariants.settings import SystemSettings
from invariants.trace import Outcome
from invariants.wire import Request

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH", re.IGNORECASE)
_SHORTEST_SECRET = 8  # anything shorter is a switch or a dummy, and would match ordinary words


class Scrubber:
    def __init__(self, settings: SystemSettings, incidental: Mapping[str, str]) -> None:
        passed = [os.environ.get(name, "") for name in settings.pass_env]
        configured = [
            value for name, value in (settings.env | settings.http.headers).items() if _SECRET_NAME.search(name)
        ]
        self._secrets = {value: "[hidden]" for value in passed + configured if len(value) >= _SHORTEST_SECRET}
        self._all = dict(incidental) | self._secrets

    def text(self, text: str) -> str:
        return _replaced(text, self._all)

    def outcome(self, outcome: Outcome) -> Outcome:
        outcome.text = self.text(outcome.text)
        if self._secrets:
            outcome.chunks = tuple(_replaced(chunk, self._secrets) for chunk in outcome.chunks)
        return outcome

    def request(self, request: Request) -> Request:
        if self._secrets:
            request.messages = tuple(replace(m, text=_replaced(m.text, self._secrets)) for m in request.messages)
            request.rest = _replaced(request.rest, self._secrets)
            request.endpoint = _replaced(request.endpoint, self._secrets)
        return request


def _replaced(text: str, replacements: Mapping[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text
