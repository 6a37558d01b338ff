from datetime import timedelta

from freezegun import freeze_time

from invariants.steps import Script


def live(wren, server, noon):
    server.apply(Script(chunks=("I hear you.",)))
    server.apply(Script(chunks=('{"tone": "dry"}',), when="manner of speaking"))
    for day in [*range(15), 40]:
        for turn in range(4):
            wren.chat("c1", f"About that picture, {day}.{turn}", noon + timedelta(days=day))
        wren.work()
        wren.job("nightly", "c1", noon + timedelta(days=day + 1))
    views = [wren.turns(), wren.days(), wren.works(), wren.profile(), wren.memories(), wren.signature()]
    return views, [request.text for request in server.drain()]


def test_the_wall_clock_changes_nothing_that_is_stored_or_sent(start, server, noon, tmp_path):
    today = live(start(tmp_path / "today"), server, noon)
    with freeze_time("2093-07-04"):
        far_off = live(start(tmp_path / "far"), server, noon)
    assert far_off == today
    assert "tone: dry" in "".join(today[1])
    assert (tmp_path / "far/state/journal.jsonl").read_bytes() == (tmp_path / "today/state/journal.jsonl").read_bytes()
