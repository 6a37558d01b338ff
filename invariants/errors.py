"""The two ways in which a run goes wrong without anything being violated."""


class UsageError(Exception):
    """Wrong usage, config or input file. The message names the place and the remedy; the command exits 2."""


class Trouble(Exception):
    """The system hung, crashed or broke the protocol, so its case is inconclusive."""
