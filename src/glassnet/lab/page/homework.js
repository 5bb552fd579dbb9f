// The Homework page. It keeps the text of each box by name, as lab/homework.py describes; Python reads and marks them.

import { button, element, say, setText } from "./dom.js";
import { badge, choices, explanation, fromPython, numberBox } from "./marks.js";
import { call } from "./python.js";

const SETTINGS = { hidden: "sigmoid", output: "sigmoid", loss: "half_sse", batch: "", rate: "1", epochs: "1", examples: "1" };
const EXAMPLES = {
  network:
    "shape=3-2-1&rate=0.9&x0.0=1&x0.1=0&x0.2=1&t0.0=1&w1.0.0=0.2&w1.1.0=0.4&w1.2.0=-0.5&b1.0=-0.4" +
    "&w1.0.1=-0.3&w1.1.1=0.1&w1.2.1=0.2&b1.1=0.2&w2.0.0=-0.3&w2.1.0=-0.2&b2.0=0.1",
  perceptron:
    "shape=3-1&output=step&examples=3&x0.0=1&x0.1=0&x0.2=0&t0.0=0&x1.0=1&x1.1=0&x1.2=1&t1.0=1" +
    "&x2.0=1&x2.1=1&x2.2=0&t2.0=0&w1.0.0=0.3&w1.1.0=0.2&w1.2.0=0.4&b1.0=0.1",
  empty: "shape=2-2-1",
};
const HIDDEN = { sigmoid: "sigmoid", tanh: "tanh", relu: "ReLU", identity: "identity", step: "step, 0/1", sign: "sign, ±1" };
const OUTPUT = { ...HIDDEN, softmax: "softmax" };
const LOSSES = { half_sse: "½Σ(t − o)²", sse: "Σ(t − o)²", cross_entropy: "cross-entropy", binary_cross_entropy: "binary cross-entropy" };
const BATCHES = { "": "singly", sum: "summed", mean: "averaged" };
const COUNTS = Object.fromEntries([1, 2, 3, 4, 5, 6].map((count) => [count, String(count)]));
const SVG = "http://www.w3.org/2000/svg";

export async function start(section, params, setLink) {
  const page = new HomeworkPage(setLink);
  section.append(page.panes);
  if (params.size && !params.has("shape")) say("The link gives no shape for a network, so this is another problem.");
  await page.load(params.has("shape") ? params : EXAMPLES.network);
}

function fieldsOf(query) {
  return { ...SETTINGS, ...Object.fromEntries(new URLSearchParams(query)) };
}

function isSame(fields, others) {
  return Object.keys({ ...fields, ...others }).every((key) => (fields[key] ?? "") === (others[key] ?? ""));
}

class HomeworkPage {
  constructor(setLink) {
    this.setLink = setLink;
    this.latestCall = 0;
    this.settings = element("div", { class: "settings" });
    this.drawing = element("div", { class: "drawing" });
    this.edges = document.createElementNS(SVG, "svg");
    this.edges.ariaHidden = "true";
    new ResizeObserver(() => this.drawEdges()).observe(this.drawing);
    this.examples = element("div", { class: "examples" });
    this.result = element("div", { class: "result-box", role: "status" });
    this.lines = element("div", { class: "values" });

    const starts = element("div", { class: "row" });
    starts.append(button("A network", () => this.replaceWith(EXAMPLES.network)));
    starts.append(button("A perceptron", () => this.replaceWith(EXAMPLES.perceptron)));
    starts.append(button("Empty", () => this.replaceWith(EXAMPLES.empty)));
    Object.assign(starts.dataset, { hideable: "starts", label: "Other problems to start from" });
    const problem = element("div", { class: "card problem" });
    problem.append(element("header", {}, element("h2", {}, "Your problem"), starts));
    problem.append(this.settings, element("div", { class: "scrolls" }, this.drawing), this.examples);

    const clear = button("Clear", () => this.clearValues());
    const values = element("div", { class: "card answers" });
    values.append(element("header", {}, element("h2", {}, "Your values, for any of the lines"), clear), this.result, this.lines);
    this.panes = element("div", { class: "panes", onkeydown: (event) => this.moveOnEnter(event) }, problem, values);
  }

