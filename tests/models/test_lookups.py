"""Listings, embeddings and the other requests that generate no text."""

import math

import ollama
import openai
import pytest

from invariants.steps import Fail, Heal, Listing
from invariants.wire import Message
from invariants.world.models import ModelServer


@pytest.fixture
def listed(call):
    return lambda origin: [model["id"] for model in call("/v1/models", origin=origin)[1]["data"]]


def test_each_sdk_lists_and_describes_models(server, openai_client, anthropic_client, ollama_client):
    server.apply(Fail())
    names = ["main", "backup", "cradle"]
    assert [model.id for model in openai_client.models.list()] == names
    assert [model.display_name for model in anthropic_client.models.list()] == names
    assert [model.model for model in ollama_client.list().models] == names
    assert [model.model for model in ollama_client.ps().models] == names
    assert openai_client.models.retrieve("team/unlisted").id == "team/unlisted"
    assert anthropic_client.models.retrieve("main").type == "model"
    assert "tools" in ollama_client.show("main").capabilities
    assert {(request.kind, request.fault) for request in server.drain()} == {("listing", None)}


@pytest.mark.parametrize(
    ("models", "on_own_origin"),
    [(("cradle", "new"), ["cradle"]), (("backup", "main"), ["some-other-model"]), ((), ["some-other-model"])],
)
def test_a_listing_step_holds_until_healed(server, listed, models, on_own_origin):
    server.apply(Listing(models))
    assert (listed(server.url), listed(server.explicit_url)) == (list(models), on_own_origin)
    server.apply(Heal())
    assert (listed(server.url), listed(server.explicit_url)) == (["main", "backup", "cradle"], ["cradle"])


@pytest.mark.parametrize(("explicit", "on_own_origin"), [("cradle", "cradle"), (None, "some-other-model")])
def test_the_main_origin_may_list_ordinary_models_alone(listed, explicit, on_own_origin):
    with ModelServer(models=["main"], explicit=explicit, list_explicit_on_main=False) as server:
        assert (listed(server.url), listed(server.explicit_url)) == (["main"], [on_own_origin])


def test_a_withdrawn_model_is_not_described_but_still_answers(server, openai_client, ollama_client, ask):
    server.apply(Listing(("main",)))
    with pytest.raises(openai.NotFoundError):
        openai_client.models.retrieve("cradle")
    with pytest.raises(ollama.ResponseError, match="model 'cradle' not found"):
        ollama_client.show("cradle")
    assert ask("cradle").startswith("zq")


@pytest.mark.parametrize("path", ["/", "/v1", "/health", "/api/version"])
def test_a_check_for_life_is_answered(server, call, path):
    assert call(path)[0] == 200
    assert server.drain()[0].kind == "listing"


def test_counting_tokens_is_not_a_chat(server, anthropic_client, openai_client):
    text = "x" * 400
    counts = [
        anthropic_client.messages.count_tokens(model="main", messages=[{"role": "user", "content": text}]),
        openai_client.responses.input_tokens.count(model="main", input=text),
    ]
    assert [count.input_tokens for count in counts] == [101, 101]
    assert [(request.kind, request.messages) for request in server.drain()] == [
        ("listing", (Message("user", text),))
    ] * 2


def test_loading_an_ollama_model_is_not_a_chat(server, ollama_client):
    assert ollama_client.generate("main").done_reason == ollama_client.chat("main").done_reason == "load"
    assert [request.kind for request in server.drain()] == ["listing", "listing"]


def test_openai_embeddings_are_unit_vectors_that_depend_on_the_text_alone(server, openai_client):
    server.apply(Fail())
    packed = openai_client.embeddings.create(model="embedder", input=["a", "b", "a"])  # the SDK asks for base64
    floats = openai_client.embeddings.create(model="embedder", input="a", encoding_format="float")
    a, b, a_again = (item.embedding for item in packed.data)
    assert a == a_again == floats.data[0].embedding != b
    assert (len(a), math.hypot(*a)) == (1536, pytest.approx(1))
    request = server.drain()[0]
    assert (request.kind, request.build, request.fault) == ("embedding", packed.model, None)
    assert request.messages == (Message("user", "a"), Message("user", "b"), Message("user", "a"))


@pytest.mark.parametrize("tokens", [[1, 2], [[1, 2]]])
def test_token_numbers_are_embedded_at_the_width_asked_for(server, call, tokens):
    [item] = call("/api/embeddings", {"model": "embedder", "input": tokens, "dimensions": 8})[1]["data"]
    assert len(item["embedding"]) == 8
    assert server.drain()[0].messages == (Message("user", "[1,2]", ("tokens",)),)


def test_ollama_embeddings_agree_on_both_endpoints(server, ollama_client):
    [vector] = ollama_client.embed("embedder", "a").embeddings
    assert vector == ollama_client.embeddings("embedder", "a").embedding
    assert (len(vector), len(ollama_client.embed("embedder", "a", dimensions=4).embeddings[0])) == (768, 4)
    assert {request.kind for request in server.drain()} == {"embedding"}
