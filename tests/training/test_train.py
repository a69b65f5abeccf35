import json
import os
import re
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file
from tiny_encoders import write_tiny_encoder

from servers import EXAMPLE_DATA, ROOT, UNMASK, example_rows, free_port, wait_for
from unmask import Moderator, UnmaskError
from unmask.encoders.torch_backend import TorchBackend
from unmask.model.folder import Fingerprints, ModelFolder
from unmask_training.data import rehearsal
from unmask_training.recipes import recipe
from unmask_training.recipes.recipe import Recipe

# Guessing gets a third right.
LEARNT_ACCURACY = 0.7


def accuracy(folder):
    texts, labels = zip(*example_rows(), strict=True)
    return np.mean([each.label for each in Moderator.load(folder, device="cpu").classify(texts)] == np.array(labels))


def weights(folder):
    return ModelFolder.open(folder).manifest.sha256["model.safetensors"]


def test_a_trained_model_is_served(tiny_model, serve):
    server = serve("--model", tiny_model)
    posts = ["you are a useless fool", "click the link to win a free prize", "the bus was late this morning"]
    assert [each["label"] for each in server.classify(posts).json()["results"]] == ["insult", "spam", "allowed"]


def test_the_folder_opens_in_transformers_and_holds_no_pickle_or_post(tiny_model):
    assert transformers.AutoModel.from_pretrained(tiny_model).config.hidden_size == 32
    assert {file.suffix for file in tiny_model.iterdir()} == {".json", ".safetensors", ".tsv", ".gz", ".md"}
    stored = b"".join(file.read_bytes() for file in tiny_model.iterdir())
    assert not any(text.encode() in stored for text, _ in example_rows() if len(text) > 20)


def test_an_existing_model_is_never_overwritten(run, tiny_model):
    with pytest.raises(UnmaskError, match="already exists"):
        run("train", EXAMPLE_DATA, "--out", tiny_model)


@pytest.mark.parametrize(("family", "pooling"), [("bert", "pooler_output"), ("roberta", "first_token"), ("roberta", "mean")])
def test_an_encoder_can_be_used_as_it_is_on_both_back_ends(train, tmp_path, family, pooling):
    encoder = write_tiny_encoder(tmp_path, family)
    folder, _ = train("--encoder", encoder, "--epochs", 0, "--pooling", pooling)
    moderator = Moderator.load(folder, device="cpu")
    ids = torch.tensor([moderator.reader.read("you are a fool").windows[0].ids])
    output = transformers.AutoModel.from_pretrained(encoder).eval()(ids)
    hidden = output.last_hidden_state
    pooled = {"mean": hidden.mean(dim=1), "first_token": hidden[:, 0], "pooler_output": output.pooler_output}[pooling]
    expected = torch.nn.functional.normalize(pooled).detach().numpy()
    for each in (moderator, Moderator(moderator.folder, TorchBackend(moderator.folder.encoder, "cpu"))):
        assert each.embed(["you are a fool", "a longer post, to pad the first one"])[:1] == pytest.approx(expected, abs=0.01)


def test_an_encoder_with_old_weight_names_can_be_served(train, tmp_path):
    encoder = write_tiny_encoder(tmp_path)
    stored = load_file(encoder / "model.safetensors")
    old = {name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): each for name, each in stored.items()}
    assert old.keys() != stored.keys()
    save_file(old, encoder / "model.safetensors")
    assert load_file(train("--encoder", encoder, "--epochs", 0)[0] / "model.safetensors").keys() == stored.keys()


@pytest.mark.parametrize(
    "setting",
    ["objective.keys=own_text", "objective.memory_bank_keys=24", 'objective.cutoff=["token","feature","span"]', "data.balance=1"],
)
def test_each_method_learns(train, setting):
    assert accuracy(train("--epochs", 6, "--set", setting)[0]) > LEARNT_ACCURACY


def test_rows_that_the_starting_model_was_trained_on_never_validate(train, tiny_model):
    second, _ = train("--encoder", tiny_model, "--epochs", 0, "--seed", 5)
    validated = int(re.search(r"On (\d+) validation rows", (second / "README.md").read_text())[1])
    assert validated == len(example_rows()) - len(Fingerprints.read(second).trained | Fingerprints.read(tiny_model).trained)


