"""The Train page in a real browser."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from glassnet.lab.frames import frame
from glassnet.lab.links import presets, read_link
from tests.conftest import extra

SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("body *")]
    .filter((each) => each.checkVisibility() && !each.closest("sub, sup"))
    .filter((each) => [...each.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()))
    .map((each) => parseFloat(getComputedStyle(each).fontSize)))"""


@pytest.fixture
def expect():
    return extra("playwright.sync_api").expect


@pytest.fixture
def open_train(visit, served):
    def open_train(query="", *size, address=served):
        page = visit(f"{address}#page=train&{query}", *size)
        page.wait_for_selector("#train[data-frames]")
        return page

    return open_train


def act(page, action):
    """Do something that makes a new frame, and wait until that is drawn."""
    before = page.get_attribute("#train", "data-frames")
    action()
    page.wait_for_selector(f"#train:not([data-frames='{before}'])")


def play(page, epochs):
    page.click("#play")
    while float(page.inner_text("#epoch").replace(",", "")) < epochs:
        page.wait_for_timeout(20)
    page.click("#play")
    page.wait_for_url(re.compile("state="))


def step(page):
    act(page, lambda: page.click("#step"))


def losses(page):
    return [float(text.split()[1].rstrip(",")) for text in page.locator(".run:visible .training").all_inner_texts()]


def linked(page):
    """Return what Python reads from the page's address."""
    return read_link(urlsplit(page.url).fragment.removeprefix("page=train").removeprefix("&"))


def test_it_learns_and_its_link_holds_the_run(open_train, address, expect):
    page = open_train("speed=fastest&rate=0.3", address=address)
    [first] = losses(page)
    play(page, 60)
    [last] = losses(page)
    assert last < first / 4

    state = linked(page)
    [run] = frame(state["settings"], state["saved"])["runs"]
    assert last == pytest.approx(run["training"]["loss"], rel=0.01)
    page.reload()
    expect(page.locator("#epoch")).to_contain_text(str(run["saved"]["epoch"]))
    assert losses(page) == [last]


def test_the_working_gives_the_weight_that_the_step_then_makes(open_train, address, expect):
    page = open_train("data=xor&hidden=2&batch=1&rate=0.5&momentum=0.5", address=address)
    step(page)
    page.get_by_role("button", name="Neuron 3").click()
    weight = page.locator(".weights input").first
    before = weight.input_value()
    page.locator(".weights button").first.click()
    expect(page.locator(".working h2")).to_contain_text("The weight")
    expect(page.locator(".working .place")).to_have_text("Update 2, in epoch 1")
    worked = page.locator(".lines .line").last.inner_text().split("=")[-1]

    page.click("#step")
    expect(page.locator(".working .place")).to_have_text("Update 3, in epoch 1")
    assert weight.input_value() != before
    assert float(weight.input_value()) == pytest.approx(float(worked.replace("−", "-")), abs=1e-4)


def test_a_perceptron_stops_when_it_has_converged(open_train, expect):
    page = open_train("preset=and&speed=fastest")
    page.click("#play")
    expect(page.locator(".status").first).to_contain_text("Converged")
    expect(page.locator("#play")).to_have_text("Play")
    assert losses(page) == [0]


def test_going_back_and_on_again_repeats_the_run(open_train):
    page = open_train("rate=1&dropout=0.2")
    seen = [losses(page)]
    for _ in range(3):
        step(page)
        seen.append(losses(page))
    assert len({loss for [loss] in seen}) == 4
    act(page, lambda: page.click("#back"))
    assert losses(page) == seen[2]
    act(page, lambda: page.locator("#timeline").fill("0"))
    assert losses(page) == seen[0]
    step(page)
    assert losses(page) == seen[1]


def test_a_new_neuron_or_rate_loses_nothing(open_train, expect):
    page = open_train("speed=fastest&rate=0.3")
    play(page, 20)
    learned = losses(page)
    act(page, page.get_by_label("Add a neuron to hidden layer 1").click)
    act(page, lambda: page.select_option("[name=rate]", "0.01"))
    expect(page.locator("button.neuron")).to_have_count(5 + 4 + 1)
    assert losses(page) == learned


def test_two_runs_begin_level_and_then_part(open_train, expect):
    page = open_train("speed=fastest")
    play(page, 5)
    [alone] = losses(page)
    act(page, lambda: page.select_option("[name=compare]", "rate"))
    expect(page.locator(".run h2")).to_have_text(["A · Rate η: 0.1", "B · Rate η: 0.3"])
    assert losses(page) == [alone, alone]
    play(page, float(page.inner_text("#epoch")) + 5)
    slower, quicker = losses(page)
    assert slower != quicker


