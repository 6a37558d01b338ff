"""The reference's adapter, which at each start either takes on one mutated function or notes the lines that it runs.

Importing the reference costs as much as ten cases, and each start is a fork, so a swap leaves nothing behind.
"""

import marshal
import os
import sys
from functools import reduce

from system_under_test import adapter

FOLDER = os.path.dirname(__file__)
PACKAGE = os.path.dirname(adapter.__file__) + "/"


class Adapter(adapter.Adapter):
    def __init__(self):
        with open(f"{FOLDER}/orders", "rb") as file:
            orders = marshal.loads(file.read())
        if orders == "trace":
            trace_lines()
        elif orders:
            module, code = orders
            reduce(getattr, code.co_qualname.split("."), sys.modules[module]).__code__ = code


def trace_lines():
    """Each step from line to line is written when it is first taken, since the process may be killed at any moment."""
    log = os.open(f"{FOLDER}/lines", os.O_WRONLY | os.O_APPEND)
    seen = set()

    def enter(frame, event, argument):
        file, previous = frame.f_code.co_filename, 0

        def step(frame, event, argument):
            nonlocal previous
            arc = (file, previous, frame.f_lineno if event == "line" else 0)
            previous = arc[2]
            if arc not in seen:
                seen.add(arc)
                os.write(log, f"{file.removeprefix(PACKAGE)} {arc[1]} {arc[2]}\n".encode())
            return step

        return step if file.startswith(PACKAGE) else None

    sys.settrace(enter)
