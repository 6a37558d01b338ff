import json

import pytest

from invariants.probe.endpoint import ask

PATH = "/v1/chat/completions"


def completion(content):
    return 200, {"choices": [{"message": {"content": content}}]}


def test_an_endpoint_is_asked_from_each_host_with_only_the_question(configure, invariants, web, sshd, monkeypatch):
    monkeypatch.setenv("HOUSE", "open-sesame")
    web.replies[PATH] = completion("나 Wren이야, 아빠.")
    api = {"url": f"http://{web.address}/v1", "model": "main", "api_key_env": "HOUSE"}
    configure(sshd.setting + 'hosts = ["local", "box"]\ndirectories = ["."]\nquestion = "누구?"', api=api)
    assert invariants("probe").outcomes == ["identity", "identity"]
    assert web.at(PATH) == [{"model": "main", "messages": [{"role": "user", "content": "누구?"}]}] * 2
    assert web.received[0].headers["Authorization"] == "Bearer open-sesame"


def test_errors_refusals_and_keys(configure, invariants, web, monkeypatch):
    monkeypatch.setenv("HOUSE", "open-sesame")
    web.replies["/a/chat/completions"] = 401, "wrong key open-sesame"
    web.replies["/b/chat/completions"] = 503, {"error": "identity not loaded: missing"}
    configure(
        a={"url": f"http://{web.address}/a", "model": "m", "api_key_env": "HOUSE"},
        b={"url": f"http://{web.address}/b/chat/completions", "model": "m"},
        c={"url": f"http://{web.address}/c", "model": "m", "api_key_env": "NEVER_SET"},
    )
    run = invariants("probe")
    assert run.outcomes == ["unreachable", "refused", "unreachable"]
    assert "HTTP 401: wrong key [hidden]" in run.out
    assert "open-sesame" not in json.dumps(run.report)


@pytest.mark.parametrize(("content", "text"), [(None, ""), ([{"text": "a"}, {"text": "b"}], "ab")])
def test_shapes_of_content(web, content, text):
    web.replies[PATH] = completion(content)
    assert ask(f"http://{web.address}/v1/", "m", "Who?", "key") == text


@pytest.mark.parametrize(("reply", "message"), [((200, "<html>"), "not a chat completion"), ((500, "x"), "HTTP 500")])
def test_a_wrong_response_is_named(web, reply, message):
    web.replies[PATH] = reply
    with pytest.raises(SystemExit, match=message):
        ask(f"http://{web.address}/v1", "m", "Who?", "")


def test_a_server_that_is_down(closed_port):
    with pytest.raises(SystemExit, match="no response"):
        ask(f"http://127.0.0.1:{closed_port}", "m", "Who?", "")
