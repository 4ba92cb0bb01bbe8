"""The only module that starts workers: an ordered map over independent tasks, on threads, processes or Dask."""

import contextvars
import functools
import multiprocessing
import os
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from admixscope.errors import AdmixscopeError, CancelledError, MissingExtraError, ParameterError

DEFAULT_SEED = 1

# The time that a worker process needs to start and import the readers.
_PROCESS_START_SECONDS = 1.5
_PROCESS_IDLE_SECONDS = 300
_POLL_SECONDS = 0.5
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A cluster that has never had a worker may be waiting in a job queue, so `worker_timeout` applies only to these.
_clients_with_workers: weakref.WeakSet[Any] = weakref.WeakSet()


def count_usable_cores() -> int:
    """Return the cores in this process's affinity mask, which on a cluster node are fewer than the node has."""
    return os.process_cpu_count() or 1


@functools.lru_cache(maxsize=1)
def _find_thread_pools(module_count: int) -> Any:
    """The search of the loaded libraries takes about 10 ms, so it is repeated only when `module_count` changes."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _Pool(NamedTuple):
    """`submit` takes a task and returns a future; `get_result` waits for that future."""

    worker_count: int
    submit: Callable[[Any], Any]
    get_result: Callable[[Any], Any] = Future.result


@dataclass(frozen=True, kw_only=True)
class Runner:
    """The executor of heavy work, with its progress callback. Results do not depend on it.

    Args:
        workers: The number of local workers. The default is the number of cores that the process may use.
        client: A `distributed.Client`, to run on its cluster instead.
        progress: Called with a step's label, the number of finished tasks, and their total if known.
        cancel: Set this event to stop the run with a `CancelledError`.
        worker_timeout: The seconds to wait for a new worker after the cluster has lost its last one.
        figure_processes: The number of processes that draw a report's figures; with 0 the caller draws them. They
            use the `forkserver` start method, so a script needs a main guard, and Windows needs 0.

    Raises:
        ParameterError: `workers` is less than 1.

    Examples:
        >>> list(admixscope.Runner(workers=2).map(abs, [-1, 2]))
        [1, 2]
    """

    workers: int | None = None
    client: Any = None
    progress: Callable[[str, int, int | None], None] | None = None
    cancel: threading.Event | None = None
    worker_timeout: float = 30.0
    figure_processes: int = 0

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise ParameterError(f"`workers` must be at least 1, got {self.workers}")

    @property
    def can_start_processes(self) -> bool:
        """Whether work may go to further processes on this computer."""
        # A daemonic process, such as a worker of `multiprocessing.Pool`, may not have children.
        is_daemon = multiprocessing.current_process().daemon
        return self.client is None and (self.workers or count_usable_cores()) > 1 and not is_daemon

    def map[Task, Output](
        self, function: Callable[[Task], Output], tasks: Iterable[Task], label: str = "", *, gil_seconds: float = 0.0
    ) -> Iterator[Output]:
        """Yield `function(task)` in order, with at most two tasks for each worker submitted ahead.

        Args:
            function: Must be picklable, and take any randomness from its task.
            tasks: The picklable arguments of `function`.
            label: The step's name for `progress`. A step without one is not reported.
            gil_seconds: An estimate of the time for which all tasks together hold the GIL. Local workers are
                processes if dividing this time among them saves more than their start costs, and otherwise threads.
        """
        total = len(tasks) if isinstance(tasks, Sized) else None
        self.report(label, 0, total)
        done = 0
        for done, output in enumerate(self._iterate_outputs(function, tasks, total, gil_seconds), start=1):
            self.report(label, done, total)
            yield output
        self.report(label, done, done)

    def report(self, label: str, done: int, total: int | None) -> None:
        """Pass the progress of a labelled step to `progress`, or raise `CancelledError` if `cancel` is set."""
        if self.cancel is not None and self.cancel.is_set():
            raise CancelledError("the run was cancelled")
        if label and self.progress is not None:
            self.progress(label, done, total)

    def _iterate_outputs[Task, Output](
        self, function: Callable[[Task], Output], tasks: Iterable[Task], task_count: int | None, gil_seconds: float
    ) -> Iterator[Output]:
        # The tasks already occupy the cores, so BLAS threads would oversubscribe them.
        with _find_thread_pools(len(sys.modules)).limit(limits=1):
            worker_count = self.workers or count_usable_cores()
            if self.client is None and worker_count == 1:
                yield from (function(task) for task in tasks)
                return
            with self._open_pool(function, min(worker_count, task_count or worker_count), gil_seconds) as pool:
                futures: deque[Any] = deque()
                for task in tasks:
                    futures.append(pool.submit(task))
                    if len(futures) > 2 * pool.worker_count:
                        yield pool.get_result(futures.popleft())
                while futures:
                    yield pool.get_result(futures.popleft())

    def _open_pool(
        self, function: Callable[[Any], Any], worker_count: int, gil_seconds: float
    ) -> AbstractContextManager[_Pool]:
        if self.client is not None:
            return self._open_cluster_pool(function)
        saved_seconds = gil_seconds * (1 - 1 / worker_count)
        if saved_seconds > _PROCESS_START_SECONDS and self.can_start_processes:
            return _open_process_pool(function, worker_count)
        return _open_thread_pool(function, worker_count)

    @contextmanager
    def _open_cluster_pool(self, function: Callable[[Any], Any]) -> Iterator[_Pool]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.comm import CommClosedError

        # As a task of its own, `function` is sent once, and is restored if the worker that holds it dies.
        remote_function = self.client.submit(_OpaqueValue(function).unwrap, pure=False)
        live_futures: weakref.WeakSet[Any] = weakref.WeakSet()

        def submit_task(task: Any) -> Any:
            future = self.client.submit(_OpaqueValue(task).apply, remote_function, pure=False)
            live_futures.add(future)
            return future

        try:
            yield _Pool(max(1, self._count_cluster_threads()), submit_task, self._wait_for_cluster_result)
        except KilledWorker as error:
            raise _build_worker_error("the Dask workers that ran one task were all killed") from error
        except (FutureCancelledError, CommClosedError) as error:
            raise _build_worker_error("the Dask cluster cancelled a task or closed the connection") from error
        finally:
            # The scheduler cancels a task that no future refers to.
            for future in list(live_futures):
                future.release()

    def _count_cluster_threads(self) -> int:
        thread_count = sum(self.client.nthreads().values())
        if thread_count:
            _clients_with_workers.add(self.client)
        return thread_count

    def _wait_for_cluster_result(self, future: Any) -> Any:
        from distributed import wait

        deadline, transfer_timeout = time.monotonic() + self.worker_timeout, _POLL_SECONDS
        while True:
            if future.status in ("error", "cancelled"):
                return future.result()
            try:
                if future.status == "finished":
                    # The transfer never ends if the last worker dies with the result. A slow one gets ever more time.
                    transfer_timeout *= 2
                    return future.result(timeout=transfer_timeout)
                wait([future], timeout=_POLL_SECONDS)
            except TimeoutError:
                self.report("", 0, None)
                if self._count_cluster_threads() or self.client not in _clients_with_workers:
                    deadline = time.monotonic() + self.worker_timeout
                elif time.monotonic() > deadline:
                    cause = f"the last Dask worker was killed, and none replaced it in {self.worker_timeout:g} seconds"
                    raise _build_worker_error(cause) from None


@contextmanager
def _open_thread_pool(function: Callable[[Any], Any], worker_count: int) -> Iterator[_Pool]:
    executor = ThreadPoolExecutor(worker_count)
    try:
        # Context variables, such as the record of input files, follow a task to its thread.
        yield _Pool(worker_count, lambda task: executor.submit(contextvars.copy_context().run, function, task))
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _translate_worker_errors() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise _build_worker_error("a worker process was killed") from error


@contextmanager
def open_processes(process_count: int) -> Iterator[Executor]:
    """Yield an executor of local processes, which are killed when the block ends."""
    # Unlike the standard library's, loky's workers do not import `__main__`, so a script needs no main guard.
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(process_count, timeout=_PROCESS_IDLE_SECONDS, env=_SINGLE_THREAD_ENVIRONMENT)
    try:
        with _translate_worker_errors():
            yield executor
    finally:
        executor.shutdown(kill_workers=True)


def start_fork_server(module: str) -> bool:
    """Start the parent of `open_forked_processes`, which imports `module`. Return False if that is impossible."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return False
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload([module, "__main__"])
    try:
        forkserver.ensure_running()
    except OSError:
        # Its socket is in the temporary directory, whose file system may not support one.
        return False
    return True


