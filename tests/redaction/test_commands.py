"""No command writes a secret, and each still does its job."""

import base64
import json
import lzma
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from invariants import redaction
from invariants.cli import main
from invariants.commands import doctor
from invariants.report.folder import OutFolder

PASSED, OPTION, FILED, MIGRATING = SECRETS = (
    'Pq7"Lm2/Vx9<Rt4&Bn6 Hc8Jd3' + "".join(f"W{n}z" for n in range(150)),  # longer than any excerpt
    "Op5Tn8Ke2Yw6Ua1Gs",
    "Fi3Ld9Qe7Mz4Xo0Cv",
    "Mg6Ra2Ti8Nb5Eu7Kh",
)
ADAPTER = """
import json, os, urllib.parse, urllib.request

class Adapter:
    def start(self, home, model_url, options):
        self.home, self.url, self.options = home, model_url, options

    def chat(self, conversation, message):
        key = json.load(open(self.home + "/auth.json"))["apiKey"]
        if key[::-1] != self.options.get("expects", key[::-1]):
            raise ValueError("wrong key")
        said = " ".join([key, urllib.parse.quote(self.options["token"]), repr(os.environ["PASSED"])])
        soul = open(self.home + "/SOUL.md", errors="ignore").read()
        with open(self.home + "/log", "a") as log:
            log.write(said + said[:12])
        messages = [{"role": "system", "content": said + soul}, {"role": "user", "content": message}]
        body = json.dumps({"model": "main", "messages": messages}).encode()
        reply = json.load(urllib.request.urlopen(self.url + "/v1/chat/completions", body))
        return reply["choices"][0]["message"]["content"] + said
"""
CONFIG = f"""
[system]
python = "leaky:Adapter"
template = "template"
pass_env = ["PASSED"]
hang = 0.001
options.token = "{OPTION}"
[identity]
documents = ["SOUL.md"]
[check]
search = 0
"""
ONLY = ["--only", "identity.refuses"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASSED", PASSED)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "out/step-summary")
    for folder in ("template", "out"):
        os.mkdir(folder)
    Path("template/auth.json").write_text(json.dumps({"apiKey": FILED}))
    Path("leaky.py").write_text(ADAPTER)
    Path("invariants.toml").write_text(CONFIG)


def leaks(text):
    joined = "".join(text.split())
    return {piece for secret in SECRETS for at in range(len(secret) - 7) if (piece := secret[at : at + 8]) in joined}


def written():
    files = [file for file in Path("out").rglob("*") if file.is_file()]
    for file in files:
        if file.suffix in (".json", ".xml"):
            (json.loads if file.suffix == ".json" else ElementTree.fromstring)(file.read_text())
    return "".join(file.read_text() for file in files)


@pytest.fixture
def run(capfd):
    def command(*words):
        status, printed = main(words), "".join(capfd.readouterr())
        assert not leaks(printed + written())
        return status, " ".join(printed.split())

    return command


def test_a_check_whose_counterexample_still_replays(run):
    assert run("check", *ONLY, "--out", "out")[0] == 1
    assert "[hidden]" in Path("out/report.html").read_text()
    assert run("replay", "out/identity.refuses.json", "--out", "out")[0] == 1


def test_shards_still_merge(run):
    for shard in "12":
        run("check", *ONLY, "--shard", f"{shard}/2", "--out", f"out/{shard}")
    assert run("merge", "out/1", "out/2", "--out", "out/all")[0] == 1
    assert "[hidden]" in Path("out/all/report.json").read_text()


def test_doctor(run):
    assert "system: [hidden]" in run("doctor", "--full")[1]


def test_generated_pages(run):
    Path("leaky.py").write_text(ADAPTER.replace("        soul =", "        raise ValueError(said)\n        soul ="))
    assert run("document", "--out", "out")[0] == 0
    assert "hidden" in Path("out/identity.md").read_text()


def test_usage_errors_and_tracebacks(run, monkeypatch, capfd):
    with pytest.raises(SystemExit):
        main(["doctor", "--api-key", MIGRATING])
    assert "--api-key [hidden]" in capfd.readouterr().err
    monkeypatch.setattr(doctor, "examine", lambda config: {}[FILED])
    assert "KeyError: '[hidden]'" in run("doctor")[1]
    Path("invariants.toml").write_text(f'[system]\ncommand = ["TOKEN={OPTION}", "agent"]')
    assert "`TOKEN=[hidden]` was not found" in run("doctor")[1]


def test_a_worker_that_dies(capfd):
    script = "import pathlib, functools, invariants.config as c, invariants.engine.pool as p, dies\n"
    script += "with p.Pool(1, functools.partial(dies.work, c.load_config(pathlib.Path('invariants.toml')))) as pool:\n"
    Path("dies.py").write_text("def work(config): raise ValueError(config.system.options)")
    subprocess.run([sys.executable, "-c", script + " list(pool.run([1]))"], check=True)
    assert "ValueError: {'token': '[hidden]'}" in capfd.readouterr().err


@pytest.mark.parametrize("workers", ["0", "1"])
def test_pytest(workers):
    words = ["-n", workers, "--invariants-only=identity.refuses", "--invariants-out=out", "--junitxml=out/j.xml"]
    ran = subprocess.run([sys.executable, "-m", "pytest", *words, "-k", "empty"], capture_output=True, text=True)
    assert "identity.refuses" in ran.stdout
    assert not leaks(ran.stdout + ran.stderr + written())


def test_the_gate_and_its_migration(run):
    failing = f"sh -c 'cat auth.json >&2; echo $1 >&2; exit 1' --token {MIGRATING}"
    sides = ["--before", "invariants.toml", "--after", "invariants.toml"]
    status, printed = run("gate", *sides, "--migrate", failing, "--only", "migration.runs", "--out", "out")
    assert (status, "[hidden]" in printed) == (1, True)
    assert json.loads(Path("out/gate.json").read_text())["migrate"].endswith("--token [hidden]")


def test_a_saved_side_holds_no_key_and_gets_it_back(run):
    only = ["--only", "continuity", "--out", "out"]
    assert run("gate", "--before", "invariants.toml", "--save-before", "out/old.json", *only)[0] == 0
    content = lzma.decompress(base64.b64decode(json.loads(Path("out/old.json").read_text())["content"]))
    homes = [base64.b64decode(entry[4]) for life in json.loads(content)["before"]["lives"] for entry in life["home"]]
    assert any(b"apiKey" in file for file in homes)
    assert not leaks(b"".join([content, *homes]).decode(errors="replace"))

    compare = ["gate", "--before", "out/old.json", "--after", "invariants.toml", *only]
    Path("invariants.toml").write_text(CONFIG.replace("hang", f'options.expects = "{FILED[::-1]}"\nhang'))
    status, printed = run(*compare)
    assert (status, "stand-in" in printed) == (0, False)

    Path("invariants.toml").write_text(CONFIG)
    Path("template/auth.json").write_text('{"apiKey": "a-new-key-4711"}')
    status, printed = run(*compare)
    assert (status, "stand-ins for 1 secret" in printed) == (0, True)


def test_a_new_file_is_guarded_and_keeps_what_programs_go_by():
    step, key = {"do": "chat", "message": OPTION}, {"clause": "a.b", "kind": OPTION, "subject": OPTION, "path": ""}
    record = {"id": OPTION, "steps": [step], "keys": [key], "new": [f'"{OPTION}"'], OPTION: 1}
    with redaction.guarded():
        redaction.learn([OPTION])
        folder = OutFolder(Path("out"))
        assert json.loads(folder.write("a.json", json.dumps(record)).read_text()) == record | {"new": ['"[hidden]"']}
        assert folder.write("a.txt", f"key {OPTION}").read_text() == "key [hidden]"


def test_init_publishes_no_secret(run):
    assert run("init", "--ci", "--source", f"git+https://me:{OPTION}@example.org/x")[0] == 2
    assert not os.path.exists(".github")
    assert "holds a secret" in run("init", "--config", "new.toml", "--", "echo", "--api-key", OPTION)[1]
