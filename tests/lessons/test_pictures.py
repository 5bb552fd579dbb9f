"""The drawings and the plots, as a browser lays them out."""

import re
import subprocess
import sys
from importlib.resources import files
from itertools import pairwise, product

import numpy as np
import pytest

from glassnet import Network, explain
from glassnet.lessons.output.html import as_blocks, as_page
from glassnet.lessons.output.plots import Plots
from glassnet.lessons.problem_file import built_in_names
from glassnet.lessons.quiz import sheets
from glassnet.lessons.quiz.topics import exercises
from tests.lessons.test_explain import GATE, random_problem

PROJECTOR, PHONE, PAPER = (1280, 720), (390, 800), (680, 1000)
SHAPES = {"deep": [2, *[2] * 6, 1], "wide": [2, 30, 30, 3], "tall": [6, 6, 6], "full": [3, 3, 3]}
# The labels that are under 12 px, outside the page's width, or on top of another label or of a neuron.
FAULTS = """() => {
    const shows = (part) => part.textContent.trim() && part.checkVisibility({ visibilityProperty: true });
    const parts = (selector) => [...document.querySelectorAll(selector)].filter(shows);
    const size = (part) => parseFloat(getComputedStyle(part).fontSize) * (part.getScreenCTM?.().a ?? 1);
    const faults = parts("svg text, svg tspan, .plots div, .plots sub")
        .filter((part) => size(part) < 11.99).map((part) => `${part.textContent} is small`);
    for (const figure of document.querySelectorAll(".network, .plot")) {
        const texts = parts("svg text").filter((text) => figure.contains(text));
        const boxes = texts.map((text) => {
            const { left, right, top, bottom } = text.getBoundingClientRect();
            const leading = 0.12 * size(text);  // the box is taller than the letters
            return { left, right, top: top + leading, bottom: bottom - leading, text: text.textContent };
        });
        boxes.forEach((box, index) => {
            if (box.left < 0 || box.right > innerWidth) faults.push(`${box.text} is outside`);
            for (const other of boxes.slice(0, index)) {
                const isSharedByPanels = Math.hypot(box.left - other.left, box.top - other.top) < 1
                    && box.text === other.text;
                const meets = box.left < other.right && other.left < box.right
                    && box.top < other.bottom && other.top < box.bottom;
                if (meets && !isSharedByPanels) faults.push(`${box.text} is on ${other.text}`);
            }
            for (const circle of texts[index].closest(".label") ? figure.querySelectorAll("circle") : []) {
                const { x, y, width } = circle.getBoundingClientRect();
                const across = Math.max(box.left - x - width / 2, x + width / 2 - box.right, 0);
                const down = Math.max(box.top - y - width / 2, y + width / 2 - box.bottom, 0);
                if (Math.hypot(across, down) < width / 2 - 1) faults.push(`${box.text} is on a neuron`);
            }
        });
    }
    return parts("svg text").length ? faults : ["there are no labels"];
}"""


def worked(name):
    if name not in SHAPES:
        return explain(name)
    sizes = SHAPES[name]
    return explain(Network(sizes, random_state=0), np.eye(sizes[0])[:2], np.eye(2, sizes[-1]), steps=1)


def page_of(fragment):
    return f'<!doctype html><meta charset="utf-8">{fragment}'


def assert_legible(page):
    assert page.evaluate(FAULTS) == []


