"""Turns the way in which a run ended into the error by which Harbor retries and scores it."""

import json
import re

from harbor.agents.installed import base

_FINISHED, _STOPPED_CLEANLY, _CANNOT_RUN = 0, 3, 2
# The first that matches counts. These are Ocean Code's own words, not a server's.
_CAUSES: dict[str, type[base.NonZeroAgentExitCodeError]] = {
    r"needs a key|; (check the key in|check|set) [A-Z_]+(KEY|TOKEN)": base.AgentAuthenticationError,
    r"; add credit|the quota of \S+ is spent": base.ApiUsageLimitError,
    r"^failed: \S+/\S+(:| is out of service)": base.UnknownApiError,
}


def error_for(code: int, output: str) -> base.NonZeroAgentExitCodeError | None:
    """`output` is the end of stderr and then the log's last line, which should be the result."""
    if code in (_FINISHED, _STOPPED_CLEANLY):
        return None
    errors, _, last = output.rstrip().rpartition("\n")
    try:
        result = json.loads(last)
        reason, detail = result["reason"], result["detail"]
    except (ValueError, LookupError, TypeError):
        return base.NonZeroAgentExitCodeError(f"oceancode exited with {code}: {errors.strip()}")
    message = f"{reason}: {detail}"
    if reason == "refused":
        return base.AgentSafetyRefusalError(message)
    for words, error in _CAUSES.items():
        if re.search(words, message):
            return error(message)
    if code == _CANNOT_RUN:
        # Harbor goes by a class's name. Under this one it neither retries nor counts the reward.
        return base.UnsupportedModelParametersError(message)
    return base.NonZeroAgentExitCodeError(message)
