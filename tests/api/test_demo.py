import time

import pytest

from admixscope import CancelledError, Runner, demo, load_result


def test_the_demo_prints_the_truth_beside_every_call(tmp_path, run_cli):
    printed = run_cli("demo", "-o", tmp_path).stdout
    called = load_result(tmp_path / "scan").sites
    assert called[0].chrom == "2"
    assert "truth  chromosome 2" in printed
    assert printed.count("found  chromosome") == len(called)
    assert "proportion of true clades missed: 0.00" in printed


def test_a_cancelled_demo_leaves_no_unfinished_output(tmp_path):
    def cancel_when_the_other_process_writes(*_):
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob("data/network/.unfinished-*")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        raise CancelledError("cancelled by the test")

    with pytest.raises(CancelledError):
        demo(tmp_path, runner=Runner(workers=2, progress=cancel_when_the_other_process_writes))
    assert not list(tmp_path.rglob(".unfinished-*"))
