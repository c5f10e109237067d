"""What does Ocean Code cost beside Claude Code, Codex and pi? It needs Linux and Node 22.19+.

    npm install --global --prefix ~/peers @anthropic-ai/claude-code@2.1.358 \\
        @openai/codex@0.177.3 @earendil-works/pi-coding-agent@1.11.0
    PATH=~/peers/bin:$PATH python tests/benchmarks/peers.py

It measures each agent that is on PATH, `oceancode` too, and needs no account or key. All run in
a network namespace that has only loopback, each with a scratch home folder and repository,
against a model that answers at once. The other agents run with no sandbox, like `--yes`.

A step lasts from the end of an answer to the arrival of the next request, the command included.
CPU a step is that of the long run, less that of a run with no step, over the number of steps.
CPU and resident memory are summed over all processes, and memory is sampled. The agents take
turns within each round, so that all meet the same load. Each figure is the median of the rounds.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from side_by_side.agents import AGENTS
from side_by_side.processes import adopt_orphans, leave_the_network
from side_by_side.trial import Trial


def positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def read_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--agents", nargs="+", choices=AGENTS, default=list(AGENTS), help="default: all")
    add("--rounds", type=positive, default=5, help="default: %(default)s")
    add("--starts", type=positive, default=7, help="runs with no step, a round (%(default)s)")
    add("--steps", type=positive, default=200, help="commands in a long run (%(default)s)")
    add("--json", type=Path, metavar="FILE", help="write every round's figures")
    return parser.parse_args()


def installed(keys):
    for key in dict.fromkeys(keys):
        if shutil.which(program := AGENTS[key].command[0]):
            yield key
        else:
            print(f"`{program}` is not on PATH, so it is left out.", file=sys.stderr)


def measure(trials, options):
    rounds = {trial.agent.name: [] for trial in trials}
    for trial in trials:
        trial.warm_up()
    for number in range(options.rounds):
        print(f"Round {number + 1} of {options.rounds}", file=sys.stderr)
        first = number % len(trials)
        for trial in trials[first:] + trials[:first]:
            rounds[trial.agent.name].append(trial.round(options.starts, options.steps))
    return rounds


def print_table(heads, rows):
    print(f"| | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
    print("".join(f"| {' | '.join(row)} |\n" for row in rows))


def report(trials, rounds):
    medians = {
        label: {name: median(each[label] for each in rounds[name]) for name in rounds}
        for label in rounds[trials[0].agent.name][0]
    }
    print_table(
        [f"{trial.agent.name} ({trial.version()})" for trial in trials],
        [
            [label, *(f"{value:.{int(value < 100)}f}" for value in row.values())]
            for label, row in medians.items()
        ],
    )
    peers = [trial.agent.name for trial in trials if trial.agent.is_peer]
    ours = [name for name in rounds if name not in peers]
    if peers and ours:
        ratios = []
        for label, row in medians.items():
            best = min(peers, key=row.get)
            cells = (f"{row[name] / row[best]:.2f} ×" for name in ours)
            ratios.append([label.rpartition(" (")[0], best, *cells])
        print_table(["Best of the others", *ours], ratios)


def main():
    options = read_options()
    if sys.platform != "linux" or not shutil.which("unshare"):
        sys.exit("This needs Linux and `unshare`, which keeps the agents off the network.")
    leave_the_network()
    adopt_orphans()
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        trials = [Trial(AGENTS[key], Path(folder, key)) for key in installed(options.agents)]
        if not trials:
            sys.exit("There is no agent to measure.")
        rounds = measure(trials, options)
        report(trials, rounds)
    if options.json:
        options.json.write_text(json.dumps(rounds, indent=1))


if __name__ == "__main__":
    main()
