import json

import pytest

from servers import ROOT
from surface import facts

# No caller types an argument's name, and this one still takes a single path.
WIDENED = {"flag classify file path": "flag classify inputs text many"}


@pytest.mark.parametrize("recorded", sorted((ROOT / "tests/fixtures/releases").glob("*.json")), ids=lambda path: path.stem)
def test_nothing_that_a_release_offered_has_gone_or_changed_type(recorded, server):
    released, offered = {WIDENED.get(fact, fact) for fact in json.loads(recorded.read_text())}, facts(server)
    assert sorted(released - offered) == []
    # A new required field would refuse every old client's request.
    assert [fact for fact in offered - released if "/classify.post.requestBody" in fact and ".required" in fact] == []
