import os
import signal
import time

import msgspec
import pytest
from distributed import Client, Future, LocalCluster
from helpers import simulate_calls

from admixscope import AdmixscopeError, Runner, infer_network, load_result, scan


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=True, **settings) as cluster, Client(cluster) as connected:
        yield connected


def test_a_network_on_a_scheduler_equals_the_local_one(client, network_directory, tmp_path, run_cli):
    inputs, populations = network_directory / "haplotypes.vcf.gz", network_directory / "populations.tsv"
    run_cli(
        "network",
        inputs,
        "-P",
        populations,
        "-r",
        "O",
        "-n",
        1,
        "--bootstrap",
        10,
        "-o",
        tmp_path,
        "--scheduler",
        client.scheduler.address,
    )
    local = infer_network(inputs, populations=populations, outgroup="O", admixtures=1, bootstrap=10)
    assert load_result(tmp_path).branches == local.branches


def test_a_scan_survives_a_killed_worker(client):
    worker_ids = list(client.run(os.getpid).values())[:1]

    def kill_worker(label, done, total):
        if label.startswith("Simulating") and done == 3 and worker_ids:
            os.kill(worker_ids.pop(), signal.SIGKILL)

    remote = scan(simulate_calls(), ancestry="A", runner=Runner(client=client, progress=kill_worker))
    assert not worker_ids
    assert msgspec.to_builtins(remote.peaks, enc_hook=float) == msgspec.to_builtins(
        scan(simulate_calls(), ancestry="A").peaks, enc_hook=float
    )


def test_the_loss_of_the_last_worker_is_an_admixscope_error():
    settings = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:

        def remove_worker(label, done, total):
            if done == 1:
                cluster.scale(0)

        runner = Runner(client=client, progress=remove_worker, worker_timeout=1)
        with pytest.raises(AdmixscopeError, match="last Dask worker"):
            list(runner.map(time.sleep, [0.05] * 500, "Waiting"))


def test_a_task_that_kills_every_worker_is_an_admixscope_error(client):
    with pytest.raises(AdmixscopeError, match="were all killed"):
        list(Runner(client=client).map(os._exit, [1]))


def test_a_result_that_is_lost_with_the_last_worker_is_an_admixscope_error(monkeypatch):
    settings = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        fetch_result = Future.result

        def remove_worker_and_fetch(future, timeout=None):
            cluster.sync(cluster.workers[0].close)
            return fetch_result(future, timeout)

        monkeypatch.setattr(Future, "result", remove_worker_and_fetch)
        with pytest.raises(AdmixscopeError, match="last Dask worker"):
            list(Runner(client=client, worker_timeout=1).map(abs, [-1]))
