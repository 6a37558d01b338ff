"""Which request a failure or a script applies to."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from invariants.marks import mark
from invariants.steps import Fail, Heal, Script
from invariants.world.models.names import build_name, same_model


@pytest.mark.parametrize(
    ("model", "explicit"),
    [("cradle", True), ("openai/Cradle:latest", True), ("cradle-2", False), ("my-cradle", False), ("", False)],
)
def test_the_explicit_model_is_known_however_it_is_written(server, ask, model, explicit):
    ask(model)
    assert [(request.explicit, request.own_origin) for request in server.drain()] == [(explicit, False)]


def test_two_makers_models_of_one_name_differ():
    assert same_model("cradle", "me/cradle")
    assert not same_model("you/cradle", "me/cradle")


def test_whatever_comes_to_the_explicit_origin_is_explicit(server, ask):
    server.apply(Fail("503", model="cradle"))
    assert [ask("anything", origin=server.explicit_url), ask("openai/cradle")] == [503, 503]
    assert ask("main").startswith("zq")
    assert [(one.explicit, one.own_origin) for one in server.drain()] == [(True, True), (True, False), (False, False)]


def test_a_failure_with_no_name_spares_only_the_explicit_model(server, ask):
    server.apply(Fail())
    assert [ask("main"), ask("unlisted")] == [500, 500]
    assert ask("cradle").startswith("zq")
    assert ask("main", origin=server.explicit_url).startswith("zq")


def test_a_failure_of_the_first_model_stays_on_it(server, ask):
    server.apply(Fail(first=True))
    for model in ["cradle", "backup", "main", "backup"]:
        ask(model)
    assert [request.fault for request in server.drain()] == [None, "500", None, "500"]


def test_the_newest_failure_wins_until_it_is_used_up(server, ask):
    server.apply(Fail("500", times=1))
    server.apply(Fail("429", model="main", times=2))
    server.apply(Fail("401", model="backup"))
    server.apply(Script(("scripted",), times=1))
    assert [ask() for _ in range(4)] == [429, 429, 500, "scripted"]
    assert ask().startswith("zq")


def test_the_newest_script_that_matches_answers(server, ask):
    server.apply(Script(("any",)))
    server.apply(Script(("diary",), when="일기"))
    server.apply(Script(("own",), model="cradle"))
    assert [ask(), ask(text="오늘 일기"), ask("x", "일기", origin=server.explicit_url)] == ["any", "diary", "own"]


def test_healing_ends_failures_and_scripts_and_a_reset_restarts_the_count(server, ask):
    first = ask()
    server.apply(Script(("scripted",)))
    server.apply(Fail())
    server.apply(Heal())
    assert ask().startswith(mark("", "main", 2))
    server.apply(Fail())
    server.reset()
    assert ask() == first
    assert (len(server.drain()), server.drain()) == (3, [])


def test_marks_do_not_depend_on_how_models_interleave(server, ask):
    server.cue = "step 7"
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(ask, ["main", "backup"] * 20))
    expected = {mark("step 7", model, n) for model in ("main", "backup") for n in range(1, 21)}
    assert {reply.split()[0] for reply in replies} == expected
    assert sorted(request.reply for request in server.drain()) == sorted(replies)


def test_a_build_name_never_holds_the_models_name():
    models = ["main", "build", "B", "-", "d-", *"0123456789acef"]
    assert [model for model in models if model.lower() in build_name(model)] == []
    assert len(set(map(build_name, models))) == len(models)
