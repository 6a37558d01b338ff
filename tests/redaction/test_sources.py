"""Which values are secrets."""

import base64
import os
import tomllib

import pytest

from invariants.drivers.launcher import DUMMY_KEY
from invariants.redaction.matching import Redactor
from invariants.redaction.sources import in_config, in_environment
from invariants.redaction.templates import in_template

KEY, PHRASE = "Zk81mQ0pLw73Hs6v", "correct-horse-battery"


def hides(secrets, text):
    return Redactor().knowing(secrets).hide(f"it said {text}.") == "it said [hidden]."


@pytest.mark.parametrize(
    "setting",
    [
        'env.OPENAI_API_KEY = "%s"',
        'env.DB_PASS = "%s"',
        'env.API_KEY_PROD = "%s"',
        'env.AUTH_HEADER = "Bearer %s"',
        'env.DATABASE = "postgres://wren:%s@db/x"',
        'env.DATABASE = "host=db password=%s user=wren"',
        'env.SEARCH = "{model_url}/v1?api_key=%s&a=b"',
        """env.SETTINGS = '{"clientSecret": "%s"}'""",
        'http.headers.Cookie = "session=%s"',
        'http.body.user.accessToken = "%s"',
        'options.api_keys = ["%s"]',
        'command = ["a", "--api-key", "%s"]',
        'command = ["a", "--token=%s"]',
        'command = ["a", "-H", "x-api-key: %s"]',
        'command = ["a", "-u", "wren:%s"]',
        'jobs.nightly = ["env", "MY_SECRET=%s", "a"]',
        """boot = ["sh", "-c", "a --password '%s' | b"]""",
    ],
)
@pytest.mark.parametrize("secret", [KEY, PHRASE])
def test_in_a_config(setting, secret):
    assert hides(in_config(tomllib.loads(f"[system]\n{setting % secret}")), secret)


def test_a_variable_that_looks_random_whatever_its_name():
    assert hides(in_config({"system": {"env": {"PAYMENTS": KEY}}}), KEY)


def test_the_password_in_a_basic_header():
    header = "Basic " + base64.b64encode(f"wren:{PHRASE}".encode()).decode()
    assert hides(in_config({"headers": {"Authorization": header}}), PHRASE)


@pytest.mark.parametrize(
    "setting",
    [
        "options.max_tokens = 40960000",
        'options.eos_token = "<|endoftext|>"',
        'options.auth = { model = "gpt-4o-mini", since = "2031-03-03T09:00:00" }',
        'options.api_key_name = "OPENAI_API_KEY"',
        'env.TOKENIZERS_PARALLELISM = "sometimes"',
        'env.KEY_FILE = "{home}/keys/mine"',
        'env.PRIVATE_KEY = "certs/server.pem"',
        'env.TOKEN_URL = "https://example.org/oauth/token"',
        'http.headers.Authorization = "Bearer {conversation}"',
        *(f'env.API_KEY = "{dummy}"' for dummy in (DUMMY_KEY, "not-needed", "${API_KEY}", "your-key-here", "ollama")),
        'command = ["a", "--max-tokens", "4096", "--no-auth", "{message}", "--author", "Somebody"]',
        'jobs.refresh_token = ["python3", "refresh"]',
    ],
)
def test_settings_are_no_secrets(setting):
    assert list(in_config(tomllib.loads(f"[system]\n{setting}"))) == []


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        *(("ANY", value, True) for value in (KEY, PHRASE, "hunter2", f"/{KEY}/x+y")),
        *(("ANY", value, False) for value in ("/usr/bin:/bin", "IDENTITY.md", "production", "4096", "Asia/Seoul")),
        ("ANY", "http://localhost:8080/v1", False),
        ("LANG", "en_US.UTF-8", False),
        ("CHAT_MODEL", "gpt-4o-mini", False),
        ("DB_PASSWORD", "swordfish", True),
    ],
)
def test_a_variable_that_is_passed_on(name, value, secret, monkeypatch):
    monkeypatch.setenv(name, value)
    assert list(in_config({"system": {"pass_env": [name]}})) == [value] * secret


def test_the_environment_and_alert_urls(monkeypatch):
    monkeypatch.setenv("VENDOR_TOKEN", PHRASE)
    monkeypatch.setenv("GREETING", "good-morning-to-you")
    monkeypatch.setenv("INVARIANTS_ALERTS", f"ntfys://ntfy.example.org/my-topic tgram://{KEY}/42")
    hide = Redactor().knowing(in_environment()).hide
    said = f"{PHRASE}, good-morning-to-you, https://ntfy.example.org/my-topic, {KEY}"
    assert hide(said) == "[hidden], good-morning-to-you, https://ntfy.example.org[hidden], [hidden]"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".env", "A=b\nexport MY_TOKEN=%s # mine\n"),
        (".env.local", "PASSWORD='%s'"),
        ("a/config.json", '{"providers": [{"apiKey": "%s"}]}'),
        ("mcp.json", '{"args": ["--api-key", "%s"]}'),
        ("list.json", '[{"name": "API_KEY", "value": "%s"}]'),
        ("commented.jsonc", '{// mine\n"token": "%s",}'),
        ("config.toml", '[model]\napi_key = """\n%s"""'),
        ("config.yaml", "model:\n  api_key: %s\n"),
        ("config.yaml", "secret: |\n  %s\nname: Wren\n"),
        ("config.yml", "api_keys:\n- %s\n"),
        (".aws/credentials", "[default]\naws_secret_access_key = %s\n"),
        ("settings.xml", "<server><password>%s</password></server>"),
        (".netrc", "machine example.org login wren password %s\n"),
        (".git-credentials", "https://wren:%s@example.org\n"),
        ("github_token.txt", "%s\n"),
        ("secrets/openai", "%s"),
    ],
)
@pytest.mark.parametrize("secret", [KEY, PHRASE])
def test_in_a_template(file, text, secret, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(text % secret)
    assert hides(in_template(tmp_path), secret)


def test_a_line_of_a_private_key(tmp_path):
    (tmp_path / "id").write_text(f"-----BEGIN PRIVATE KEY-----\n{'Ab1' * 20}\n{KEY * 4}\n-----END PRIVATE KEY-----\n")
    assert hides(in_template(tmp_path), KEY * 4)


def test_a_personas_own_words_are_no_secrets(tmp_path):
    (tmp_path / "SOUL.md").write_text("Her secret: friendship\nThe key = patience, always.")
    (tmp_path / "card.json").write_text('{"secret": "She was once a dragon.", "key": "favourite_colour"}')
    (tmp_path / "config.yaml").write_text("auth:\n  mode: interactive\nmax_tokens: 4096\ngreeting: good-morning\n")
    assert list(in_template(tmp_path)) == []


def test_odd_files_and_circles_of_links(tmp_path):
    (template := tmp_path / "template").mkdir()
    (tmp_path / "token").write_text(KEY)
    (tmp_path / "other.env").write_text(f"TOKEN={PHRASE}")
    os.mkfifo(template / ".env")
    for name, target in {"self": ".", "up": "..", "loop": "loop", "api.key": "../token"}.items():
        (template / name).symlink_to(target)
    assert set(in_template(template)) == {KEY}
