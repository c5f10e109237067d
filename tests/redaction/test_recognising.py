"""Which values count as secrets, and that they are found however a text is spelt or split."""

import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oceancode.redaction import KEY_HIDDEN, RedactedStream, Secrets
from oceancode.redaction.env_format import assignments
from oceancode.redaction.formats import secrets_of
from oceancode.redaction.judging import Secret, secrets_in
from oceancode.redaction.word_index import WordIndex
from oceancode.workspace.withholding import without_unreadable

TOKEN = "h8Kd02mQx7LpW3nVc5Ty"


@pytest.mark.parametrize(
    "line",
    [
        "PORT=8080",
        "PWD=/home/me/work/a1B2c3",
        "SSH_AUTH_SOCK=/tmp/ssh-Xk3f9aQ2LmZp7/agent.812",
        "GOOGLE_APPLICATION_CREDENTIALS=keys/service.json",
        "TOKEN_EXPIRY=3600",
        "MAX_TOKENS=4096",
        "PASSWORD_HASHER=argon2id",
        "AUTH_PROVIDER=google-oauth2",
        "CACHE_KEY=app_cache_v2",
        "GIT_CONFIG_KEY_0=core.fsmonitor",
        "API_KEY_HEADER=X-Api-Key",
        "OPENAI_API_KEY=your-api-key-here",
        "OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "API_KEY=<paste it here>",
        "API_KEY=${OTHER_KEY}",
        "SECRET=changeme",
        "MODEL=claude-sonnet-4-5-20250929",
        "IMAGE=registry.example.com/team/app:v1.22.3-alpine3.19",
        "GIT_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8",
        "NEXT_PUBLIC_MAPS_KEY=h8Kd02mQx7LpW3nVc5Ty",
        "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app",
        "REGISTRY=http://localhost:4873/@scope/package",
        "REPOSITORY=ssh://git@example.com/team/app.git",
        "TOKEN_URL=https://login.example.com/oauth2/v2.0/token",
        "HANDLER=com.example.auth.OAuth2LoginSuccessHandler",
        "# Each line has the form KEY=value\n# Format: KEY=value",
        "# Secret: make one with openssl rand",
        "# DATABASE_URL=postgres://user:password@host/db",
        "LS_COLORS=rs=0:di=01;34:*.key=01;35:*.pem=00;90",
    ],
)
def test_an_ordinary_value(line):
    assert list(secrets_of("env", ".env", line)) == []


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("SECRET_KEY_BASE", "9fceb02d0ae598e95dc970b74767f193", None),
        ("PGPASSWORD", "Tr0ub4dor&3", None),
        ("DB_PASSWORD", "$ecretPassw0rd", None),
        ("DB_PASSWORD", "p@ss/w0rd#1", None),
        ("DJANGO_SECRET_KEY", "django-insecure-a$(b)c}9^x=1%kq_7", None),
        ("JWT_SECRET", "correct horse battery staple", None),
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY3x9Qw2LmZp", None),
        ("WHATEVER", f"ghp_{TOKEN}{TOKEN}", None),
        ("Authorization", f"Bearer {TOKEN}", TOKEN),
        ("ANTHROPIC_CUSTOM_HEADERS", f"X-Team: blue\nX-Gateway-Key: {TOKEN}", TOKEN),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"a=b,authorization=Bearer {TOKEN}", TOKEN),
        ("JAVA_OPTS", f"-Xmx1g -Ddb.password={TOKEN}", TOKEN),
        ("REDIS_URL", f"redis://:{TOKEN}@cache:6379/0", TOKEN),
        ("DATABASE_URL", "mysql://app:p%40ss%2Fw0rd@db/app", "p@ss/w0rd"),
        ("DATABASE_URL", "mysql://app:p@ssw0rd9@db/app", "p@ssw0rd9"),
        ("SENTRY_DSN", f"https://{TOKEN}@sentry.example.com/1", TOKEN),
        ("SLACK_WEBHOOK_URL", f"https://hooks.example.com/services/T01/B02/{TOKEN}", TOKEN),
    ],
)
def test_a_secret(name, value, secret):
    assert Secret(secret or value) in secrets_in(name, value)


@pytest.mark.parametrize(
    "text",
    ["DB_PASSWORD=%s", '{"DB_PASSWORD": "%s"}', "Settings(db_password='%s')", "redis://:%s@host"],
)
@pytest.mark.parametrize("word", ["hunter2", "sunshine", "1234", "password123"])
def test_a_word_is_hidden_only_where_it_is_the_password(text, word):
    (secrets := Secrets()).learn(secrets_in("DB_PASSWORD", word))
    plain = f" {word}, DB_PASSWORD={word}s"
    assert secrets.redact(text % word + plain) == text % KEY_HIDDEN + plain