  async load(query) {
    this.fields = fieldsOf(query);
    this.drawn = new Map(); // the names of the boxes that each container has
    this.drawSettings();
    await this.refresh();
  }

  replaceWith(example) {
    const isOwn = !Object.values(EXAMPLES).some((query) => isSame(this.fields, fieldsOf(query)));
    if (!isOwn || confirm("Replace the problem and the values that you have typed?")) this.load(example);
  }

  async clearValues() {
    for (const key of Object.keys(this.fields)) {
      if (key.startsWith("v")) delete this.fields[key];
    }
    this.drawn.delete(this.lines);
    await this.refresh();
  }

  moveOnEnter(event) {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    const boxes = [...this.panes.querySelectorAll("input")].filter((box) => box.offsetParent);
    boxes[boxes.indexOf(event.target) + 1]?.focus();
  }

  box(key, attributes = {}) {
    const box = numberBox({ name: key, value: this.fields[key] ?? "", ...attributes });
    box.addEventListener("change", () => this.set(key, box.value));
    return box;
  }

  set(key, text) {
    this.fields[key] = text;
    this.refresh();
  }

  async refresh() {
    const thisCall = ++this.latestCall;
    const changed = Object.entries(this.fields).filter(([key, text]) => text !== (SETTINGS[key] ?? ""));
    this.setLink(new URLSearchParams(changed));
    try {
      const view = await call("homework", { fields: this.fields });
      if (thisCall === this.latestCall) this.draw(view);
    } catch (error) {
      say(error.message);
    }
  }

  drawSettings() {
    const labelled = (label, control, className = "") => element("label", { class: className }, label, control);
    const select = (key, options) => choices(options, this.fields[key], (value) => this.set(key, value));
    this.settings.replaceChildren(
      labelled("Shape", this.box("shape")),
      labelled("Hidden layers", select("hidden", HIDDEN), "for-networks"),
      labelled("Output", select("output", OUTPUT)),
      labelled("Loss", select("loss", LOSSES), "for-networks wide"),
      labelled("Examples", select("examples", COUNTS)),
      labelled("Learning rate", this.box("rate")),
      labelled("Momentum", this.box("momentum", { placeholder: "0" }), "for-networks"),
      labelled("Updates", select("batch", BATCHES), "for-networks"),
      labelled("Epochs", this.box("epochs", { title: "0 for a forward pass alone" })),
    );
  }

  /** Fill a container, unless it already has these boxes: making them again would take the cursor out of one. */
  fill(container, boxes, makeChildren) {
    const names = boxes.map((box) => `${box.key} ${box.symbol}`).join();
    if (this.drawn.get(container) === names) return;
    this.drawn.set(container, names);
    container.replaceChildren(...makeChildren());
  }

  draw(view) {
    if (view.drawing) {
      for (const setting of this.settings.querySelectorAll(".for-networks")) setting.hidden = view.is_perceptron;
      this.layers = view.drawing;
      const parameters = view.drawing.flat().flatMap((neuron) => [...neuron.weights, ...neuron.biases]);
      this.fill(this.drawing, parameters, () => [this.edges, ...view.drawing.map((neurons) => this.layer(neurons))]);
      this.drawEdges();
      this.fill(this.examples, view.examples.flat(), () => view.examples.map((boxes, row) => this.example(boxes, row)));
    }
    this.lines.hidden = Boolean(view.fault);
    if (view.fault) {
      this.result.replaceChildren(element("p", { class: "fault" }, view.fault));
      return;
    }
    const lines = view.parts.flatMap((part) => part.lines);
    this.fill(this.lines, lines, () => view.parts.map((part) => this.part(part)));
    for (const line of lines) this.markLine(line, line.key === view.first_wrong?.key);
    this.drawResult(view);
  }

