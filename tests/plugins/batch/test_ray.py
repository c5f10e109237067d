"""A batch on two real Ray nodes.

By default Ray contacts outside addresses. So the test runs itself again inside network and PID
namespaces of its own, and only there does anything of Ray start.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import threading

import pytest

from oceancode.testing import call

INSIDE = "BATCH_TEST_HAS_NAMESPACES"
CAP = 8
UNSHARE = ["unshare", *["-r"] * bool(os.getuid()), "-n", "-p", "-f", "--mount-proc", "--kill-child"]
LOOPBACK = ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"', "sh"]


@pytest.mark.timeout(400)
def test_forty_tasks_outlast_a_lost_node_and_a_killed_driver(request, tmp_path):
    if os.environ.get(INSIDE):
        return on_two_nodes(*map(request.getfixturevalue, ["batch", "home", "monkeypatch"]))
    if not (importlib.util.find_spec("ray") and shutil.which("unshare")):
        pytest.skip("needs the `ray` extra and `unshare`")
    if subprocess.run([*UNSHARE, *LOOPBACK, "true"], capture_output=True).returncode:
        pytest.skip("needs `ip`, and the right to make namespaces")
    again = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "--tb=short", __file__]
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # Ray's sockets need a short path.
        done = subprocess.run(
            [*UNSHARE, *LOOPBACK, *again, f"--basetemp={tmp_path}/in"],
            env=os.environ | {INSIDE: "1", "RAY_TMPDIR": short},
            capture_output=True,
            text=True,
            timeout=380,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return None


def on_two_nodes(batch, home, monkeypatch):
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    for name, value in {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": os.urandom(16).hex(),
        "RAY_memory_monitor_refresh_ms": "0",
    }.items():
        monkeypatch.setenv(name, value)
    from ray.cluster_utils import Cluster

    def add_node(name, **more):
        """A node has the key, and a home of its own with no settings. The driver has no key."""
        (own := home.parent / name).mkdir()
        shutil.copy(home / "ray_bootstrap_config.yaml", own)
        with monkeypatch.context() as patch:
            for variable, value in {**keys, "HOME": str(own), "NODE": name}.items():
                patch.setenv(variable, value)
            return cluster.add_node(num_cpus=2, object_store_memory=100_000_000, **more)

    def play(id, seen):
        if not seen.results:
            return call("bash", command=f"echo {id} $NODE >> dirty.txt; echo on-$NODE")
        if "on-doomed" in seen.last and len(batch.billed) > 16 and not node_is_gone.is_set():
            doomed_is_busy.set()
            node_is_gone.wait(60)
        return "Done."

    def finished():
        file = batch.out / "results.jsonl"
        return file.read_text().count("\n") if file.exists() else 0

    doomed_is_busy, node_is_gone = threading.Event(), threading.Event()
    keys, batch.env, batch.play = batch.env, {}, play
    batch.project.write("dirty.txt", "not committed\n")
    batch.project.write(".git/info/exclude", "*.gen\n.env\n")
    batch.project.write("made/a b.gen", "generated\n")
    batch.project.write(".env", "TOKEN=stays-with-the-driver\n")
    verify = "grep -q committed dirty.txt && grep -q '^t' dirty.txt"
    verify += " && grep -q generated 'made/a b.gen' && ! test -e .env"
    batch.tasks(*({"id": f"t{n}", "verify": None if n % 8 else verify} for n in range(40)))
    cluster = Cluster()
    add_node("head", include_dashboard=False)
    doomed = add_node("doomed")
    flags = "--ray", cluster.address

    driver = batch.start(*flags, "--max-cost", str(CAP))
    batch.wait_for(lambda: doomed_is_busy.is_set() or driver.poll() is not None)
    assert driver.poll() is None, driver.stderr.read()
    cluster.remove_node(doomed, allow_graceful=False)
    node_is_gone.set()
    assert any("was lost" in line for line in driver.stderr)
    batch.wait_for(lambda: finished() >= 20)
    driver.kill()
    driver.wait()
    before = batch.results()
    assert len(before) < 40

    again = batch.start(*flags)
    _, said = again.communicate(timeout=200)

    results = batch.results()
    assert again.returncode == 0, said
    assert batch.reasons() == {f"t{n}": "done" for n in range(40)}
    assert before.items() <= results.items()
    assert sum(batch.billed) <= sum(each["cost"] for each in results.values()) <= CAP
    assert "Solved: 5 of 5" in batch.report()
    assert "of a cap of $8.00. Of that" in batch.report()
    added = [(batch.out / f"{id}.patch").read_text().splitlines()[-1].split() for id in results]
    assert [id for id, _ in added] == [f"+{id}" for id in results]
    assert ".gen" not in (batch.out / "t0.patch").read_text()
    assert {node for _, node in added} == {"head", "doomed"}

    batch.tasks({"id": "keyless", "model": "anthropic/claude-opus-5-6"})
    refused = batch.run(*flags, env={"ANTHROPIC_API_KEY": "only-the-driver-has-this"})
    assert refused.returncode == 2
    assert "on the Ray node" in refused.stderr and "ANTHROPIC_API_KEY" in refused.stderr
