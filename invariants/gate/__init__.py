"""Accepts or rejects a move from one build to another."""
