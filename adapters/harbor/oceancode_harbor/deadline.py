"""Works out when Harbor will cut the agent off, which it does not tell its agents."""

from pathlib import Path

from harbor.models.task.config import TaskConfig
from harbor.models.trial.config import TrialConfig


def time_out(trial_folder: Path, task_folder: Path, step: int) -> float | None:
    """Return the seconds that the task allows for this step, as the job has scaled them."""
    try:
        trial = TrialConfig.model_validate_json((trial_folder / "config.json").read_bytes())
        task = TaskConfig.model_validate_toml((task_folder / "task.toml").read_text("utf-8"))
    except FileNotFoundError:  # A program of the user's runs the agent outside any trial.
        return None
    steps = task.steps or []
    of_step = steps[step].agent.timeout_sec if step < len(steps) else None
    if not (seconds := trial.agent.override_timeout_sec or of_step or task.agent.timeout_sec):
        return None
    scale = trial.agent_timeout_multiplier or trial.timeout_multiplier
    return min(seconds, trial.agent.max_timeout_sec or seconds) * scale


def with_time_to_stop(seconds: float) -> float:
    """Leave time for Ocean Code to start, and at the end to stop its commands and report."""
    return seconds - min(30, seconds / 2, max(10, seconds / 20))