  labelledBox({ key, symbol }, name, className = "") {
    return element("label", { class: `box ${className}` }, fromPython("span", "", symbol), this.box(key, { "aria-label": name }));
  }

  layer(neurons) {
    const groups = neurons.map(({ symbol, weights, biases }) => {
      const boxes = weights.map((weight) => this.labelledBox(weight, weight.name));
      boxes.push(...biases.map((bias) => this.labelledBox(bias, bias.name, "bias")));
      return element("div", { class: "unit" }, element("div", {}, ...boxes), fromPython("span", "circle", symbol));
    });
    return element("div", { class: "units" }, ...groups);
  }

  example(boxes, row) {
    const labelled = boxes.map((box) => this.labelledBox(box, `${box.name} of example ${row + 1}`));
    return element("div", { class: "example" }, element("span", {}, `Example ${row + 1}`), ...labelled);
  }

  /** Lead each edge from its neuron, through its weight's box, to the next neuron. */
  drawEdges() {
    const origin = this.drawing.getBoundingClientRect();
    const point = (target, share) => {
      const { left, top, width, height } = target.getBoundingClientRect();
      return `${left + share * width - origin.left},${top + height / 2 - origin.top}`;
    };
    const circles = [...this.drawing.querySelectorAll(".units")].map((column) => column.querySelectorAll(".circle"));
    const paths = [];
    this.layers?.forEach((neurons, layer) => {
      neurons.forEach(({ weights, biases }, unit) => {
        [...weights, ...biases].forEach(({ key, sign, width }, source) => {
          const box = this.drawing.querySelector(`[name="${key}"]`).parentElement;
          const from = circles[layer - 1][source]; // a bias comes from no neuron
          const lead = from ? `M${point(from, 0.9)} L${point(box, 0)} ` : "";
          const path = document.createElementNS(SVG, "path");
          path.setAttribute("d", `${lead}M${point(box, 1)} L${point(circles[layer][unit], 0.5)}`);
          path.setAttribute("class", sign);
          path.setAttribute("stroke-width", width);
          paths.push(path);
        });
      });
    });
    this.edges.replaceChildren(...paths);
  }

  part({ title, lines }) {
    const boxes = lines.map((line) => {
      const box = this.labelledBox(line, `${line.name} in ${title}`);
      box.append(element("span", { class: "outcome" }));
      return box;
    });
    return element("fieldset", {}, element("legend", {}, title), element("div", {}, ...boxes));
  }

  markLine(line, isFirstWrong) {
    const input = this.lines.querySelector(`[name="${line.key}"]`);
    input.ariaInvalid = line.fault || line.mark?.outcome === "wrong" ? "true" : null;
    input.parentElement.classList.toggle("first-wrong", isFirstWrong);
    const outcome = input.nextElementSibling;
    if (line.mark) {
      outcome.replaceChildren(badge(line.mark.outcome));
    } else {
      setText(outcome, line.fault ? "?" : "");
    }
  }

  drawResult({ parts, first_wrong: firstWrong, summary }) {
    const lines = parts.flatMap((part) => part.lines);
    const said = [];
    const unread = lines.find((line) => line.fault);
    if (unread) said.push(element("p", { class: "fault" }, `Your ${unread.name} cannot be read. ${unread.fault}`));
    if (firstWrong) {
      said.push(fromPython("h3", "", `The first line that is wrong is ${firstWrong.symbol}`));
      said.at(-1).append(" ", element("small", {}, firstWrong.part));
      said.push(explanation(firstWrong.mark));
      if (lines.some((line) => line.mark?.outcome === "carried")) {
        said.push(element("p", { class: "key" }, badge("carried"), "is right but for an earlier mistake."));
      }
    } else {
      said.push(element("p", { class: "summary" }, summary));
    }
    this.result.replaceChildren(...said);
  }
}
