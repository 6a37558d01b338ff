"""Proves that each clause can fail, and that it does not fail a system that keeps its promise."""
