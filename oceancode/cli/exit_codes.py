"""Maps the reason for which a run ended to the exit code that a script sees."""

from oceancode.errors import Reason

ENDINGS: dict[Reason, tuple[int, str]] = {
    "done": (0, "The work is finished."),
    "failed": (1, "An error ended it, such as a bad key or a full disk."),
    "refused": (1, "The model declined, or a hook dropped the prompt."),
    "cannot-run": (2, "A flag, a setting, a model or a mode's needs must be set right first."),
    "budget-exceeded": (3, "The next request could have passed `--max-cost`."),
    "time-exceeded": (3, "`--max-time` was reached."),
    "step-limit": (3, "`--max-steps` was reached."),
    "no-progress": (3, "The plan stopped moving, or the model gave neither answers nor calls."),
    "doom-loop": (3, "The agent kept repeating its calls, or was refused at every step."),
    "paused": (3, "A loop is stuck and wants your guidance, or a hook stopped the run."),
    "check-failed": (3, "A check did not pass in its limit, or no answer fit the output schema."),
    "interrupted": (130, "You or a signal stopped it."),
}
"""The exit code and the meaning of each reason."""


def exit_code(reason: Reason) -> int:
    return ENDINGS[reason][0]
