import os
import subprocess
import sys

import pytest

from admixscope import AdmixscopeError, Runner
from admixscope.formats.common.sources import resolve_single_file


@pytest.mark.parametrize(("gil_seconds", "task_count"), [(0.5, 3), (100, 1)])
def test_work_that_does_not_repay_a_process_stays_in_this_one(gil_seconds, task_count):
    process_ids = Runner(workers=2).map(lambda _: os.getpid(), range(task_count), gil_seconds=gil_seconds)
    assert set(process_ids) == {os.getpid()}


def test_processes_keep_task_order_in_a_script_without_a_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, admixscope\n"
        "print('start')\n"
        "outputs = list(admixscope.Runner(workers=2).map(lambda n: (n * n, os.getpid()), range(9), gil_seconds=100))\n"
        "print([square for square, _ in outputs], os.getpid() in {pid for _, pid in outputs})\n"
    )
    completed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (completed.stdout, completed.stderr) == ("start\n[0, 1, 4, 9, 16, 25, 36, 49, 64] False\n", "")


def test_an_error_in_a_worker_process_keeps_its_path_and_remedy(tmp_path):
    with pytest.raises(AdmixscopeError, match=r"absent: .*Check the path"):
        list(Runner(workers=2).map(resolve_single_file, [tmp_path / "absent"] * 20, gil_seconds=100))


def test_a_killed_worker_process_is_an_admixscope_error():
    with pytest.raises(AdmixscopeError, match="worker process was killed"):
        list(Runner(workers=2).map(os._exit, [1, 1], gil_seconds=100))


def test_forked_processes_end_when_their_parent_is_killed():
    script = (
        "import os, signal\n"
        "from admixscope.parallel import open_forked_processes\n"
        "with open_forked_processes(1) as executor:\n"
        "    print(executor.submit(abs, -1).result(), flush=True)\n"
        "    os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    # A surviving process would keep the pipes open until the timeout.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).stdout == b"1\n"