def resize(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.evaluate("dispatchEvent(new Event('resize'))")


@pytest.mark.parametrize("name", [*built_in_names(), *SHAPES])
def test_a_slides_labels_are_legible_and_its_result_is_in_view(opened, name):
    page = opened(worked(name).format("html"))
    for size in PROJECTOR, PHONE:
        resize(page, size)
        faults = page.evaluate(
            """() => frames.flatMap((frame, index) => {
                // A section ends with the most on show. Every slide would take too long.
                const endsSection = frames[index + 1]?.section !== frame.section;
                if (!(endsSection && frame.section < 6) && index % 13) return [];
                show(index);
                const view = network.getBoundingClientRect();
                const boxes = all(".focus:not(.edge)", network).map((part) => part.getBoundingClientRect());
                const isSeen = boxes.some((box) => box.top >= view.top - 1 && box.bottom <= view.bottom + 1);
                return boxes.length && !isSeen ? [`${frame.focus} is out of view`] : (FAULTS)();
            })""".replace("FAULTS", FAULTS)
        )
        assert set(faults) == set(), size
    resize(page, PAPER)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert_legible(page)


def test_a_deep_network_is_in_view_whole_on_a_projector(opened):
    page = opened(explain("vanishing").format("html"), *PROJECTOR)
    assert page.evaluate("network.scrollHeight <= network.clientHeight")


def test_labels_are_legible_in_a_notebook_on_a_sheet_and_in_another_page(opened):
    style = (files("glassnet.lessons.output") / "templates/shared.css").read_text("utf-8")
    statement = as_blocks(worked("deep").document.sections[0].blocks)
    cells = [worked(name) for name in (*built_in_names(), *SHAPES)]
    cells += [Network(sizes, random_state=0) for sizes in SHAPES.values()]
    pages = [
        page_of("".join(cell._repr_html_() for cell in cells)),
        as_page(sheets.sheet(exercises([], seed=0))),
        page_of(f"<style>{style}</style><body class=glassnet>{statement}"),
    ]
    for text in pages:
        page = opened(text)
        for size in PHONE, PAPER:
            resize(page, size)
            assert_legible(page)


def test_panels_in_a_row_share_a_layer_exactly(opened):
    page = opened(page_of(explain("backpropagation")._repr_html_()))
    first, second = (each.bounding_box() for each in page.locator("circle[data-part=o-4]").all())
    assert first == pytest.approx(second, abs=0.1)


def shaded_classes(page, index=0):
    """Return the class whose shading lies under each example's marker, in one of a page's plots."""
    return (
        page.locator(".plot")
        .nth(index)
        .evaluate(
            """(plot) => [...plot.querySelectorAll(".marker")].map((marker) => {
            const point = new DOMPoint(parseFloat(marker.getAttribute("x")), parseFloat(marker.getAttribute("y")));
            const areas = [...plot.querySelectorAll(".view.now .area")];
            return Number(areas.findLast((area) => area.isPointInFill(point)).getAttribute("class").at(-1));
        })"""
        )
    )


def test_the_line_moves_with_each_update_and_the_example_is_ringed(opened):
    inputs = np.array([[0.1, 0], [0, 1.3], [1.1, 0.2], [0.9, 1]])
    example = explain("and", inputs)
    page = opened(example.format("html"))
    seen = []
    for step in example.data["steps"][:8]:
        title = f"Epoch {step['epoch']}: Example {step['examples'][0]}"
        page.select_option("#parts", label=title)
        assert page.get_attribute(".marker:has(.ring:visible)", "data-example") == str(step["examples"][0] - 1)
        assert not seen or shaded_classes(page) == seen[-1]
        page.evaluate("show(frames.findLastIndex((frame) => frame.section === frames[position].section))")
        seen.append(shaded_classes(page))
        assert seen[-1] == (inputs @ step["weights"][0] + step["biases"][0] >= 0).ravel().tolist()
    assert any(earlier != later for earlier, later in pairwise(seen))


def test_a_notebook_plots_each_update_that_moves_the_line(opened):
    inputs = np.array([[0.1, 0], [0, 1.3], [1.1, 0.2], [0.9, 1]])
    example = explain("and", inputs, steps=8)
    page = opened(page_of(example._repr_html_()))
    updates = [step for step in example.data["steps"][:8] if np.any(step["bias_changes"])]
    assert page.locator("section .plot").count() == len(updates) > 1
    for index, step in enumerate(updates):
        assert shaded_classes(page, index) == (inputs @ step["weights"][0] + step["biases"][0] >= 0).ravel().tolist()
        markers = page.locator(".plot").nth(index).locator(".marker").all()
        ringed = [number for number, marker in enumerate(markers, start=1) if marker.locator(".ring").is_visible()]
        assert ringed == step["examples"]


def test_a_bar_marks_the_present_step_on_the_loss(opened):
    page = opened(explain("xor", epochs=10, steps=8).format("html"))
    for title, epochs in (
        ("The problem", 0),
        ("Epoch 1: Example 3", 0.5),
        ("Epoch 2: Check pass", 2),
        ("The result", 10),
    ):
        page.select_option("#parts", label=title)
        assert float(page.get_attribute(".cursor.now", "x1").rstrip("%")) == 10 * epochs


def test_a_networks_regions_are_its_predictions_and_classes_have_their_shapes(opened):
    network = Network([2, 5, 3], ["tanh", "softmax"], loss="cross_entropy", random_state=1)
    inputs = np.random.default_rng(0).normal(size=(200, 2))
    outputs = network.forward(inputs).output
    page = opened(page_of(explain(network, inputs, np.eye(3)[outputs.argmax(axis=1)], epochs=0)._repr_html_()))
    is_clear = np.diff(np.sort(outputs))[:, -1] > 0.01
    assert np.array(shaded_classes(page))[is_clear].tolist() == outputs.argmax(axis=1)[is_clear].tolist()
    shapes = page.eval_on_selector_all(".marker > :last-child", "shapes => shapes.map((shape) => shape.outerHTML)")
    assert len(set(shapes)) == len(set(zip(shapes, outputs.argmax(axis=1), strict=True))) == 3


def test_three_gates_shade_xor(opened):
    assert shaded_classes(opened(explain("xor-gates").format("html"))) == [0, 1, 1, 0]


def points_of(plot):
    """Read the last view's line back off a plot's axes."""
    percents = np.array(plot.views[-1].line[1:].split(), float).reshape(-1, 2)
    xs = np.interp(percents[:, 0], [0, 100], [plot.across.low, plot.across.high])
    return xs, np.interp(percents[:, 1], [0, 100], [plot.up.high, plot.up.low])


def test_the_curve_and_the_loss_are_the_networks():
    inputs = np.linspace(-2, 2, 9)[:, None]
    network = Network([1, 3, 1], ["tanh", "identity"], random_state=0)
    plots = Plots(explain(network, inputs, inputs**2, epochs=20, learning_rate=0.05).trace)
    losses = [network.backward(inputs, inputs**2).loss]
    for _ in range(20):
        network.epoch(inputs, inputs**2, 0.05)
        losses.append(network.backward(inputs, inputs**2).loss)
    epochs, drawn = points_of(plots.loss)
    assert epochs == pytest.approx(range(21))
    assert drawn == pytest.approx(losses, abs=max(losses) / 1000)
    xs, ys = points_of(plots.examples)
    assert ys == pytest.approx(network.forward(xs[:, None]).output.ravel(), abs=0.01)


def test_with_dropout_the_plots_use_the_weights_for_testing():
    example = explain("dropout", epochs=3)
    assert points_of(Plots(example.trace).loss)[1][-1] == pytest.approx(example.data["final"]["loss"], abs=1e-3)


def test_a_perceptrons_plot_counts_the_examples_wrong_through_its_cycle():
    _, wrong = points_of(Plots(explain("xor", epochs=12).trace).loss)
    checks = explain("xor", epochs=12, steps=48).data["checks"]
    assert wrong[1:] == pytest.approx([check["wrong"] for check in checks], abs=0.01)


def test_a_plot_is_drawn_only_where_it_means_something():
    drawn = {name: Plots(explain(name).trace) for name in built_in_names()}
    assert {name for name in ("neuron", "perceptron", "dropout", "softmax") if drawn[name].examples} == {"neuron"}
    assert {name for name in ("neuron", "perceptron", "batch", "momentum") if drawn[name].loss} == {
        "perceptron",
        "momentum",
    }
    assert 'class="plot' not in as_page(sheets.sheet(exercises([], seed=0)))


def test_a_long_run_or_many_examples_make_a_small_page():
    inputs = np.random.default_rng(0).normal(size=(5000, 2))
    many = explain(Network([2, 2, 1], random_state=0), inputs, inputs[:, :1] > 0, batch_size=2500)
    assert "of 5,000 examples" in many.format("html")
    for example in many, explain("momentum", epochs=3000), explain("xor", epochs=10**9):
        assert len(example.trace.history) <= 101
        assert len(example.format("html")) < 500_000


@pytest.mark.parametrize(("size", "weight"), list(product([0, 1e-300, 1e-9, 1e12, 1e150], [0, 1, 1e8])))
def test_extreme_numbers_give_a_finite_plot_or_none(size, weight):
    for inputs, activation in product([np.array(GATE), np.arange(4)[:, None]], ["step", "sigmoid", "relu"]):
        layer = {"activation": activation, "weights": np.full((inputs.shape[1], 1), weight), "biases": [0]}
        keys = {"inputs": inputs * size, "targets": [0, 0, 0, 1], "layers": [layer], "learning_rate": 0}
        if activation == "relu" and size * weight > 1e150:  # the loss itself overflows, which is an error
            continue
        assert not re.search(r"\b(nan|inf)\b", explain(keys, steps=1)._repr_html_())


@pytest.mark.parametrize("seed", range(20))
def test_any_problem_can_be_drawn(seed):
    assert 'class="network' in explain(random_problem(seed), steps=1).format("html")


def test_a_network_shows_its_weights_in_a_notebook(opened):
    network = Network.from_weights([[[0.2, -0.3], [0.4, 0.1]], [[-0.7], [0.9]]], [[-0.4, 0.25], None])
    network.weights[1][0, 0] = -0.75
    texts = opened(page_of(network._repr_html_())).locator(".label:visible").all_text_contents()
    labels = {text.replace("\u200b", "") for text in texts}
    assert {"w13 = 0.2", "w14 = −0.3", "w35 = −0.75", "θ4 = 0.25"} <= labels
    network.weights[0][0, 0] = np.inf
    assert network._repr_html_() is None


def test_a_large_network_is_cut_to_size_and_says_so(opened):
    network = Network([784, *[100] * 30, 10], random_state=0)
    page = opened(page_of(network._repr_html_()))
    text = page.text_content("body")
    assert all(words in text for words in ("and 780 more", "The last 25 layers are left out"))
    assert f"w1,785 = {network.weights[0][0, 0]:.4f}".replace("-", "−") in page.inner_text("section > p")
    assert page.locator(".network > svg").count() == 6


def test_a_network_imports_its_picture_only_when_it_is_shown():
    program = "import sys, glassnet; glassnet.Network([2, 1]); print('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
