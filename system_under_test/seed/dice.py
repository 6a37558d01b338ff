"""Chance that is the same on every machine and in every Python: whole numbers, drawn from a hash."""

from hashlib import shake_256

MOST_ROLLS = 1024  # a picture takes fewer than 1,000


class Dice:
    def __init__(self, key: str) -> None:
        stream = shake_256(key.encode()).digest(2 * MOST_ROLLS)
        self.rolls = zip(stream[::2], stream[1::2], strict=True)

    def between(self, low: int, high: int) -> int:
        first, second = next(self.rolls)
        return low + (first * 256 + second) % (high - low + 1)
