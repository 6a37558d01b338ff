"""The keeper: a small process that lives inside a world's confinement, and starts every program there.

The harness cannot go in itself, since only a process without threads may enter a user namespace. The keeper runs on
the standard library alone, so that it starts quickly.
"""