def test_points_are_placed_and_weights_edited_by_keyboard(open_train, expect):
    page = open_train("data=own&model=perceptron")
    expect(page.locator(".status").first).to_contain_text("place points")
    plot = page.locator(".plot").first
    for key in ("ArrowRight", "ArrowUp", "ArrowUp"):
        plot.press(key)
    act(page, lambda: plot.press("Enter"))
    page.get_by_role("button", name="Neuron 3").press("Enter")
    expect(page.locator(".working h2")).to_be_focused()
    bias = page.get_by_label(re.compile("^Bias"))
    act(page, lambda: bias.fill("-9"))
    assert losses(page) == [1]
    act(page, lambda: bias.fill("9"))
    assert losses(page) == [0]
    bias.press("Escape")
    expect(page.get_by_role("button", name="Neuron 3")).to_be_focused()

    page.wait_for_timeout(500)
    state = linked(page)
    assert state["settings"]["points"] == [[0.25, 0.5, 1, 0]]
    assert state["saved"][0]["parameters"][1] == [9]


def test_a_shared_link_hides_the_controls_that_were_ticked(open_train, visit, expect):
    page = open_train("rate=0.3")
    page.click("#share")
    page.locator("#hiding").get_by_label("Rate η").check()
    page.locator("#hiding").get_by_label("The other pages").check()
    student = visit(page.input_value("#link"))
    expect(student.locator("[name=batch]")).to_be_visible()
    expect(student.locator("[name=rate]")).to_have_value("0.3")
    expect(student.locator("[name=rate]")).to_be_hidden()
    expect(student.locator("nav")).to_be_hidden()


def test_a_diverging_run_says_so_and_can_be_rewound(open_train, expect):
    page = open_train("data=curve&activation=relu&rate=30")
    first = losses(page)
    page.click("#play")
    expect(page.locator(".status").first).to_contain_text("diverged")
    act(page, lambda: page.locator("#timeline").fill("0"))
    expect(page.locator(".status").first).to_be_empty()
    assert losses(page) == first


@pytest.mark.parametrize("query", ["rate=<b>fast</b>", "state=eJyrVipOLEtNUbKK"])
def test_a_bad_link_says_so_and_leaves_a_page_that_works(open_train, expect, query):
    page = open_train(query)
    expect(page.locator("#message")).to_contain_text("This link cannot be used")
    expect(page.locator("#message b")).to_have_count(0)
    page.wait_for_timeout(300)
    assert unquote(page.url).endswith(query)
    step(page)


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 844)])
def test_every_preset_fits_the_screen_and_is_legible(open_train, expect, width, height):
    page = open_train("", width, height)
    for name, preset in presets().items():
        act(page, lambda name=name: page.select_option("#preset", name))
        expect(page.locator(".watch")).to_have_text(preset["watch"])
        assert page.evaluate("document.documentElement.scrollWidth") == width, name
        assert page.evaluate(SMALLEST_TEXT) >= 12, name
        if width > height:
            assert page.evaluate("document.documentElement.scrollHeight") == height, name


def test_the_link_keeps_up_with_a_run_that_is_playing(open_train, expect):
    page = open_train("hide=batch, dropout")
    expect(page.locator("[name=dropout]")).to_be_hidden()
    page.click("#play")
    page.select_option("[name=momentum]", "0.5")
    page.wait_for_url(re.compile("momentum=0.5"))
    changed = page.url
    act(page, lambda: None)
    page.click("#share")
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#link")).not_to_have_value(changed)
    assert page.input_value("#link") == page.url


def test_points_that_were_cleared_can_be_chosen_again(open_train, expect):
    page = open_train("data=spirals")
    first = losses(page)
    act(page, page.get_by_role("button", name="Clear").click)
    expect(page.locator("[name=data]")).to_have_value("own")
    act(page, lambda: page.select_option("[name=data]", "spirals"))
    assert losses(page) == first


def test_a_preset_that_was_changed_can_be_chosen_again(open_train, expect):
    page = open_train("preset=and")
    act(page, lambda: page.select_option("[name=rate]", "0.3"))
    expect(page.locator("#preset option:checked")).to_have_text("Changed: AND")
    page.select_option("#preset", "and")
    expect(page.locator("[name=rate]")).to_have_value("1")
    expect(page.locator("#preset")).to_have_value("and")


def test_a_refusal_goes_when_something_else_is_done(open_train, expect):
    page = open_train("preset=and")
    page.select_option("[name=data]", "three")
    expect(page.locator("#message")).to_contain_text("only tells two classes apart")
    expect(page.locator("[name=data]")).to_have_value("and")
    page.select_option("[name=data]", "or")
    expect(page.locator("#message")).to_be_hidden()


def test_an_early_spike_does_not_flatten_the_loss_curve(open_train):
    page = open_train("preset=xavier&speed=fastest")
    assert losses(page)[0] > 50
    play(page, 100)
    page.evaluate("""() => {
        window.labels = [];
        document.querySelector(".chart canvas").getContext("2d").fillText = (text) => labels.push(text);
    }""")
    step(page)
    _zero, _middle, top, *_ = page.evaluate("labels")
    assert losses(page)[0] <= float(top) < 10
