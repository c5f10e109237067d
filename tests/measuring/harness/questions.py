"""Answers `questions.json` from the parts of the adapter that need Harbor, in one process."""

import json
import os
from pathlib import Path

from harbor.models.task.config import MCPServerConfig
from harbor.models.trial.error_policy import policy_for

from oceancode_harbor import deadline, failures, source
from oceancode_harbor.agent import OceanCode


def error(code, output):
    name = (found := failures.error_for(code, output)) and type(found).__name__
    return name and [name, policy_for(name).has_valid_reward]


def variables(model, env, **flags):
    os.environ.update(env)
    return dict(OceanCode(Path("logs"), model_name=model, **flags).model_connection.env)


def refusal(**options):
    try:
        OceanCode.preflight(options)
    except ValueError as error:
        return str(error)


def settings(servers, seconds, **options):
    servers = [MCPServerConfig(**each) for each in servers]
    return OceanCode.parse_options(options).settings(servers, seconds)


def time_out(step):
    return deadline.time_out(Path(), Path(), step)


def clone(address):
    return (source._clone(address) / "mark").read_text()


questions = json.loads(Path("questions.json").read_text())
answers = [globals()[name](**arguments) for name, arguments in questions]
Path("answers.json").write_text(json.dumps(answers))
