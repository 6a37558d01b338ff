"""The ways in which Wren says no."""


class Refusal(Exception):
    """An operation that was not carried out. The text says why, in one line."""

    def __init__(self, text: str, status: int | None = None) -> None:
        super().__init__(text)
        self.status = status


class ModelError(Refusal):
    """A request that brought no usable reply. Its `kind` decides the retry and the fallback."""

    def __init__(self, kind: str, detail: str, retry_after: float = 0) -> None:
        super().__init__(f"the model gave no usable reply: {kind}: {detail}")
        self.kind = kind
        self.retry_after = retry_after
