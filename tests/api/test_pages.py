import json
import subprocess

import pytest
from playwright.sync_api import expect

from prose import harmless_sentences
from servers import ROOT, program


def submit(page, post):
    page.get_by_label("Post", exact=True).fill(post)
    page.keyboard.press("Control+Enter")


def test_an_example_shows_its_verdict_on_a_phone(page, server):
    page.goto(server.url)
    page.get_by_role("button", name="nice map, you l0ser").press("Enter")
    expect(page.locator("h2")).to_have_text("Block harassment")
    expect(page.locator("mark.disguise")).to_have_text("l0serreads as “loser”")
    expect(page.locator("progress")).to_have_count(7)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    lines = "th => { const range = new Range(); range.selectNodeContents(th); return range.getClientRects().length }"
    assert {each.evaluate(lines) for each in page.locator("th").all()} == {1}


def test_markup_stays_text_and_the_curl_line_works(page, server):
    post = "🎉 <img src=x onerror=alert(1)><b>it's</b> $(echo) m0ron"
    page.goto(server.url)
    submit(page, post)
    for typed in post.split("="):
        expect(page.locator("#marked")).to_contain_text(typed)
    expect(page.locator("mark bdi").last).to_have_text("m0ron")
    expect(page.locator("#result img, #result b")).to_have_count(0)
    program("curl")
    output = subprocess.run(page.locator("#curl").text_content() + " --noproxy '*'", shell=True, capture_output=True).stdout
    assert json.loads(output)["results"][0]["disguises"] == server.verdict(post)["disguises"]


def test_the_deciding_part_of_a_long_post_is_marked_and_in_view(page, server):
    page.goto(server.url)
    submit(page, " ".join([*harmless_sentences(100), "You are a moron.", *harmless_sentences(50, 1)]))
    expect(page.locator("#marked .passage", has_text="moron")).to_be_in_viewport()


def test_a_moderator_gives_a_key_picks_a_policy_and_is_told_of_each_failure(page, serve):
    server = serve("--api-key", "sesame", "--policy", ROOT / "examples/policy.toml")
    page.goto(server.url)
    alert, key = page.get_by_role("alert"), page.get_by_label("Access key")
    submit(page, "   ")
    expect(alert).to_have_text("Type a post first.")
    submit(page, "join the purple raid")
    expect(alert).to_contain_text("needs an access key")
    expect(alert).to_be_in_viewport()
    key.fill("“sesame”")
    key.press("Enter")
    expect(alert).to_contain_text("curly quote")
    key.fill("sesame")
    key.press("Enter")
    expect(page.locator("h2")).to_have_text("Block")
    expect(page.locator("#why")).to_contain_text("a term that this community blocks")
    expect(page.locator("#curl")).not_to_contain_text("sesame")
    page.get_by_label("Rules of").select_option("gaming")
    submit(page, "well, shit")
    expect(page.locator("h2")).to_have_text("Allow")
    assert server.metric("unmask_requests_total", route="/classify") == 3

    server.process.kill()
    server.process.wait()
    submit(page, "hello")
    expect(alert).to_contain_text("cannot be reached")
    expect(page.locator("#result")).to_be_hidden()


def test_a_request_with_no_answer_shows_as_busy_and_then_times_out(page, server):
    page.clock.install()
    page.goto(server.url)
    page.route("**/classify", lambda route: None)
    submit(page, "hello")
    expect(page.get_by_role("button", name="Checking…")).to_be_visible()
    page.clock.fast_forward(36_000)
    expect(page.get_by_role("alert")).to_contain_text("no answer in 35 seconds")


@pytest.mark.parametrize(("path", "answer"), [("/v1/moderations", "category_scores"), ("comments:analyze", "summaryScore")])
def test_the_api_page_works_offline_and_has_a_body_to_send(page, server, path, answer):
    page.goto(f"{server.url}/docs")
    operation = page.locator(".opblock", has_text=path)
    operation.locator(".opblock-summary-method").click()
    expect(operation.locator("textarea")).to_contain_text("l0ser")
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text(answer)


def test_evidence_disguises_and_personal_data_are_marked_in_a_post_with_markup(page, server):
    page.goto(server.url)
    page.get_by_label("Written in").select_option("HTML")
    submit(page, "<b>id</b>iot, h3llo from ana@example.org")
    expect(page.locator("mark.evidence")).to_have_text("id</b>iot")
    expect(page.locator("mark.disguise bdi")).to_have_text("h3llo")
    expect(page.locator("mark.personal")).to_have_text("ana@example.orge-mail address")
    expect(page.locator("#masked")).to_have_text("<b>**</b>***, h3llo from ***************")
