import json
import shutil

import pytest

from servers import ROOT, unmask
from unmask import Moderator, UnmaskError
from unmask.model.folder import DEFAULT_MODEL, staged

STORED = ROOT / "tests/fixtures/format_1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "model", tmp_path / "model")


@pytest.mark.parametrize("stored", sorted(STORED.parent.glob("format_*")), ids=lambda path: path.name)
def test_a_stored_model_and_policy_keep_their_verdicts(stored):
    moderator = Moderator.load(stored / "model", stored / "policy.toml", lexicon=STORED / "lexicon.tsv", device="cpu")
    recorded = json.loads((stored / "verdicts.json").read_text("utf-8"))
    assert moderator.model_id == recorded["model"]
    for case in recorded["cases"]:
        verdict, expected = moderator.classify([case["text"]], case["policy"])[0].to_dict(), case["verdict"]
        if expected["reason"] != "model":
            # When these were recorded, a rule's flag took a harmful label that the model had not given.
            expected["label"] = max(expected["scores"], key=expected["scores"].get)
        for field, value in expected.items():
            exact = field not in ("score", "scores", "similarities", "categories")
            assert verdict[field] == (value if exact else pytest.approx(value, abs=0.02)), (case["text"], field)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "prototypes.safetensors", "lexicon.tsv"])
def test_a_missing_or_altered_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes() + b" ")
    with pytest.raises(UnmaskError, match=f"{name} does not have the SHA-256"):
        Moderator.load(folder)
    (folder / name).unlink()
    with pytest.raises(UnmaskError, match=f"{name} is missing"):
        Moderator.load(folder)


def test_prototypes_of_another_encoder_stop_the_server(folder):
    shutil.copy(DEFAULT_MODEL / "prototypes.safetensors", folder)
    done = unmask("serve", "--port", 0, "--model", folder)
    assert done.returncode == 1
    assert "built with another encoder" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('{"format_version": 3, "novelty": 1}', "format 3 is newer"),
        ("[]", "not a JSON object"),
        ('{"format_version": 1}', "name"),
    ],
)
def test_a_faulty_manifest_is_refused(folder, manifest, cause):
    (folder / "manifest.json").write_text(manifest)
    with pytest.raises(UnmaskError, match=cause):
        Moderator.load(folder)


def test_a_mistyped_path_is_not_taken_for_a_download():
    with pytest.raises(UnmaskError, match="no such folder"):
        Moderator.load("someone/some-model")


def test_an_export_that_was_killed_does_not_stop_the_next(tmp_path):
    killed = staged(tmp_path / "model")
    (killed.__enter__() / "half").touch()
    with staged(tmp_path / "model") as path:
        (path / "whole").touch()
    assert [str(each.relative_to(tmp_path)) for each in sorted(tmp_path.rglob("*"))] == ["model", "model/whole"]
    assert (tmp_path / "model").stat().st_mode & 0o055 == 0o055