def test_a_recipe_gives_one_label_its_own_review_threshold(train):
    folder, _ = train("--epochs", 0, "--set", "verdicts.review.spam=0.123")
    thresholds = ModelFolder.open(folder).manifest.thresholds
    assert thresholds["spam"].review == 0.123 != thresholds["insult"].review
    with pytest.raises(UnmaskError, match=r"verdicts\.review\.allowed"):
        train("--epochs", 0, "--set", "verdicts.review.allowed=0.5")


def test_a_review_threshold_of_zero_is_reported_as_flagging_everything(train):
    _, printed = train("--epochs", 0, "--set", "verdicts.review={spam = 0, insult = 0}")
    assert re.search(r"Review or block \| [\d.]+ \| 1.000 \| 1.0000 ", printed)


def test_an_early_layer_that_the_encoder_lacks_is_refused(train):
    with pytest.raises(UnmaskError, match=r"objective\.early_layers must be numbers from 1 to 2"):
        train("--set", "objective.early_layers=[3]")


def test_a_later_stage_draws_its_own_mix(run, tiny_flags, write, tmp_path):
    rare = write("rare.csv", "text,label\n" + "".join(f"the garden {number},spam\n" for number in range(20)))
    finishing = "stages=[{rows_per_epoch = 640, learning_rate = 3e-3, weights = {rare = 5}}]"
    labels = []
    for name, flags in (("plain", ()), ("finished", ("--set", finishing))):
        run("train", EXAMPLE_DATA, rare, "--out", tmp_path / name, *tiny_flags, "--set", "data.sources.rare.weight=0", *flags)
        labels.append(Moderator.load(tmp_path / name, device="cpu").classify(["the garden 3"])[0].label)
    assert labels == ["allowed", "spam"]


def test_a_stage_ends_on_a_mean_of_its_encoder_and_the_one_before(run, tiny_flags, tmp_path):
    def weights(name, stages):
        run("train", EXAMPLE_DATA, "--out", tmp_path / name, *tiny_flags, "--epochs", 1, "--set", f"stages=[{stages}]")
        return load_file(tmp_path / name / "model.safetensors")["encoder.layer.0.output.dense.weight"].astype(float)

    stage = "{{rows_per_epoch = 320, learning_rate = 3e-3, keep_share = {}}}"
    before, after, mean = weights("before", ""), weights("after", stage.format(0)), weights("mean", stage.format(0.25))
    assert np.abs(after - before).max() > 0.005 and mean == pytest.approx(0.25 * before + 0.75 * after, abs=2e-4)


def test_early_stopping_ends_a_run_that_no_longer_gains(run, tiny_flags, tmp_path):
    done = run("train", EXAMPLE_DATA, "--out", tmp_path / "model", *tiny_flags, "--epochs", 60, "--set", "loop.patience_epochs=1")
    assert "/660" in done.stderr and "660/660" not in done.stderr


def test_a_killed_run_resumes_to_the_same_model(train, run, tiny_flags, tmp_path):
    flags = ["--epochs", 4, "--set", "objective.memory_bank_keys=8", "--set", "data.easy_row_weight=0.5"]
    command = ["train", EXAMPLE_DATA, "--out", tmp_path / "model", *tiny_flags, *flags]
    each_step = ["--set", "loop.checkpoint_seconds=0"]
    with subprocess.Popen(list(map(str, [*UNMASK, *command, *each_step]))) as process:
        (checkpoint,) = wait_for(lambda: list(tmp_path.glob("*.checkpoint/*.pt")))
        wait_for(lambda: torch.load(checkpoint)["state"]["step"] > 11 or time.sleep(0.2))
        process.kill()
    assert torch.load(checkpoint)["state"]["step"] < 44
    with pytest.raises(UnmaskError, match="--resume"):
        run(*command)
    with pytest.raises(UnmaskError, match="other data, settings"):
        run(*command, "--resume", "--seed", 1)
    run(*command, "--resume")
    assert weights(tmp_path / "model") == weights(train(*flags)[0]) != weights(train(*flags, "--seed", 1)[0])


