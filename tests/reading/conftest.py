import pytest

from keyword_model import stored_tables, write_keyword_model
from unmask import Moderator


@pytest.fixture(scope="session")
def moderator(tmp_path_factory):
    """With every word of the tables, since reveal must know the rare ones to leave them alone."""
    return Moderator.load(write_keyword_model(tmp_path_factory.mktemp("all_words"), stored_tables(None)), device="cpu")
