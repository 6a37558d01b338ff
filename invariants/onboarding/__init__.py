"""Getting started: what `init`, `doctor`, `accept` and `schema` do."""
