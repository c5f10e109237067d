"""A cloud on loopback, and logins to it. Nothing here can reach another address."""

import json
import os
import re
import socket
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from oceancode.host.setup import load_setup
from oceancode.model.catalog import ModelCatalog
from oceancode.testing.server import ScriptedServer

VENDORS = ("AWS_", "AZURE_", "GOOGLE_", "GCE_", "GCLOUD_", "CLOUD", "ANTHROPIC_", "VERTEX_")


@pytest.fixture(autouse=True)
def env(home, monkeypatch):
    """Clear the developer's cloud variables, and turn off every lookup of a machine's identity."""

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    for name in list(os.environ):
        if name.startswith(VENDORS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    set_variables(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")
    set_variables(AZURE_TOKEN_CREDENTIALS="AzureCliCredential")
    resolve, strays = socket.getaddrinfo, []

    def on_loopback_only(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise OSError(f"a test may not reach {host}")
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback_only)
    yield set_variables
    assert strays == []


@pytest.fixture
def catalog(project):
    def make(**settings):
        project.configure(**settings)
        setup = load_setup(project.root)
        return ModelCatalog(setup.registry.providers, setup.project)

    return make


class Front(BaseHTTPRequestHandler):
    """Notes each request as it came, and passes it to the scripted server in the maker's form."""

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/token":
            return self.send(*self.server.issue_token())
        body, path = json.loads(raw), self.path
        seen = SimpleNamespace(path=path, headers=self.headers, raw=raw, body=dict(body))
        self.server.seen.append(seen)
        if refusal := self.server.refuse(seen):
            return self.send(*refusal)
        version = self.headers.get("anthropic-version", "")
        if found := re.search(r"/anthropic/models/(.*):(streamR|r)awPredict$", path):
            version = body.pop("anthropic_version")
            body["model"], path = found[1], "/v1/messages"
        path = re.sub(r".*/google/models/", "/v1beta/models/", path)
        path = re.sub(r".*/v1/(messages|responses)$", r"/v1/\1", path)
        key = self.server.scripted.key
        headers = {"authorization": f"Bearer {key}", "x-goog-api-key": key}
        headers["anthropic-version"] = version
        behind = HTTPConnection(*self.server.scripted.server_address)
        behind.request("POST", path, json.dumps(body), headers)
        answer = behind.getresponse()
        self.send(answer.status, answer.read(), answer.headers["content-type"])
        return behind.close()

    def send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def front_for(scripted):
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as front:
        front.scripted, front.seen, front.refuse = scripted, [], lambda seen: None
        front.url = f"http://127.0.0.1:{front.server_address[1]}"
        threading.Thread(target=front.serve_forever, args=(0.01,), daemon=True).start()
        yield front
        front.shutdown()


@pytest.fixture
def cloud(env):
    """Start a cloud that plays a script, and point every base address at it."""

    def start(script):
        front = stack.enter_context(front_for(stack.enter_context(ScriptedServer(script))))
        env(
            ANTHROPIC_BEDROCK_MANTLE_BASE_URL=f"{front.url}/anthropic",
            AWS_BEDROCK_BASE_URL=f"{front.url}/openai/v1",
            ANTHROPIC_VERTEX_BASE_URL=f"{front.url}/v1",
            GOOGLE_VERTEX_BASE_URL=front.url,
            ANTHROPIC_FOUNDRY_BASE_URL=f"{front.url}/anthropic",
            AZURE_OPENAI_ENDPOINT=front.url,
        )
        return front

    with ExitStack() as stack:
        yield start


ISSUER = """\
import json, pathlib, sys, time
state = json.loads((file := pathlib.Path.home() / "issuer.json").read_text())
if state["failure"]:
    sys.exit(state["failure"])
state["issued"] += 1
file.write_text(json.dumps(state))
token, ends = f"issued-token-{state['issued']}", time.time() + state["lifetime"]
when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ends))
aws = {"Version": 1, "AccessKeyId": "AKID", "SecretAccessKey": "secret", "SessionToken": token}
print(json.dumps({**aws, "Expiration": when, "accessToken": token, "expires_on": int(ends)}))
"""


class Issuer:
    """Hands out numbered tokens to all three libraries, each by the means that it really uses."""

    def __init__(self, home):
        self._file = home / "issuer.json"
        self._file.write_text(json.dumps({"issued": 0, "lifetime": 3600, "failure": ""}))

    @property
    def state(self):
        return json.loads(self._file.read_text())

    def set(self, **changes):
        self._file.write_text(json.dumps(self.state | changes))

    def for_google(self):
        if failure := self.state["failure"]:
            return 400, {"error": "invalid_grant", "error_description": failure}
        self.set(issued=(number := self.state["issued"] + 1))
        return 200, {"access_token": f"issued-token-{number}", "expires_in": self.state["lifetime"]}


@pytest.fixture
def signed_in(home, env, monkeypatch):
    """Sign the user in to all three clouds. Google's tokens come from the `front` that is given."""

    def sign_in(front):
        issuer = Issuer(home)
        for name, text in {
            "bin/az": f"#!{sys.executable} -S\n{ISSUER}",
            "bin/gcloud": "#!/bin/sh\necho my-project\n",
            ".aws/config": f"[default]\nregion = eu-west-1\ncredential_process = {home}/bin/az\n",
            ".config/gcloud/application_default_credentials.json": json.dumps(
                dict.fromkeys(("client_id", "client_secret", "refresh_token"), "made-up")
                | {"type": "authorized_user", "quota_project_id": "payer"}
            ),
        }.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
            (home / name).chmod(0o700)
        env(PATH=f"{home}/bin:{os.environ['PATH']}")
        front.issue_token = issuer.for_google
        endpoint = "google.oauth2.credentials._GOOGLE_OAUTH2_TOKEN_ENDPOINT"
        monkeypatch.setattr(endpoint, f"{front.url}/token")
        return issuer

    return sign_in