def test_two_processes_train_one_model(tiny_flags, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1"]
    command = [*launch, "--master-port", free_port(), "-m", "unmask", "train", EXAMPLE_DATA, "--out", tmp_path / "model"]
    command += [*tiny_flags, "--epochs", 10, "--set", "loop.patience_epochs=0"]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    # Each takes half of an epoch's 11 batches.
    assert "60/60" in done.stderr and done.stdout.count("Wrote") == 1
    assert accuracy(tmp_path / "model") > LEARNT_ACCURACY


def test_a_simcse_model_only_embeds_and_can_start_a_labelled_run(train, write, serve):
    posts = write("posts.jsonl", "\n".join(json.dumps({"text": text}) for text, _ in example_rows()))
    adapted, _ = train("--recipe", "simcse", data=posts)
    server = serve("--model", adapted)
    assert len(server.post("/similarity", json={"texts": ["a", "b"]}).json()["similarities"]) == 2
    assert server.classify("a").json()["code"] == "model_has_no_labels"
    assert accuracy(train("--encoder", adapted, "--epochs", 6)[0]) > LEARNT_ACCURACY


def test_triplets_pull_the_positive_nearer_than_the_negative(train, write):
    triplets = [("you fool", "good morning", "you fool again"), ("free prize", "the bus", "free prize now")]
    table = write("triplets.csv", "\n".join(map(",".join, [("anchor", "positive", "negative"), *triplets])))
    folder, _ = train("--recipe", "simcse-triplets", "--epochs", 40, data=table)
    anchor, positive, negative = Moderator.load(folder, device="cpu").embed(triplets[0])
    assert anchor @ positive > anchor @ negative


def test_a_model_continues_on_moderators_decisions_and_keeps_its_labels(run, write, tmp_path):
    base = ROOT / "tests/fixtures/format_1/model"
    rows = [*((text, "approve" if label == "allowed" else "remove") for text, label in example_rows()[:100])]
    rows += [(f"the garden {word} {number}", "remove") for number in range(20) for word in ("is here", "today")]
    data = write("decisions.jsonl", "\n".join(json.dumps({"text": text, "decision": label}) for text, label in rows))
    command = ("train", data, "--out", tmp_path / "model", "--from", base, "--epochs", 12, "--set", "loop.learning_rate=3e-3")
    command += ("--set", "loop.precision=float32", "--set", f"data.rehearsal=[{json.dumps(str(EXAMPLE_DATA))}]")
    run(*command)
    before, after = (
        Moderator.load(folder, device="cpu").classify(["the garden today"])[0] for folder in (base, tmp_path / "model")
    )
    assert after.scores.keys() == before.scores.keys() and after.flagged and not before.flagged
    assert accuracy(tmp_path / "model") > accuracy(base) - 0.1


def test_the_default_recipe_and_its_rows_come_from_a_clone_or_are_asked_for(run, write, tmp_path, monkeypatch):
    assert all(path.is_dir() for path in Recipe.load("default").data.extra_rows)
    for module in (recipe, rehearsal):
        monkeypatch.setattr(module, "DEFAULT_RECIPE", tmp_path / "default.toml")
    with pytest.raises(UnmaskError, match=r"pass --recipe CLONE/data/default\.toml$"):
        run("train", EXAMPLE_DATA, "--out", tmp_path / "model", "--recipe", "default")
    posts = write("posts.csv", "text,label\n" + "".join(f"post {number},allowed\n" for number in range(30)))
    done = run("train", posts, "--out", tmp_path / "model", "--from", ROOT / "tests/fixtures/format_1/model", "--epochs", 1)
    assert "rehearsing on made-up posts" in done.stdout and "Wrote" in done.stdout


def test_a_recipe_can_fit_early_exits(train):
    settings = ("objective.early_layers=[1]", "verdicts.early_exit_loss=0.02", "data.validation_share=0.5")
    folder, output = train("--epochs", 6, *(part for setting in settings for part in ("--set", setting)))
    posts = [text for text, _ in example_rows()]
    hasty, whole = (Moderator.load(folder, early_exit=each).classify(posts) for each in (True, False))
    assert "early exits lose at most" in output and hasty != whole
    assert np.mean([early.flagged for early, late in zip(hasty, whole, strict=True) if late.flagged]) > 0.95
