"""The agent that Harbor installs in a task's container, runs there, and reads the log of."""

import asyncio
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from shlex import join, quote
from tempfile import TemporaryDirectory
from typing import Any, override

from harbor.agents.agent_auth_resolution import (
    ModelConnectionSpec,
    ResolvedModelConnection,
    require_api_key_for_default_endpoint,
)
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory

from oceancode_harbor import connection, deadline, failures, source
from oceancode_harbor.log import read_events
from oceancode_harbor.options import Options
from oceancode_harbor.providers import variables_for
from oceancode_harbor.trajectory import Conversion

_HERE = Path(__file__).parent
_INSTALLED = "/installed-agent/oceancode"
# With -I, neither the task's files nor its PYTHONPATH can stand in for a module of ours.
_PROGRAM = f"{_INSTALLED}/venv/bin/python -I -m oceancode"
_INPUT = "/installed-agent/oceancode-input"
_LOG = "oceancode.jsonl"
_HAS_CERTIFICATES = "[ -s /etc/ssl/certs/ca-certificates.crt ] || [ -s /etc/pki/tls/cert.pem ]"


class OceanCode(BaseInstalledAgent):
    capabilities = AgentCapabilities(
        atif=True,
        base_url=True,
        mcp_servers=True,
        native_config=True,
        native_web_tools=True,
        reasoning_effort=True,
        skills=True,
    )
    MODEL_CONNECTION = ModelConnectionSpec()
    options_model = Options
    options: Options

    _instruction = ""
    _steps_run = 0

    @staticmethod
    @override
    def name() -> str:
        return "oceancode"

    @override
    def get_version_command(self) -> str:
        return f"{_PROGRAM} --version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    @classmethod
    @override
    def preflight(
        cls, kwargs: dict[str, Any] | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        """Refuse a bad file or source before any container starts."""
        options = cls.parse_options(kwargs, env)
        assert isinstance(options, Options)
        options.diagram()
        options.settings([], None)
        if not options.skip_install:
            source.wheel(options.source)

    @classmethod
    @override
    def check_model_credentials(
        cls,
        connection: ResolvedModelConnection,
        *,
        kwargs: dict[str, Any],
        env: Mapping[str, str],
        explicit_env: Mapping[str, str] | None = None,
    ) -> None:
        if "/" not in (kwargs.get("model_name") or ""):
            raise ValueError("oceancode needs a model, as in: -m anthropic/claude-opus-5-6")
        if not connection.env.get("ANTHROPIC_AUTH_TOKEN"):
            require_api_key_for_default_endpoint(connection, cls.name())

    @classmethod
    @override
    def resolve_model_connection_config(
        cls, model_name: str | None, resolve_env: connection.Lookup, **options: Any
    ) -> ResolvedModelConnection:
        options["spec"] = connection.spec_for(model_name)
        chosen = super().resolve_model_connection_config(model_name, resolve_env, **options)
        return connection.in_our_variables(chosen, model_name, resolve_env)

    @staticmethod
    @override
    def _parse_model_name_for_connection(
        model_name: str, *, skip_model_parsing: bool = False
    ) -> tuple[str | None, str]:
        """The prefix alone names the provider. LiteLLM would guess, and so choose another's key."""
        prefix, slash, model = model_name.partition("/")
        return (prefix, model) if slash else (None, model_name)

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        await self.ensure_system_dependencies(environment, ("bash",))
        has_certificates = (await environment.exec(_HAS_CERTIFICATES)).return_code == 0
        try:
            wanted = ("git",) if has_certificates else ("git", "ca_certificates")
            await self.ensure_system_dependencies(environment, wanted)
        except RuntimeError as error:  # An old image's package lists may be gone.
            if not has_certificates:
                raise
            self.logger.warning("Going on without git, which undo and diffs need: %s", error)
        machine = await self.exec_as_root(environment, f"mkdir -p {_INSTALLED} && uname -m")
        uv = await asyncio.to_thread(source.uv_for, machine.stdout.split()[-1])
        wheel = await asyncio.to_thread(source.wheel, self.options.source)
        for file in uv, wheel, _HERE / "install.sh":
            await environment.upload_file(file, f"{_INSTALLED}/{file.name}")
        extra = variables_for(self.model_name).extra
        requirement = f"./{wheel.name}[{extra}]" if extra else f"./{wheel.name}"
        await self.exec_as_root(environment, join(["sh", f"{_INSTALLED}/install.sh", requirement]))

    @override
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        began = time.monotonic()
        self._instruction = self.render_instruction(instruction)
        seconds = self._time_allowed(environment)
        self._steps_run += 1
        await self._upload_input(environment, seconds)
        flags = ["--yes", "--output=jsonl", f"--model={self.model_name}"]
        if mode := (self.options.diagram() or [self.options.mode])[0]:
            flags.append(f"--mode={mode}")
        if seconds:
            flags.append(f"--max-time={max(1, int(seconds - (time.monotonic() - began)))}s")
        try:
            # `exec_as_agent` would log the variables, and a part of each key.
            done = await environment.exec(self._command(flags), env=dict(self.model_connection.env))
        except asyncio.CancelledError:
            await self._stop(environment)
            raise
        if error := failures.error_for(done.return_code, done.stdout or ""):
            raise error

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        if (log := self.logs_dir / _LOG).is_symlink() or not log.is_file():
            return
        with log.open("rb") as lines:
            run = Conversion(read_events(lines), self._instruction)
        data = run.trajectory(self.version() or "unknown", self.model_name)
        totals = data["final_metrics"]
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals["total_cost_usd"]
        keys = "reason", "detail", "mode", "steps", "proof", "warnings"
        context.metadata = {key: (run.result or {}).get(key) for key in keys}
        text = Trajectory.model_validate(data).model_dump_json(indent=2, exclude_none=True)
        for name, content in (run.images | {"trajectory.json": text.encode()}).items():
            # The container could have left a link here, to a file of this machine.
            (self.logs_dir / name).unlink(missing_ok=True)
            (self.logs_dir / name).write_bytes(content)

    def _time_allowed(self, environment: BaseEnvironment) -> int | None:
        task_folder = environment.environment_dir.parent
        time_out = deadline.time_out(self.logs_dir.parent, task_folder, self._steps_run)
        bounds = [self.options.max_time, time_out and deadline.with_time_to_stop(time_out)]
        return min((max(1, int(each)) for each in bounds if each), default=None)

    async def _upload_input(self, environment: BaseEnvironment, seconds: int | None) -> None:
        """Files carry any text at any length, which a command line does not."""
        settings = self.options.settings(self.mcp_servers, seconds)
        files = {
            "prompt": _as_prompt(self._instruction),
            "config/oceancode.json": json.dumps(settings),
            "config/AGENTS.md": (_HERE / "container.md").read_text(encoding="utf-8"),
        }
        if diagram := self.options.diagram():
            files[f"config/modes/{Path(self.options.mode or '').stem}.jsonc"] = diagram[1]
        with TemporaryDirectory() as folder:
            for name, text in files.items():
                (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode(errors="replace"))
            await self.exec_as_root(environment, f"mkdir -p {_INPUT}")
            await environment.upload_dir(folder, _INPUT)
        await self.exec_as_root(environment, f"chmod -R a+rX {_INPUT}")
        steps = [
            'to="${XDG_CONFIG_HOME:-$HOME/.config}/oceancode"',
            'mkdir -p "$to/skills"',
            f'cp -R {_INPUT}/config/. "$to"',
        ]
        if self.skills_dir:
            skills = quote(self.skills_dir)
            steps.append(f'if [ -d {skills} ]; then cp -R {skills}/. "$to/skills"; fi')
        await self.exec_as_agent(environment, " && ".join(steps))

    def _command(self, flags: list[str]) -> str:
        log, errors, pid = map(self._in_logs, (_LOG, "oceancode.stderr", "oceancode.pid"))
        run = f"exec {_PROGRAM} -p - {join(flags)} {self.compile_cli_flags()}"
        return (
            f"sh -c {quote(f'echo $$ > {pid}; {run}')} < {_INPUT}/prompt > {log} 2> {errors}; "
            f"code=$?; rm -f {pid}; tail -c 2000 {errors}; echo; tail -n 1 {log}; exit $code"
        )

    async def _stop(self, environment: BaseEnvironment) -> None:
        """Harbor only stops waiting. The run would go on spending while the verifier looks."""
        pid = self._in_logs("oceancode.pid")
        wait = "for _ in 1 2 3 4 5 6 7 8; do kill -0 $pid || exit 0; sleep 1; done"
        with suppress(Exception):
            command = f"pid=$(cat {pid}) && kill $pid && {wait} && kill -9 $pid"
            await environment.exec(command, timeout_sec=15)

    def _in_logs(self, name: str) -> str:
        return quote(str(self.environment_logs_dir / name))


def _as_prompt(instruction: str) -> str:
    """Ocean Code would take a leading slash for a command, and a NUL for a binary file."""
    text = instruction.replace("\0", "\ufffd").lstrip("\ufeff")
    return f"The task:\n\n{text}" if text.lstrip().startswith("/") else text
