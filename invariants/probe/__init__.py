"""Asks each live instance who it is. The only part of the harness that speaks to real models."""
