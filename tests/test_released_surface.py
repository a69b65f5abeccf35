import json

import pytest

from servers import ROOT
from surface import facts


@pytest.mark.parametrize("recorded", sorted((ROOT / "tests/fixtures/releases").glob("*.json")), ids=lambda path: path.stem)
def test_nothing_that_a_release_offered_has_gone_or_changed_type(recorded, server):
    released, offered = set(json.loads(recorded.read_text())), facts(server)
    assert sorted(released - offered) == []
    # A new required field would refuse every old client's request.
    assert [fact for fact in offered - released if "/classify.post.requestBody" in fact and ".required" in fact] == []
