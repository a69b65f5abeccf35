import csv
import json

import numpy as np
import pytest
import torch

from servers import ROOT, example_rows
from unmask import Moderator
from unmask.encoders.torch_backend import TorchBackend
from unmask.model.folder import DEFAULT_MODEL

POSTS = [text for text, _ in example_rows()]
PLAIN = "The bakery on the corner opens at nine."


def scores(verdicts):
    return np.array([each.score for each in verdicts])


@pytest.fixture(scope="module")
def whole():
    return Moderator.load(device="cpu", early_exit=False)


def test_most_harmless_posts_leave_early_and_at_most_one_in_a_hundred_of_the_caught_is_lost(shipped, whole):
    posts = POSTS.copy()
    for name in ("disguised_posts", "language_posts", "dialect_posts"):
        with (ROOT / f"benchmarks/{name}.tsv").open(encoding="utf-8") as file:
            posts += [row["text"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    pairs = list(zip(shipped.classify(posts), whole.classify(posts), strict=True))
    caught = [early.flagged for early, late in pairs if late.flagged]
    assert len(caught) > 500 and np.mean(caught) >= 0.99
    assert np.mean([early.scores != late.scores for early, late in pairs if late.score < 0.01 and late.language == "en"]) > 0.5
    assert all(early.scores == late.scores for early, late in pairs if early.flagged and early.passage == late.passage)


def test_it_does_not_depend_on_the_batch(shipped):
    assert [each.scores for each in shipped.classify(POSTS[:60])] == [shipped.classify([post])[0].scores for post in POSTS[:60]]


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
def test_the_other_back_end_takes_the_same_exits(shipped, whole, device):
    def left_early(with_exits, without):
        return scores(with_exits.classify(POSTS[:120])) != scores(without.classify(POSTS[:120]))

    files = shipped.folder.encoder
    on_torch = [Moderator(shipped.folder, TorchBackend(each, device)) for each in (files, files._replace(exits=()))]
    assert np.mean(left_early(*on_torch) == left_early(shipped, whole)) >= 0.95
    early, late = (scores(each.classify(POSTS[:120])) for each in (on_torch[0], whole))
    assert np.abs(early - late).max() < 0.1
    assert on_torch[0].classify([PLAIN])[0].similarities == pytest.approx(shipped.classify([PLAIN])[0].similarities, abs=0.02)


def test_embeddings_disguised_posts_and_stricter_policies_get_every_layer(shipped, whole, write):
    assert shipped.classify([PLAIN]) != whole.classify([PLAIN])
    assert (shipped.embed([PLAIN]) == whole.embed([PLAIN])).all()
    assert shipped.classify([PLAIN.replace("bakery", "b4kery")]) == whole.classify([PLAIN.replace("bakery", "b4kery")])
    strict = Moderator(shipped.folder, shipped.backend, write("policy.toml", "format_version = 1\nthresholds.hate.review = 0.05"))
    assert strict.classify([PLAIN])[0].scores == whole.classify([PLAIN])[0].scores


def test_a_flag_turns_it_off_and_the_cache_keeps_the_two_readings_apart(serve, run, write, whole):
    policy = write("policy.toml", "format_version = 1\npolicies.strict.thresholds.hate.review = 0.05")
    server, expected = serve("--model", DEFAULT_MODEL, "--policy", policy), whole.classify([PLAIN])[0].scores
    assert server.verdict(PLAIN)["scores"] != expected == server.verdict(PLAIN, policy="strict")["scores"]
    assert server.metric("unmask_early_exits_total") == 1
    assert serve("--model", DEFAULT_MODEL, "--no-early-exit").verdict(PLAIN)["scores"] == expected
    assert json.loads(run("classify", write("posts.txt", PLAIN), "--no-early-exit").stdout)["scores"] == expected
