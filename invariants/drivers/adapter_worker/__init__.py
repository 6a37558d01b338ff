"""Serves a Python adapter over the protocol. It runs in the user's interpreter, on the standard library alone."""
