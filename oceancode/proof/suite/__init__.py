"""Says which changed files belong to the test suite, and what each held before the change."""

from oceancode.proof.suite.sorting import Touched, has_tests, touched

__all__ = ["Touched", "has_tests", "touched"]
