"""Runs an archive job on Ray Data: a task reads each file, and a pool of actors judges and writes. Ray retries both."""

import atexit
import logging
import os
import pickle
import shutil
import site
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from unmask.bulk.job import WORKERS_A_GPU, Job
from unmask.bulk.shards import ShardWriter, chunks_of, unfinished_files
from unmask.errors import UnmaskError

# Ray reads these as it is imported.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
if not os.environ.get("RAY_ADDRESS"):
    # Otherwise it listens on every interface, and finds its own address by way of a public DNS server's.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray

Batch = dict[str, Any]

# Reading is slight beside judging, and must not wait for a core that an actor holds for good.
_CPUS_A_READER = 0.01
_ACTORS_A_READER = 8


def _read(batch: Batch, job: Job) -> Iterator[Batch]:
    for number in batch["item"]:
        for chunk in chunks_of(job, int(number)):
            yield {"chunk": [pickle.dumps(chunk)]}


class _Actor:
    def __init__(self, job: Job) -> None:
        self._writer = ShardWriter(job)

    def __call__(self, batch: Batch) -> Batch:
        return {"rows": [self._writer.write(chunk) if chunk else 0 for chunk in map(pickle.loads, batch["chunk"])]}


def run(job: Job, workers: int | None) -> Iterator[int]:
    """On the cluster of RAY_ADDRESS, or else on one of its own. Yields the rows of each shard as it is written."""
    if not (file_numbers := unfinished_files(job)):
        return
    try:
        if os.environ.get("RAY_ADDRESS"):
            ray.init(logging_level=logging.WARNING, log_to_driver=False)
        else:
            _start_own_cluster()
    except ConnectionError as error:
        raise UnmaskError(f"cannot reach the Ray cluster: {error}") from error
    try:
        for batch in _dataset(job, file_numbers, workers).iter_batches(batch_size=None, prefetch_batches=0):
            yield int(sum(batch["rows"]))
    except ray.exceptions.RayError as error:
        raise UnmaskError(f"Ray gave up: {str(error).strip().splitlines()[-1]}. Go on with --resume") from error
    finally:
        ray.shutdown()


def _start_own_cluster() -> None:
    """Even with usage reports off, Ray asks the clouds' metadata addresses where it runs, unless its home has this file."""
    home = Path(tempfile.mkdtemp(prefix="unmask-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {"PYTHONUSERBASE": site.getuserbase(), "HOME": str(home)}
    ray.init(address="local", include_dashboard=False, logging_level=logging.WARNING, log_to_driver=False)


def _dataset(job: Job, file_numbers: list[int], workers: int | None) -> Any:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    # Each chunk becomes a block of its own, which any actor can take.
    context.target_max_block_size = context.target_min_block_size = 1
    resources = ray.cluster_resources()
    on_gpus = job.judging.device == "cuda" or (job.judging.device == "auto" and resources.get("GPU", 0) > 0)
    if on_gpus and not (workers or resources.get("GPU")):
        raise UnmaskError("the Ray cluster has no GPU: use --device cpu, or give --workers if it will gain some")
    cpus = max(1, int(resources.get("CPU", 1)))
    actors = workers or (min(cpus, int(resources["GPU"]) * WORKERS_A_GPU) if on_gpus else cpus)
    files = ray.data.from_items(file_numbers, override_num_blocks=len(file_numbers))
    readers = ray.data.TaskPoolStrategy(size=1 + actors // _ACTORS_A_READER)
    chunks = files.map_batches(_read, fn_args=(job,), batch_size=None, num_cpus=_CPUS_A_READER, compute=readers)
    return chunks.map_batches(
        _Actor,
        # An actor that holds part of a GPU must use it, or say why it cannot.
        fn_constructor_args=(replace(job, judging=replace(job.judging, device="cuda" if on_gpus else "cpu")),),
        batch_size=None,
        # It may shrink, so that the job goes on with the nodes that are left.
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=actors, initial_size=actors, max_tasks_in_flight_per_actor=2),
        num_cpus=1 - 2 * _CPUS_A_READER,
        num_gpus=1 / WORKERS_A_GPU if on_gpus else 0,
    )
