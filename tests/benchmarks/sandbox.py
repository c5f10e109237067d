"""What does the sandbox cost?

    python tests/benchmarks/sandbox.py

It runs the `oceancode` on PATH against a model that answers at once. `--yes` gives the same
commands with no sandbox, and the two take turns, so that both meet the same load.
"""

from statistics import median

from growth import fresh, report, steps

ROUNDS = 9
STEPS = 200
FILES = 5000
MANY_WRITES = (
    f"mkdir $TMPDIR/m; cd $TMPDIR/m; for n in $(seq {FILES}); do echo x > $n; done; rm -r $PWD"
)


def measure(bench, *flags):
    """The first request, the first command, a later one, and a file's making and removal."""
    first, gaps = bench.run(steps(STEPS, lambda n: ("bash", {"command": f"echo {n}"})), *flags)
    commands = ["true", f"TMPDIR=${{TMPDIR:-$HOME}}; {MANY_WRITES}"]
    writing = bench.run(steps(2, lambda n: ("bash", {"command": commands[n]})), *flags)[1][1]
    return first * 1e3, gaps[0] * 1e3, median(gaps[1:]) * 1e3, writing / FILES * 1e3


def main():
    for mechanism in ("bubblewrap", "landlock"):
        with fresh() as bench:
            bench.variables = {"OCEANCODE_SANDBOX": mechanism}
            rounds = [(measure(bench), measure(bench, "--yes")) for _ in range(ROUNDS)]
        names = ("First request", "First command", "A later command", "A file made and removed")
        for index, (name, target) in enumerate(zip(names, ("0", "", "2 ms", ""), strict=True)):
            inside, outside = (median(each[side][index] for each in rounds) for side in (0, 1))
            figures = f"{inside:.2f} against {outside:.2f} ms: {inside - outside:+.2f} ms"
            report(f"{name}, {mechanism}", figures, target or "none")


if __name__ == "__main__":
    main()
