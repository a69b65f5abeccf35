import json
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from servers import program


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 360, "height": 700}) as phone:
        yield phone.new_page()


def submit(page, post):
    page.get_by_label("Post").fill(post)
    page.keyboard.press("Control+Enter")


def test_an_example_shows_its_verdict_on_a_phone_with_no_outside_assets(page, server):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.url)
    page.get_by_role("button", name="nice map, you l0ser").press("Enter")
    expect(page.locator("#label")).to_have_text("harassment")
    expect(page.locator("mark")).to_have_text("l0ser→ loser (leet)")
    expect(page.locator("progress")).to_have_count(8)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(url.startswith(server.url) for url in requested)


def test_markup_stays_text_and_the_curl_line_works(page, server):
    post = "🎉 <img src=x onerror=alert(1)><b>it's</b> $(echo) m0ron"
    page.goto(server.url)
    submit(page, post)
    for typed in post.split("="):
        expect(page.locator("#marked")).to_contain_text(typed)
    expect(page.locator("mark bdi").last).to_have_text("m0ron")
    expect(page.locator("#result img, #result b")).to_have_count(0)
    program("curl")
    output = subprocess.run(page.locator("#curl").inner_text() + " --noproxy '*'", shell=True, capture_output=True).stdout
    assert json.loads(output) == server.classify(post).json()


def test_an_error_is_shown_and_a_key_is_taken(page, serve):
    page.goto(serve("--api-key", "sesame").url)
    submit(page, "hello")
    expect(page.get_by_role("alert")).to_contain_text("401")
    page.keyboard.type("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#action")).to_have_text("allow")
    expect(page.locator("#curl")).not_to_contain_text("sesame")
