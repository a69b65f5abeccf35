import pytest
import torch
from tiny_encoders import write_tiny_encoder

from servers import EXAMPLE_DATA


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Models this small only lose time to a second."""
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def tiny_flags(tiny_encoder):
    settings = ("loop.learning_rate=3e-3", "encoder.train_word_embeddings=true", "loop.precision=float32")
    return ["--encoder", tiny_encoder, *(part for setting in settings for part in ("--set", setting))]


@pytest.fixture(scope="session")
def train(run, tiny_flags, tmp_path_factory):
    """Returns the folder and what was printed."""

    def train_tiny(*flags, data=EXAMPLE_DATA):
        out = tmp_path_factory.mktemp("run") / "model"
        return out, run("train", data, "--out", out, *tiny_flags, *flags).stdout

    return train_tiny


@pytest.fixture(scope="session")
def tiny_model(train):
    return train("--epochs", 6)[0]
