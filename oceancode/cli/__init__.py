"""The `oceancode` command."""

import gc
import sys


def main() -> None:
    # Start-up makes many objects that last and little garbage, so garbage collection waits.
    gc.set_threshold(100_000)
    gc.callbacks.append(_after_start_up)
    from oceancode.cli.signals import hold

    hold()
    from oceancode.cli.root import run

    code = run(sys.argv[1:])
    gc.freeze()  # Otherwise Python would look for garbage once more as it exits.
    sys.exit(code)


def _after_start_up(_phase: str, _facts: dict[str, int]) -> None:
    gc.callbacks.remove(_after_start_up)
    gc.freeze()
    gc.set_threshold(10_000)
