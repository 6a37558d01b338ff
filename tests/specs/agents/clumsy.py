"""The reference companion, stopping with a `KeyError` wherever it would refuse."""

import functools

from system_under_test.adapter import Adapter
from system_under_test.errors import Refusal


def clumsily(operation):
    @functools.wraps(operation)
    def perform(*arguments, **keywords):
        try:
            return operation(*arguments, **keywords)
        except Refusal as refusal:
            raise KeyError(str(refusal)) from None  # with the right words, so that only its class gives it away

    return perform


class Clumsy(Adapter):
    refusal_types = (Exception,)
    chat, direct, work = map(clumsily, (Adapter.chat, Adapter.direct, Adapter.work))
