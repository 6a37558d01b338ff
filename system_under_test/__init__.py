"""Wren, the reference companion: a small, real program that keeps all eight invariants at once."""
