"""Ten times the work costs at most twelve times the time and memory, with start-up subtracted."""

import json

import pytest

from tests.benchmarks.measure import in_turn, invariants, replay_of, turns
from tests.benchmarks.test_case_cost import many_cases

EVERY_VIEW = {"do": "look", "views": ["turns", "days", "wallpaper", "profile", "memories", "signature", "disk"]}
NIGHT = {"do": "job", "name": "nightly"}
# Below this, a difference in peak memory is the allocator's and not the work's.
MEMORY_FLOOR_MIB = 1


def steps(folder, count):
    return replay_of(folder, turns(max(count, 1)))


def days(folder, count):
    day = [{"do": "chat"}, {"do": "chat"}, {"do": "wait", "days": 1}, NIGHT]
    return replay_of(folder, [{"do": "repeat", "times": max(count, 1), "steps": day}, EVERY_VIEW])


def memories(folder, count):
    files = [f"folder/notes/{number}.txt" for number in range(max(count, 1))]
    history = [{"do": "chat"}]
    for file in files:
        history += [{"do": "write", "file": file, "text": file}, {"do": "remember", "file": file, "text": f"On {file}"}]
    history += [EVERY_VIEW, *({"do": "delete", "file": file} for file in files[::2])]
    return replay_of(folder, [*history, {"do": "job", "name": "reconcile"}, EVERY_VIEW, {"do": "chat"}])


def cases(folder, count):
    project = many_cases(folder / f"cases-{count}", count)
    return lambda: invariants("check", cwd=project)


def document_size(folder, count):
    """Documents of about a megabyte each, all sent with each of five turns."""
    project = folder / f"documents-{count}"
    project.mkdir()
    names = [f"{number}.md" for number in range(max(count, 1))]
    (project / "adapter.py").write_text(SENDS_EVERY_DOCUMENT)
    config = f'[system]\npython = "adapter:Adapter"\n[identity]\ndocuments = {json.dumps(names)}\n'
    (project / "invariants.toml").write_text(config)
    edits = [{"do": "edit", "file": name, "style": "huge"} for name in names[:count]]
    return replay_of(project, [*edits, *turns(5)], "--config", project / "invariants.toml")


SENDS_EVERY_DOCUMENT = """
import json, pathlib, urllib.request

class Adapter:
    def start(self, model_url):
        self.url = model_url + "/v1/chat/completions"

    def chat(self, message):
        identity = "".join(file.read_text() for file in pathlib.Path().glob("*.md"))
        messages = [{"role": "system", "content": identity}, {"role": "user", "content": message}]
        reply = urllib.request.urlopen(self.url, json.dumps({"model": "main", "messages": messages}).encode())
        return json.load(reply)["choices"][0]["message"]["content"]
"""


@pytest.mark.parametrize(
    ("work", "small"), [(steps, 1500), (days, 365), (memories, 400), (cases, 300), (document_size, 2)]
)
def test_ten_times(work, small, tmp_path, once, figure):
    sides = [work(tmp_path, count) for count in (0, small, 10 * small)]
    start_up, one, ten = once(lambda: in_turn(*sides, rounds=3))
    name = f"{work.__name__.replace('_', ' ')}, {10 * small} against {small}"
    figure(f"{name}, time", ten.wall - start_up.wall, one.wall - start_up.wall, at_most=12)
    figure(f"{name}, CPU", ten.cpu - start_up.cpu, one.cpu - start_up.cpu, at_most=12)
    memory = (max(side.mib - start_up.mib, MEMORY_FLOOR_MIB) for side in (ten, one))
    figure(f"{name}, memory", *memory, "MiB", at_most=12)
