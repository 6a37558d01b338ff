"""What a whole process costs, with all that it started."""

import json
import subprocess
import sys
from statistics import median
from typing import NamedTuple

import psutil

# A child's peak memory starts from its parent's, so a small process stands between it and pytest.
_METER = """
import json, os, sys, time
began = time.perf_counter()
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, used = os.wait4(pid, 0)
assert os.waitstatus_to_exitcode(status) == int(os.environ.get("EXPECTED_STATUS", 0))
mib = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([time.perf_counter() - began, used.ru_utime + used.ru_stime, mib]))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    mib: float  # of the largest process


def cost(*command, **options):
    done = subprocess.run([sys.executable, "-S", "-c", _METER, *map(str, command)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    return Cost(*json.loads(done.stdout))


def invariants(*arguments, **options):
    return cost(sys.executable, "-m", "invariants", *arguments, **options)


def in_turn(*sides, rounds=5):
    """The median cost of each side. They take turns, so that a busy moment falls on all alike."""
    costs = [[side() for side in sides] for _ in range(rounds)]
    return [Cost(*map(median, zip(*one_side, strict=True))) for one_side in zip(*costs, strict=True)]


def cpu_so_far():
    """Of this process and its descendants, living or not."""
    total = 0
    for process in (me := psutil.Process(), *me.children(recursive=True)):
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue
    return total


def replay_of(folder, steps, *config):
    """A function that replays these steps as a whole process, on the reference unless a config is given."""
    file = folder / f"history-{len(list(folder.iterdir()))}.json"
    file.write_text(json.dumps({"format": 1, "steps": steps}))
    return lambda: invariants("replay", file, *(config or ["--reference"]), "--out", folder / "out")


def turns(count):
    return [{"do": "chat", "conversation": "c1", "message": f"Turn {n}: how was your day?"} for n in range(count)]
