"""Every built page, as a reader's browser shows it."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from leaks import assert_no_secrets

from course_tools import layout
from course_tools.book import build_book

pytestmark = pytest.mark.xdist_group("book")  # one worker, so that the book is built once

COURSE = Path(__file__).parent.parent
CHAPTERS = [f"chapters/{name}.html" for name in layout.chapter_names(COURSE)]
EXERCISES = [f"exercises/{name}/{name}.html" for name in layout.assignment_names(COURSE)]
APPENDICES = [
    path.relative_to(COURSE).with_suffix(".html").as_posix()
    for path in sorted(COURSE.glob("appendices/**/*.md"))
]
PAGES = ["index.html", *CHAPTERS, *EXERCISES, *APPENDICES]

PROSE = """() => {
    const copy = document.querySelector('article').cloneNode(true);
    copy.querySelectorAll('pre, code, mjx-container, script, style').forEach(e => e.remove());
    return copy.textContent;
}"""
FILTERS_ON_FIGURES = """() => [...document.querySelectorAll('article img')]
    .map(image => getComputedStyle(image).filter)"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    return build_book(COURSE).parent


@pytest.fixture(scope="module")
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def phone(browser, address):
    """A narrow, dark page. The test fails if it asks for a missing file or another host."""
    page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
    page.set_default_timeout(120_000)
    bad = []

    def refuse(route):
        bad.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("response", lambda response: response.status >= 400 and bad.append(response.url))
    yield page
    page.close()
    assert not bad


@pytest.mark.parametrize("name", PAGES)
def test_page_reads_properly(phone, address, name):
    phone.goto(address + name)
    phone.evaluate("async () => { await window.MathJax?.startup?.promise }")
    assert phone.locator("mjx-merror, mjx-mtext[style*='red']").all_inner_texts() == []
    assert (
        re.findall(r".{0,30}(?:\\[a-zA-Z(\[]|\$[^\d ]|\{\{|:::).{0,30}", phone.evaluate(PROSE))
        == []
    )
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    for image in phone.locator("article img").all():
        assert image.evaluate("image => image.complete && image.naturalWidth > 0")
        assert len(image.get_attribute("alt").split()) >= 8
    assert phone.evaluate("document.documentElement.dataset.theme") == "dark"
    assert set(phone.evaluate(FILTERS_ON_FIGURES)) <= {"none"}

    for slider in phone.locator(".course-slider").all():
        shown = slider.locator("img:visible")
        slider.locator("input").press("Home")
        first = shown.get_attribute("src")
        slider.locator("input").press("End")
        assert shown.get_attribute("src") != first
        assert slider.locator("output").inner_text() == shown.get_attribute("data-value")
    for question in phone.locator(".course-self-check").all():
        option = question.locator("details").first
        assert not option.locator("p").is_visible()
        option.locator("summary").press("Enter")
        assert option.locator("p").is_visible()


def test_search_finds_a_chapter(phone, address):
    phone.goto(address + "search.html?q=heteroskedastic")
    phone.locator("#search-results a[href*='chapters/01_grouped_regression']").first.wait_for()


def test_no_link_within_the_book_is_broken(site):
    pages = {
        site / name: BeautifulSoup((site / name).read_bytes(), "html.parser") for name in PAGES
    }
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    for path, page in pages.items():
        for link in page.select("a[href]"):
            url = urlsplit(link["href"])
            if not url.scheme:
                target = (path.parent / unquote(url.path)).resolve() if url.path else path
                assert target.is_file(), (path.name, link["href"])
                assert not url.fragment or unquote(url.fragment) in anchors[target], link["href"]


@pytest.mark.parametrize("name", EXERCISES)
def test_download_is_the_released_notebook(site, name):
    page = BeautifulSoup((site / name).read_bytes(), "html.parser")
    download = (site / name).parent / page.select_one(".course-download a")["href"]
    assert download.read_bytes() == (COURSE / name).with_suffix(".ipynb").read_bytes()


@pytest.mark.parametrize("name", CHAPTERS)
def test_terms_link_to_the_glossary_once(site, name):
    page = BeautifulSoup((site / name).read_bytes(), "html.parser")
    targets = [link["href"] for link in page.select("a.course-term")]
    assert len(targets) == len(set(targets)) >= 5


def test_site_holds_no_solution_or_hidden_test(site):
    assert_no_secrets(site)
