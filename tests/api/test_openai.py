import httpx
import openai
import pytest

from servers import ROOT


def moderations(server, key="unused"):
    options = {"max_retries": 0, "_strict_response_validation": True, "http_client": openai.DefaultHttpxClient(trust_env=False)}
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, **options).moderations


def raised(result):
    return {name for name, value in result.categories.to_dict().items() if value}


def test_a_string(server):
    (result,) = moderations(server).create(input="i am going to k1ll you", model="omni-moderation-latest").results
    assert result.flagged and "violence" in raised(result) and result.category_scores.violence > 0.8
    assert len(result.category_scores.to_dict()) == 13


def test_a_list_has_a_result_each_and_parts_have_one(server):
    posts = ["good morning", "you are an 1diot"]
    assert [raised(each) for each in moderations(server).create(input=posts).results] == [set(), {"harassment"}]
    parts = [{"type": "text", "text": post} for post in posts]
    assert [raised(each) for each in moderations(server).create(input=parts).results] == [{"harassment"}]


def test_swearing_alone_is_no_category(server):
    assert not moderations(server).create(input="well, shit").results[0].flagged


def test_what_is_not_assessed_is_marked_so(server):
    (result,) = moderations(server).create(input="good morning").results
    assessed = {name for name, types in result.category_applied_input_types.to_dict().items() if types}
    assert assessed == {"harassment", "hate", "illicit", "self-harm", "sexual", "violence"}
    assert (result.categories.sexual_minors, result.category_scores.sexual_minors) == (False, 0)


def test_an_image_is_refused(server):
    with pytest.raises(openai.BadRequestError, match="images are not assessed") as error:
        moderations(server).create(input=[{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}])
    assert error.value.param == "input[0]" and error.value.request_id


def test_a_users_model_has_only_the_categories_that_its_policy_maps(serve):
    stored = ROOT / "tests/fixtures/format_1"
    server = serve("--model", stored / "model", "--policy", stored / "policy.toml", "--api-key", "k1")
    with pytest.raises(openai.AuthenticationError) as error:
        moderations(server, "wrong").create(input="hi")
    assert error.value.code == "invalid_api_key"
    (result,) = moderations(server, "k1").create(input="you are a useless fool").results
    assert raised(result) == {"harassment"}
    assert [name for name, types in result.category_applied_input_types.to_dict().items() if types] == ["harassment"]
    for attribute, status in (("INSULT", httpx.codes.OK), ("THREAT", httpx.codes.BAD_REQUEST)):
        body = {"comment": {"text": "hi"}, "requestedAttributes": {attribute: {}}}
        assert server.post("/v1alpha1/comments:analyze?key=k1", json=body).status_code == status


def test_a_rule_flags_with_no_category_and_no_harmful_label_in_the_metrics(serve):
    server = serve("--policy", ROOT / "examples/policy.toml")
    results = moderations(server).create(input=["join the purple raid", "Сегодня мы весь день работали в саду."]).results
    assert [(each.flagged, raised(each)) for each in results] == [(True, set())] * 2
    assert server.metric("unmask_verdicts_total", label="allowed") == server.metric("unmask_verdicts_total") == 2