def test_code_that_has_the_same_words_is_left_alone():
    env = "DB_USER=shop2go_dev\nDB_PASSWORD=shop2go_dev\nAPI_TOKEN=secret\n"
    (secrets := Secrets()).learn(secrets_of("env", ".env", env))
    code = "import shop2go_dev\napi_token = secret\nlogin(API_TOKEN, secret)\n"
    assert secrets.redact(code) == code and secrets.redact(env).count(KEY_HIDDEN) == 2


def test_only_texts_in_data_are_changed():
    data = {"t": 123456789012, "text": "a\nnnnnnnnn", "in": [json.dumps({"a": 'say "hi" twice'})]}
    shown = Secrets(["123456789012", "n" * 9, 'say "hi" twice']).redact_data(data)
    assert shown == data | {"in": [json.dumps({"a": KEY_HIDDEN})]}


VALUES = st.text(string.ascii_letters + string.digits + "#=$ &é/", min_size=1).map(str.strip)


@given(
    st.dictionaries(st.from_regex("[A-Z][A-Z_]{0,8}", fullmatch=True), VALUES),
    st.sampled_from(["{}={}", "export {}='{}' # note", '  {} = "{}"', '{}="{}\nmore"']),
    st.sampled_from(["\n", "\r\n"]),
)
def test_every_assignment_is_read(values, form, ending):
    text = "\n# A comment's here.\n".join(form.format(*each) for each in values.items())
    found = set(assignments("\ufeff" + text.replace("\n", ending)))
    for name, value in values.items():
        meant = value.partition(" #")[0].strip() if form == "{}={}" else value
        assert (name, meant + "\nmore" * ("more" in form)) in found


PIECES = ["A_KEY", "=", '"', "'", "\\", "\n", " ", "://", ":", "@", "{", "[", "#", "%", "\ud800"]
PIECES += ["password", TOKEN, "-----BEGIN PRIVATE KEY-----", "-----END ", "…", "--token"]


@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.sampled_from(["env", "key", "account", "settings", "credentials"]),
    st.sampled_from([".netrc", ".pgpass", "a.xml", "token", "config"]),
)
def test_any_text_can_be_read(text, kind, name):
    (secrets := Secrets()).learn(secrets_of(kind, name, text))
    assert all(start < end for start, end in secrets.spans(text))


@given(st.lists(st.text("abé", min_size=1, max_size=20), min_size=90, max_size=120), st.data())
def test_the_index_finds_what_a_plain_search_does(words, data):
    words += [f"{word}{'ab' * 7}" for word in words] + [word.ljust(7, "a") for word in words]
    index = WordIndex()
    for word in words:
        index.add(word)
    text = "".join(data.draw(st.lists(st.sampled_from([*words, "x", "…"]), max_size=6)))
    assert set(index.within(text)) == {word for word in words if word in text}


@given(
    st.lists(
        st.sampled_from([TOKEN, TOKEN[:9], TOKEN[9:], "PIN=", "1234", " ", "\n", "5Ty-and-on"])
    ),
    st.lists(st.integers(1, 12), min_size=1),
)
def test_a_stream_shows_what_the_whole_text_would(words, sizes):
    secrets = Secrets([TOKEN, "5Ty-and-on"])
    secrets.learn(secrets_in("PIN", "1234"))
    text, stream, shown, at = "".join(words), RedactedStream(secrets), "", 0
    for size in sizes * 20:
        shown += stream.add(text[at : (at := at + size)])
    assert shown + stream.end(text[at:]) == secrets.redact(text)


@pytest.mark.parametrize("name", ["a b.txt", "é.txt", 'q"\t.txt', "x b/y"])
def test_a_diff_is_withheld_whatever_the_file_is_called(project, name):
    project.write("moved", "same\n" * 9)
    project.commit()
    project.write(f"secrets/{name}", "private\n")
    project.write("open.txt", "diff --git a/secrets/a b/secrets/a\npublic\n")
    project.git("mv", "moved", "secrets/moved")
    project.git("add", "-A")
    denied = (f"secrets/{name}", "secrets/moved")
    diff = without_unreadable(project.git("diff", "--cached"), lambda path: path not in denied)
    assert diff.count("withhold") == 2 and "private" not in diff and "+public" in diff
