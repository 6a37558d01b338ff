"""What the server keeps from one request to the next."""

from invariants.wire import Message


class Memory:
    """Each operation is a single one on a dict, so threads share it without a lock."""

    def __init__(self) -> None:
        # Every turn repeats the conversation so far: one copy of each message keeps a long trace small.
        self.plain_messages: dict[tuple[str, str], Message] = {}
        self._texts: dict[str, str] = {}
        self._messages: dict[Message, Message] = {}
        # What the Responses API lets a client refer to by id.
        self.responses: dict[str, tuple[Message, ...]] = {}
        self.items: dict[str, Message] = {}

    def shared_text(self, text: str) -> str:
        return self._texts.setdefault(text, text)

    def shared_message(self, message: Message) -> Message:
        return self._messages.setdefault(message, message)
