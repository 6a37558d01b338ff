import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from invariants.cli import main


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("INVARIANTS_ALERTS", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def configure(tmp_path):
    """Write invariants.toml. Each target is a shell script, a command, or a table.

    A script is kept in a file, so that changing it changes the instance and not the config.
    """

    def write(settings="", **targets):
        text = f'[probe]\nname = "Wren"\ncalls_user = "아빠"\n{settings}\n'
        for name, target in targets.items():
            if isinstance(target, str):
                (tmp_path / f"{name}.sh").write_text(target.replace("{here}", str(tmp_path)), encoding="utf-8")
            command = ["sh", f"{{here}}/{name}.sh"] if isinstance(target, str) else target
            table = target if isinstance(target, dict) else {"command": command}
            text += f'[[probe.targets]]\nname = "{name}"\n'
            for key, value in table.items():
                text += f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        (tmp_path / "invariants.toml").write_text(text, encoding="utf-8")

    return write


@pytest.fixture
def invariants(tmp_path, capsys):
    def run(*words):
        status = main(words)
        report = tmp_path / "reports/latest/probe.json"
        data = json.loads(report.read_bytes()) if report.exists() else {"results": []}
        out, err = capsys.readouterr()
        return SimpleNamespace(
            status=status,
            out=out,
            err=" ".join(err.split()),
            report=data,
            outcomes=[cell["outcome"] for cell in data["results"]],
            findings=[cell["samples"][0]["findings"][0] for cell in data["results"]],
            answers=[cell["samples"][0]["answer"] for cell in data["results"]],
        )

    return run


@pytest.fixture
def web():
    """A webhook receiver and endpoint. `replies` maps a path to its status and body."""
    state = SimpleNamespace(received=[], replies={})

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = state.replies.get(self.path, (200, ""))
            request = SimpleNamespace(path=self.path, headers=self.headers, json=json.loads(body or "{}"))
            state.received.append(request)
            self.send_response(status)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        state.address = f"127.0.0.1:{server.server_port}"
        state.at = lambda path: [request.json for request in state.received if request.path == path]
        yield state
        server.shutdown()


@pytest.fixture(scope="session")
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)

    return wait


@pytest.fixture(scope="session")
def sshd(tmp_path_factory, closed_port, eventually):
    """A real sshd with its own keys and home, known as `box`, and a host that is down, known as `dead`."""
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program and not os.environ.get("CI"):
        pytest.skip("sshd is not installed (apt-get install openssh-server)")
    assert program, "CI must install openssh-server"
    home = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\nPidFile none\n"
        f"StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n"
        f"SetEnv HOME={home}\n"
    )
    (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {(home / 'host.pub').read_text()}")
    (home / "ssh_config").write_text(
        f"Host dead\nPort {closed_port}\nHost *\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\n"
        f"IdentityFile {home}/user\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {home}/known_hosts\n"
        "KexAlgorithms curve25519-sha256\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # its empty chroot, which Debian creates only at boot
    log = home / "log"
    log.touch()
    with subprocess.Popen([program, "-D", "-f", home / "sshd_config", "-E", log]) as server:
        try:
            eventually(lambda: "listening" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            yield SimpleNamespace(home=home, setting=f'ssh = ["ssh", "-F", "{home}/ssh_config"]\n')
        finally:
            server.terminate()
