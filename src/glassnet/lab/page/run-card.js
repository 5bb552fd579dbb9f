// One run, as it is shown: its network, its plot with the tools to place points, and its loss.

import { Chart } from "./chart.js";
import { button, element, setText } from "./dom.js";
import { NetworkView } from "./network.js";
import { Plot } from "./plot.js";

const ERASE = "erase";
const REACH = 0.05; // of the eraser, as a share of an axis

export class RunCard {
  #title = element("h2");
  #status = element("p", { class: "status", role: "status" });
  #legend = element("div", { class: "legend", role: "group", "aria-label": "What a click on the plot does" });
  #hollow = element("span", { class: "hollow" }, "validation");
  #ringed = element("span", { class: "ringed" }, "next update");
  #axes = element("p");
  #chart = new Chart();
  #legendFor = "";
  #brush = 1; // a class, or ERASE
  #line = { now: null, earlier: null };

  constructor(trainer, index, onChoose, mostNeurons) {
    Object.assign(this, { trainer, index });
    const choose = (chosen) => onChoose({ run: index, ...chosen });
    this.network = new NetworkView(choose, (layer, change) => this.#resize(layer, change), mostNeurons);
    this.plot = new Plot((place) => trainer.change(({ dataset }) => ({ points: this.#pointsAfter(dataset, place) })));
    const parts = [this.#title, this.network.root, this.plot.canvas, this.#legend, this.#chart.root, this.#status];
    this.root = element("article", { class: "run card" }, element("div", {}, ...parts));
  }

  draw(title, chosen) {
    const { dataset, frame, isSlow } = this.trainer;
    const run = frame.runs[this.index];
    setText(this.#title, title);
    setText(this.#status, run.stopped);
    this.root.classList.toggle("has-one-layer", run.layers.length === 1);
    const widest = Math.max(...run.saved.parameters.map((array) => array.length));
    this.root.style.setProperty("--network-share", `${0.8 + 0.055 * widest}fr`); // of the height, beside the plot's 1
    this.#buildLegend(dataset);
    this.#hollow.hidden = !run.validation;
    this.#ringed.hidden = !run.batch.length;
    setText(this.#axes, this.trainer.settings.names ? `Across: ${dataset.axes[0]}. Up: ${dataset.axes[1]}.` : "");
    this.network.draw(run, !dataset.classes.length, chosen, isSlow);
    this.plot.draw(dataset, run, this.#earlierLine(run), isSlow);
    this.#chart.draw(this.trainer, this.index);
  }

  // Return a perceptron as it was before its line last moved, unless the run has since gone back.
  #earlierLine(run) {
    const { now } = this.#line;
    const isOnward = now && run.layers[0].activation === "step" && run.saved.updates >= Math.max(1, now.saved.updates);
    if (!isOnward) this.#line.earlier = null;
    else if (run.surfaces !== now.surfaces) this.#line.earlier = now.layers[0].activation === "step" ? now : null;
    this.#line.now = run;
    return this.#line.earlier;
  }

  #resize(layer, change) {
    this.trainer.change(({ settings }) => {
      const sizes = settings.hidden.split(",").map(Number);
      sizes[layer - 1] += change;
      return { hidden: sizes.join() };
    });
  }

  #pointsAfter({ points, classes, limits }, [x, y]) {
    if (this.#brush !== ERASE) return [...points, [x, y, classes.length ? this.#brush : 0, 0]];
    const reach = REACH * (limits[1] - limits[0]);
    return points.filter((point) => Math.hypot(point[0] - x, point[1] - y) > reach);
  }

  #buildLegend(dataset) {
    const { settings } = this.trainer;
    const names = dataset.classes.length ? [...dataset.classes] : [undefined, "Point"];
    if (settings.data === "own" && settings.model === "network" && !settings.names) names[2] = "Class 2";
    if (this.#legendFor === JSON.stringify(names)) return; // new buttons would lose the keyboard's focus
    this.#legendFor = JSON.stringify(names);

    const brushes = [...names.entries(), [ERASE, "Erase"]].filter(([, name]) => name !== undefined);
    if (!brushes.some(([brush]) => brush === this.#brush)) this.#brush = 1;
    const buttons = brushes.map(([brush, name]) => {
      const pick = () => {
        this.#brush = brush;
        for (const each of buttons) each.ariaPressed = String(each === made);
      };
      const made = button(name, pick, { class: `brush-${brush}`, title: name, "aria-pressed": String(brush === this.#brush) });
      return made;
    });
    const clear = button("Clear", () => this.trainer.change({ points: [] }), { title: "Remove every point" });
    this.#legend.replaceChildren(...buttons, clear, element("div", {}, this.#hollow, this.#ringed), this.#axes);
  }
}
