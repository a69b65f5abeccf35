import os
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch

from prose import harmless_sentences
from servers import ROOT, unmask
from unmask import Moderator, UnmaskError
from unmask.encoders.cpus import usable_cpus
from unmask.encoders.torch_backend import TorchBackend

SCORE_TOLERANCE = 0.01
POSTS = ["", "you l0ser", "i will k!ll you", "that was a silly thing to say", *harmless_sentences(12), "very " * 100]

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def scores(moderator, posts):
    return np.array([list(verdict.scores.values()) for verdict in moderator.classify(posts)])


@pytest.fixture(scope="module")
def moderator():
    """With attention that works, so that a padding fault would show."""
    return Moderator.load(ROOT / "tests/fixtures/format_1/model", device="cpu")


@pytest.fixture(scope="module", params=DEVICES)
def on_torch(request, moderator):
    return Moderator(moderator.folder, TorchBackend(moderator.folder.encoder, request.param))


def test_the_back_ends_agree(moderator, on_torch):
    assert np.abs(scores(on_torch, POSTS) - scores(moderator, POSTS)).max() < SCORE_TOLERANCE


def test_padding_and_earlier_batches_do_not_move_a_score(on_torch):
    alone = np.concatenate([scores(on_torch, [post]) for post in POSTS])
    assert np.abs(scores(on_torch, POSTS) - alone).max() < 0.01
    assert np.abs(scores(on_torch, POSTS[::-1])[::-1] - alone).max() < 0.01


def test_running_out_of_memory_makes_batches_smaller(moderator, caplog):
    tried = []

    def scarce_memory(module, inputs):
        if isinstance(module, torch.nn.Embedding) and module.num_embeddings > 1000:
            tried.append(len(inputs[0]))
            if len(inputs[0]) > 4:
                raise torch.OutOfMemoryError

    on_torch = Moderator(moderator.folder, TorchBackend(moderator.folder.encoder, "cpu"))
    posts = [f"post {number}" for number in range(13)]
    expected = scores(on_torch, posts)
    with torch.nn.modules.module.register_module_forward_pre_hook(scarce_memory):
        assert scores(on_torch, posts) == pytest.approx(expected, abs=1e-3)
        tried.clear()
        scores(on_torch, posts)
    assert max(tried) == 4
    assert "out of memory" in caplog.text


@needs_gpu
def test_auto_takes_the_gpu():
    assert "float16" in Moderator.load().backend.description


def test_cuda_without_a_gpu_fails_with_the_reason(tmp_path):
    done = unmask("serve", "--port", 0, "--device", "cuda", env={"PATH": str(tmp_path)})
    assert done.returncode == 1 and "no NVIDIA GPU was found" in done.stderr


def test_without_torch_or_a_network_it_classifies_and_names_the_gpu_extra(write, tmp_path):
    write("nvidia-smi", "#!/bin/sh\necho 'GPU 0: a stand-in'\n").chmod(0o755)
    script = """
import sys
sys.modules.update(torch=None, transformers=None, unmask_training=None)
sys.addaudithook(lambda event, _: sys.exit(event) if event in ("socket.connect", "socket.getaddrinfo") else None)
import unmask.api.workers, unmask.cli
print(unmask.Moderator.load().classify(["hello"])[0].score >= 0)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": str(tmp_path)}
    )
    assert done.stdout == "True\n", done.stderr
    assert "pip install '.[gpu]'" in done.stderr


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_threads_follow_the_containers_limit_on_a_64_core_host(tmp_path, write, monkeypatch, files, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        write(name, content)
    assert usable_cpus(tmp_path) == threads


def test_a_replaced_back_end_is_freed_with_no_collection(moderator):
    backend = TorchBackend(moderator.folder.encoder, "cpu")
    backend.encode([[0, 2]])
    alive = weakref.ref(backend)
    del backend
    assert alive() is None


@pytest.mark.parametrize("capability", [(6, 1), (7, 0)])
def test_auto_falls_back_from_a_gpu_that_torch_has_no_kernels_for(moderator, write, tmp_path, monkeypatch, caplog, capability):
    write("nvidia-smi", "#!/bin/sh\necho 'GPU 0: a stand-in'\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90", "sm_120", "compute_120"])
    assert "ONNX" in Moderator.load(moderator.folder.path).backend.description and "Turing" in caplog.text
    with pytest.raises(UnmaskError, match="no kernels for compute capability"):
        Moderator.load(moderator.folder.path, device="cuda")
