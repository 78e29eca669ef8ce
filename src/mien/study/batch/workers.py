"""Jobs in processes on this machine, so that a crash costs one recording and not the study."""

from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from queue import SimpleQueue

from mien.processes import Worker, WorkerCrashError, calling_threads
from mien.study.batch.jobs import Job, Outcome, run_job


class LocalWorkers:
    def __init__(self, count: int) -> None:
        self._workers = [Worker() for _ in range(count)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._pool = calling_threads(count)

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Outcomes, as they come."""
        for future in as_completed([self._pool.submit(self._run, job) for job in jobs]):
            yield future.result()

    def _run(self, job: Job) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.call(run_job, job)
        except WorkerCrashError as error:
            return Outcome(job.name, error=str(error))
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._pool.shutdown()
