"""From any provider's messages and options to the neutral form.

The providers' field names never clash, so one reader serves them all, and the hybrids that gateways send.
"""

from collections.abc import Iterator
from typing import Any, Literal

from invariants.wire import Message
from invariants.world.models.bodies import Json, Unreadable, as_text, checked
from invariants.world.models.memory import Memory

Role = Literal["system", "user", "assistant", "tool"]
Piece = tuple[str, str]  # some text, and the extra that it came with; either may be empty

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TEXT_PARTS = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal", ""}
_MEDIA_PARTS = {
    **dict.fromkeys(["image", "image_url", "input_image", "computer_screenshot"], "image"),
    **dict.fromkeys(["file", "input_file", "document"], "file"),
    **dict.fromkeys(["audio", "audio_url", "input_audio", "output_audio"], "audio"),
    **dict.fromkeys(["video", "video_url", "input_video"], "video"),
}
_THINKING_PARTS = {"thinking", "redacted_thinking", "reasoning"}
_THINKING_FIELDS = ("thinking", "thinking_blocks", "reasoning", "reasoning_content")
_THINKING_OPTIONS = ("reasoning_effort", "reasoning", "thinking", "think", "enable_thinking")


def read_messages(messages: object, memory: Memory) -> list[Message]:
    read: list[Message] = []
    for message in checked(messages, list, "`messages`"):
        read += read_message(message, memory)
    return read


def read_message(message: Any, memory: Memory) -> tuple[Message, ...]:
    """Usually one message; but tool results, which Anthropic puts in the user's message, each get their own."""
    try:
        if len(message) == 2:  # by far the commonest: plain text that an earlier turn has sent already
            return (memory.plain_messages[message["role"], message["content"]],)
    except KeyError, TypeError:
        pass
    named_role = checked(checked(message, dict, "a message").get("role"), str, "a message's `role`")
    if not (role := _ROLES.get(named_role.lower())):
        raise Unreadable(f"a message's `role` must be one of {', '.join(_ROLES)}")
    content = message.get("content")
    if len(message) == 2 and isinstance(content, str):
        plain = _join(role, [(content, "")], memory)
        memory.plain_messages[named_role, plain.text] = plain
        return (plain,)
    results: list[Message] = []
    if role == "user" and isinstance(content, list):
        results = [message_of("tool", [part], memory) for part in content if _type_of(part) == "tool_result"]
        content = [part for part in content if _type_of(part) != "tool_result"]
        if results and not content:
            return tuple(results)
    return (*results, _join(role, [*_pieces(content), *_pieces_beside_content(message)], memory))


def message_of(role: Role, content: object, memory: Memory) -> Message:
    return _join(role, list(_pieces(content)), memory)


def read_item(item: Json, memory: Memory) -> Message:
    """An item of the Responses API that is not a message: a tool call, its output, or reasoning."""
    return message_of("tool" if _is_tool_result(_type_of(item)) else "assistant", [item], memory)


def read_instructions(instructions: object, memory: Memory) -> list[Message]:
    return [message_of("system", instructions, memory)] if instructions else []


def read_inputs(inputs: object, place: str, memory: Memory) -> list[Message]:
    """A prompt or an input to embed: text or token numbers, or a list of either."""
    batch = [inputs] if isinstance(inputs, str) else checked(inputs, list, f"{place}, unless it is a string,")
    if batch and isinstance(batch[0], int):
        batch = [batch]
    return [_join("user", [(as_text(one), "" if isinstance(one, str) else "tokens")], memory) for one in batch]


def offers_tools(body: Json) -> bool:
    return bool(body.get("tools") or body.get("functions"))


def asks_for_thinking(body: Json) -> bool:
    template = body.get("chat_template_kwargs")
    places = (body, template) if isinstance(template, dict) else (body,)
    return any(_is_enabled(place[option]) for place in places for option in _THINKING_OPTIONS if option in place)


def _is_enabled(option: object) -> bool:
    if not isinstance(option, dict):
        return bool(option) and option not in ("none", "disabled", "off", "false")
    switches = (option.get(key) for key in ("enabled", "type", "effort", "max_tokens", "budget_tokens", "summary"))
    return _is_enabled(next((switch for switch in switches if switch is not None), None))


def _join(role: Role, pieces: list[Piece], memory: Memory) -> Message:
    if role == "tool":
        pieces = [("", "tool_result"), *pieces]
    text = "\n".join([text for text, _ in pieces if text])
    extras = tuple(dict.fromkeys([extra for _, extra in pieces if extra]))
    return memory.shared_message(Message(role, memory.shared_text(text), extras))


def _type_of(part: object) -> str:
    return as_text(part.get("type")) if isinstance(part, dict) else ""


def _is_tool_result(kind: str) -> bool:
    return kind.endswith(("tool_result", "_call_output"))


def _pieces(content: object) -> Iterator[Piece]:
    if isinstance(content, list):
        for part in content:
            yield from _pieces(part)
    elif isinstance(content, dict):
        yield from _pieces_of_part(content)
    else:
        yield as_text(content), ""


def _pieces_of_part(part: Json) -> Iterator[Piece]:
    kind = _type_of(part)
    if kind in _TEXT_PARTS:
        yield as_text(part.get("text", part.get("refusal", part))), ""
    elif kind in _MEDIA_PARTS:
        yield "", _MEDIA_PARTS[kind]
        source = part.get("source")
        if isinstance(source, dict) and _type_of(source) in ("text", "content"):
            yield from _pieces([source.get("data"), source.get("content")])
    elif kind in _THINKING_PARTS:
        yield "", "thinking"
        yield from _pieces([part.get("thinking"), part.get("summary"), part.get("content")])
    elif _is_tool_result(kind):
        yield "", "tool_result"
        yield from _pieces([part.get("content"), part.get("output")])
    elif kind.endswith(("tool_use", "_call")):
        yield _arguments(part), "tool_call"
    else:  # kept whole, so that no text can travel unseen in a kind of part that is new
        yield as_text(part), kind


def _pieces_beside_content(message: Json) -> Iterator[Piece]:
    yield as_text(message.get("refusal")), ""
    for field in _THINKING_FIELDS:
        if message.get(field):
            yield "", "thinking"
            yield from _pieces(message[field])
    for call in [*checked(message.get("tool_calls") or [], list, "`tool_calls`"), message.get("function_call")]:
        if call:
            yield _arguments(call), "tool_call"
    if message.get("images"):
        yield "", "image"
    if message.get("audio"):
        yield "", "audio"


def _arguments(call: object) -> str:
    if isinstance(call, dict):
        for wrapper in ("function", "custom"):
            if wrapper in call:
                return _arguments(call[wrapper])
        return as_text(call.get("arguments", call.get("input", call)))
    return as_text(call)
