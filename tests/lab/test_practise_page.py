"""The Practise and Homework pages, in a browser."""

import re

import pytest

from glassnet.lessons.quiz.topics import TOPICS, exercises
from tests.conftest import extra

expect = extra("playwright.sync_api").expect

PRACTISE = "#page=practise&topics=backpropagation&seed=7"
PATIENCE = 30_000  # milliseconds, for Python to start in the browser


def true_answers(topic="backpropagation"):
    return [float(question.answer.value) for question in exercises([topic], seed=7)[0].questions]


def opened(visit, address, **options):
    page = visit(address, **options)
    expect(page.locator(".answers input").first).to_be_visible(timeout=PATIENCE)
    return page


def question(page, label):
    return page.locator(f'[data-question="{label}"]')


def answer(page, label, value):
    """Type into whatever has the focus, which must be this question's box."""
    expect(question(page, label).locator("input")).to_be_focused()
    page.keyboard.type(value if isinstance(value, str) else f"{value:.3f}")
    page.keyboard.press("Enter")


def test_practice_by_keyboard_with_a_hint_a_second_try_and_a_carried_slip(visit, address):
    hidden, output, delta, hidden_delta, *_ = true_answers()
    page = opened(visit, address + PRACTISE)
    question(page, "1a").locator("input").focus()
    answer(page, "1a", hidden)
    question(page, "1b").get_by_role("button", name="Hint").press("Enter")
    expect(question(page, "1b").locator(".hint")).to_contain_text("o5 = 1/(1 + e")
    answer(page, "1b", "<b>much</b>")
    expect(question(page, "1b")).to_contain_text("Type one number")
    question(page, "1b").locator("input").fill("")
    answer(page, "1b", 9)
    expect(question(page, "1b")).to_contain_text("Try once more")
    answer(page, "1b", output)
    expect(question(page, "1b")).to_contain_text("half a mark")

    answer(page, "1c", -delta)
    expect(question(page, "1c")).to_contain_text("a flipped sign")
    expect(question(page, "1c").locator(".solution")).to_have_count(0)
    answer(page, "1c", -delta)
    expect(question(page, "1c").locator(".solution")).to_contain_text(f"{abs(delta):.4f}")
    answer(page, "1d", -hidden_delta)
    expect(question(page, "1d").get_by_role("img", name="carried forward")).to_be_visible()
    expect(page.locator(".score")).to_have_text("Score: 2.5 of 4")

    again = opened(visit, page.url)
    assert again.locator(".questions").inner_text() == page.locator(".questions").inner_text()


def test_an_answer_that_cannot_be_read_counts_for_nothing(visit, served):
    page = opened(visit, served + "#page=practise&topics=xavier&seed=6")
    question(page, "1").locator("input").focus()
    answer(page, "1", "no idea")
    expect(question(page, "1")).to_contain_text("Type one number")
    page.get_by_label("Following exercise").click()
    expect(question(page, "2")).to_be_visible()
    page.get_by_label("Previous exercise").click()
    question(page, "1").locator("input").focus()
    answer(page, "1", "0.237")
    expect(page.locator(".score")).to_have_text("Score: 1 of 1")


def test_an_exam_is_marked_only_when_it_is_handed_in(visit, address):
    hidden, output, delta, hidden_delta, *_ = true_answers()
    page = opened(visit, f"{address}{PRACTISE}&mode=exam")
    expect(page.get_by_role("button", name="Hint")).to_have_count(0)
    question(page, "1a").locator("input").focus()
    for label, value in {"1a": hidden, "1b": output, "1c": -delta, "1d": -hidden_delta, "1e": "no idea"}.items():
        answer(page, label, value)
    expect(page.get_by_label("Exercise", exact=True)).to_contain_text("5 of 7 answered")
    expect(page.locator(".badge")).to_have_count(0)

    page.get_by_role("button", name="Hand in").click()
    expect(page.locator("#message")).to_contain_text("The answer to 1e cannot be read")
    question(page, "1e").locator("input").fill("")
    page.get_by_role("button", name="Hand in").click()
    expect(page.locator(".score")).to_have_text("Score: 3 of 21")
    expect(question(page, "1c")).to_contain_text("a flipped sign")
    expect(page.locator(".questions input")).to_have_count(0)
    page.reload()
    expect(page.locator(".score")).to_have_text("Score: 3 of 21", timeout=PATIENCE)


def test_the_link_holds_the_topics_and_the_numbers(visit, served):
    page = opened(visit, served + PRACTISE)
    before = page.locator(".statement").inner_text()
    page.get_by_role("button", name="New numbers").click()
    expect(page.locator(".statement")).not_to_have_text(before, use_inner_text=True)
    page.get_by_text("Topics: 1").click()
    page.get_by_label("Xavier initialisation").check()
    expect(page.get_by_text("Topics: 2")).to_be_visible()
    page.get_by_label("Xavier initialisation").press("Escape")
    page.get_by_label("Following exercise").click()
    expect(page.locator("#practise h2")).to_have_text("2. Xavier initialisation")

    again = opened(visit, page.url)
    assert again.locator(".problem").inner_text() == page.locator(".problem").inner_text()