@contextmanager
def open_forked_processes(process_count: int) -> Iterator[Executor]:
    """Yield an executor of copies of the fork server, which are killed if the block fails or this process is killed."""
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("forkserver")
    with _translate_worker_errors(), ProcessPoolExecutor(process_count, context, _exit_with_parent) as executor:
        try:
            yield executor
        except BaseException:
            executor.kill_workers()
            raise


def _exit_with_parent() -> None:
    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()


@contextmanager
def _open_process_pool(function: Callable[[Any], Any], worker_count: int) -> Iterator[_Pool]:
    with open_processes(worker_count) as executor:
        yield _Pool(worker_count, lambda task: executor.submit(function, task))


def _build_worker_error(cause: str) -> AdmixscopeError:
    return AdmixscopeError(
        cause, remedy="Memory or the job's time limit may have run out. Allow more of them, or use fewer workers."
    )


class _OpaqueValue:
    """Prevents Dask from searching a value for nested tasks."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def unwrap(self) -> Any:
        return self._value

    def apply(self, function: Callable[[Any], Any]) -> Any:
        return function(self._value)


@contextmanager
def connect_cluster(address: str) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingExtraError.for_feature("`scheduler`", "cluster") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AdmixscopeError(
            f"no Dask scheduler answers at {address}", remedy="Give the address that `dask scheduler` printed."
        ) from error
    with client:
        yield client
