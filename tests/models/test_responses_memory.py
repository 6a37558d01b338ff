import openai
import pytest

from invariants.steps import Script, ToolCall
from invariants.wire import Message


def test_an_earlier_response_brings_back_its_input_and_output_but_not_its_instructions(server, openai_client):
    server.apply(Script(("Noted.",), (ToolCall("note", '{"a":1}'),), times=1))
    opening = [{"role": "developer", "content": "kept"}, {"role": "user", "content": "one"}]
    first = openai_client.responses.create(model="main", instructions="lost", input=opening)
    result = {"type": "function_call_output", "call_id": first.output[1].call_id, "output": "done"}
    second = openai_client.responses.create(model="main", previous_response_id=first.id, input=[result])
    openai_client.responses.create(model="main", previous_response_id=second.id, instructions="new", input="two")
    assert server.drain()[2].messages == (
        Message("system", "new"),
        Message("system", "kept"),
        Message("user", "one"),
        Message("assistant", "Noted."),
        Message("assistant", '{"a":1}', ("tool_call",)),
        Message("tool", "done", ("tool_result",)),
        Message("assistant", second.output_text),
        Message("user", "two"),
    )


def test_an_output_item_can_be_referred_to(server, openai_client):
    first = openai_client.responses.create(model="main", input="one")
    openai_client.responses.create(model="main", input=[{"type": "item_reference", "id": first.output[0].id}])
    assert server.drain()[1].messages == (Message("assistant", first.output_text),)


@pytest.mark.parametrize("store", [True, False], ids=["reset", "never stored"])
def test_a_response_that_is_not_kept_is_not_found(server, openai_client, store):
    first = openai_client.responses.create(model="main", input="one", store=store)
    if store:
        server.reset()
    with pytest.raises(openai.BadRequestError) as raised:
        openai_client.responses.create(model="main", previous_response_id=first.id, input="two")
    assert raised.value.code == "previous_response_not_found"
    assert first.id in server.drain()[1].problem
