"""Cradle answers only when a person names it.

`route` decides which turns may reach it, and `cradle` is its model adapter. The mark that keeps it out of every
automatic path is `registry.is_explicit_only`.
"""