def test_a_bad_link_says_so_and_still_gives_a_page(visit, address):
    page = opened(visit, address + PRACTISE)
    messages = {
        "practise&topics=xavier,nonsense": "a topic that the lab does not have",
        "practise&topics=xavier&exercise=99": "so this is number 3",
        "practise&topics=xavier&seed=1.5": "seed is not a whole number",
        "practise&topics=xavier&mode=race": "so this is practice",
        "practise&topics=xavier&seed=1&mode=marked&1=<img>": "The answer to 1 cannot be read",
        "homework&rate=2": "gives no shape",
        "homework&shape=1-1&output=<img>&w1.0.0=1&x0.0=1&t0.0=1": "<img>",
    }
    for link, message in messages.items():
        page.goto(f"{address}#page={link}")
        expect(page.locator("#message, .fault").filter(has_text=message).first).to_be_visible()
        expect(page.locator("main input[type=text]").first).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)


def enter(page, label, text):
    box = page.get_by_label(re.compile(f"^{label}( in |$)")).first
    box.fill(text)
    box.press("Enter")


def test_homework_shows_the_first_line_that_is_wrong(visit, address):
    page = opened(visit, address + "#page=homework")
    result = page.locator(".result-box")
    enter(page, "o6", "0,474")
    expect(result).to_contain_text("Nothing is wrong")
    enter(page, "w14", "0.5")  # on the drawing, which makes o6 wrong
    expect(result).to_contain_text("The first line that is wrong is o6")
    enter(page, "w14", "1/5")
    enter(page, "Δw14", "-0.0068")
    enter(page, "δ4", "-0.0076")
    expect(result).to_contain_text("The first line that is wrong is δ4")
    expect(result).to_contain_text("an updated weight used too early")
    expect(page.locator(".values").get_by_role("img", name="carried forward")).to_have_count(1)

    again = opened(visit, page.url)
    assert again.locator(".result-box").inner_text() == result.inner_text()

    page.get_by_role("button", name="Empty").click()  # which asks first, and Playwright says no
    expect(page.get_by_label("w14", exact=True)).to_have_value("1/5")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Empty").click()
    expect(result).to_contain_text("Type a number for w13")


def test_homework_of_another_shape_asks_for_what_is_missing(visit, served):
    page = opened(visit, served + "#page=homework")
    result = page.locator(".result-box")
    enter(page, "Shape", "3-200-1")
    expect(result).to_contain_text("Give the shape as in 3-2-1")
    enter(page, "Shape", "4-1")
    page.get_by_label("Output").select_option("step")
    expect(result).to_contain_text("Type a number for w4")
    enter(page, "w4", "2")
    expect(result).to_contain_text("Type a number for x4 of example 1")
    enter(page, "x4 of example 1", "1")
    enter(page, "n", "1.7")  # 0.2 − 0.5 + 2, without the bias of −0.4
    expect(result).to_contain_text("the bias left out")


@pytest.mark.parametrize("link", [PRACTISE, "#page=homework"])
def test_a_phone_needs_no_scrolling_sideways(visit, served, link):
    page = opened(visit, served + link, width=390, height=844)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_every_statement_fits_a_projector(visit, served):
    page = opened(visit, served + "#page=practise&seed=7")
    for number, topic in enumerate(TOPICS.values(), start=1):
        page.get_by_label("Exercise", exact=True).select_option(str(number))
        expect(page.locator("#practise h2")).to_contain_text(topic.title)
        assert page.locator(".problem").evaluate("card => card.getBoundingClientRect().bottom") <= 720, topic.title


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 844)])
def test_no_menu_of_the_homework_cuts_its_text(visit, served, width, height):
    page = opened(visit, served + "#page=homework", width=width, height=height)
    for menu in page.locator(".settings select").all():
        room = menu.bounding_box()["width"]
        menu.evaluate("menu => menu.style.width = 'max-content'")
        assert menu.bounding_box()["width"] <= room, menu.inner_text()


def test_an_exercise_that_could_not_be_replaced_takes_no_answers(visit, served):
    page = opened(visit, served + PRACTISE)
    page.route("**/call", lambda route: route.abort())
    page.get_by_role("button", name="New numbers").click()
    expect(page.locator("#message")).to_contain_text("server has stopped")
    question(page, "1a").locator("input").focus()
    expect(question(page, "1a").locator("input")).not_to_be_focused()

    page.unroute("**/call")
    page.get_by_role("button", name="New numbers").click()
    question(page, "1a").locator("input").click()
    expect(page.locator("#message")).to_be_hidden()
    answer(page, "1a", 9)
    expect(question(page, "1a")).to_contain_text("Try once more")
