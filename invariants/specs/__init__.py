"""The specifications: one module for each invariant. A module whose name starts with `_` holds shared readings."""

# The first outranks everything else.
RANK = ("identity", "explicit", "seed", "weave", "adaptation", "memory", "signature", "safeguard")
