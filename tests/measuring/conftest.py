import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HARBOR = ROOT / ".tox/harbor"

# The adapter's modules that import nothing of Harbor's are tested in this process.
sys.path.append(str(ROOT / "adapters/harbor"))


@pytest.fixture
def harbor(tmp_path, home):
    """Runs a program of Harbor's environment, with no telemetry and no downloads."""
    if not (HARBOR / "ready").exists():
        pytest.skip("needs Harbor, which scripts/install-harbor installs")

    def run(program, *arguments, **env):
        env = {
            "HARBOR_TELEMETRY": "0",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "HOME": os.environ["HOME"],
            "PATH": os.environ["PATH"],
            "PYTHONPATH": f"{ROOT}/adapters/harbor:{ROOT}/tests/measuring/harness",
            "IMAGE_PYTHON": sys.base_prefix,
            "UV_CACHE_DIR": str(HARBOR / "cache"),
            "UV_OFFLINE": "1",
            **env,
        }
        command = [HARBOR / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
