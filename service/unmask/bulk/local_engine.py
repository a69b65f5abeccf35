"""Runs an archive job on this machine's cores: this process reads, and each of the others judges and writes."""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool

from unmask.bulk.job import WORKERS_A_GPU, Job
from unmask.bulk.shards import Chunk, ShardWriter, chunks_of, unfinished_files
from unmask.encoders.cpus import usable_cpus
from unmask.encoders.devices import uses_cuda
from unmask.errors import UnmaskError
from unmask.processes import end_with_parent


class _Worker:
    """The state of a worker process."""

    job: Job
    writer: ShardWriter | None = None

    @classmethod
    def start(cls, job: Job) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        end_with_parent()
        cls.job = job

    @classmethod
    def write(cls, chunk: Chunk) -> int:
        # Not in `start`, whose errors the pool would not pass on.
        cls.writer = cls.writer or ShardWriter(cls.job)
        return cls.writer.write(chunk)


def run(job: Job, workers: int | None) -> Iterator[int]:
    """Yields the rows of each shard as it is written."""
    workers = workers or (min(usable_cpus(), WORKERS_A_GPU) if uses_cuda(job.judging.device) else usable_cpus())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _Worker.start, (job,))
    running: set[Future[int]] = set()
    try:
        for chunk in (chunk for number in unfinished_files(job) for chunk in chunks_of(job, number) if chunk):
            # One waits beside those under way, so that no worker idles and memory stays level.
            if len(running) > workers:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (each.result() for each in done)
            running.add(pool.submit(_Worker.write, chunk))
        yield from (each.result() for each in as_completed(running))
    except BrokenProcessPool as error:
        raise UnmaskError("a worker was killed, perhaps for memory: go on with --resume, and fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)
