"""The recording model server: it stands in for every provider, on loopback."""

from invariants.world.models.server import ModelServer

__all__ = ["ModelServer"]
