import sys
from pathlib import Path

# The adapter's modules that import nothing of Harbor's are tested in this process.
sys.path.append(str(Path(__file__).parents[2] / "adapters/harbor"))
