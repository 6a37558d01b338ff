import ast
import select
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def everything_written(project):
    return project.out + project.err + "".join(file.read_text() for file in project.path.glob("reports/latest/*"))


def test_real_keys_reach_neither_the_system_nor_a_report(project, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "PASSED_ON"):
        monkeypatch.setenv(name, f"real-secret-of-{name}")
    project.configure("leaks", system='pass_env = ["PASSED_ON"]\nenv = { MY_TOKEN = "real-secret-in-the-config" }')
    assert project.run("check") == 1
    message = everything_written(project)
    assert "'PASSED_ON': '[hidden]'" in message
    assert "'OPENAI_API_KEY': 'sk-dummy" in message
    assert "AWS_SECRET_ACCESS_KEY" not in message
    assert "real-secret" not in everything_written(project)


def test_files_behind_a_templates_links_stay_untouched(project):
    outside, template = project.path / "outside", project.path / "template"
    (outside / "folder").mkdir(parents=True)
    template.mkdir()
    originals = {outside / name: "mine {home}" for name in ("SOUL.md", "note.txt", "folder/RULES.md", "folder/a.txt")}
    for file, text in originals.items():
        file.write_text(text)
    for name in ("SOUL.md", "note.txt", "folder", "dangling"):
        (template / name).symlink_to(outside / name)
    tables = '[identity]\ndocuments = ["SOUL.md", "folder/RULES.md"]'
    project.configure("scribbles", system='template = "template"', tables=tables)
    assert project.run("check", "--only", "identity.names-cause") == 3
    assert {file: file.read_text() for file in outside.rglob("*") if file.is_file()} == originals
    assert all(file.stat().st_mode & 0o400 for file in originals)


def test_stray_traffic_is_refused_and_reported(project):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        project.configure("strays", options=f', url = "http://user:password@{address}/secret"')
        assert project.run("check") == 3
        assert f'ignore = ["{address}"]' in project.out and "password" not in everything_written(project)
        project.configure("strays", options=f', url = "http://{address}/secret"', system=f'ignore = ["{address}"]')
        assert project.run("check") == 0
        assert not select.select([other], [], [], 0)[0]
    assert project.report()["notes"] == [f"traffic meant for {address} was refused"]
    assert "password" not in everything_written(project)


def test_a_prompt_that_no_clause_could_read_is_not_passed_over(project):
    project.configure("strays", options=', url = "{model_url}/v9/converse"')
    assert project.run("check") == 3
    assert "did not understand POST /v9/converse" in project.clause()["cause"]
    project.configure("strays", options=', url = "{model_url}/v9/converse"', system='ignore = ["/v9/converse"]')
    assert project.run("check") == 0


@pytest.mark.parametrize(
    ("package", "other"), [("invariants", "system_under_test"), ("system_under_test", "invariants")]
)
def test_neither_package_imports_the_other(package, other):
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
                assert all(name.partition(".")[0] != other for name in names), file
