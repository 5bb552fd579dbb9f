// The panel that opens up a neuron or a weight: its numbers, to edit, and `explain`'s lines for the next update.

import { button, element, say } from "./dom.js";
import { call } from "./python.js";

const LARGEST_WEIGHT = 1000;

export class Working {
  #title = element("h2", { tabindex: -1 });
  #place = element("p", { class: "place" });
  #weights = element("div", { class: "weights", "data-hideable": "weights", "data-label": "Editing weights" });
  #lines = element("div", { class: "lines", tabindex: 0, role: "group", "aria-label": "The working" });
  #shownFor = [];
  #isAsking = false;
  #isOpening = false;
  #editors = [];
  #editorsFor = "";
  chosen = null; // {run, layer, unit, source}

  constructor(trainer, onChange, onClose) {
    Object.assign(this, { trainer, onChange });
    const head = element("header", {}, this.#title, this.#place, button("Close", onClose));
    const onkeydown = (event) => event.key === "Escape" && onClose();
    this.root = element("aside", { class: "working card", hidden: true, onkeydown }, head, this.#weights, this.#lines);
  }

  open(chosen) {
    this.chosen = chosen;
    this.#isOpening = true;
    this.trainer.pause();
  }

  close() {
    this.chosen = null;
    this.onChange();
  }

  draw() {
    const { frame, isSlow } = this.trainer;
    if (this.chosen && this.#valuesOf(frame).at(this.chosen.source ?? -1) === undefined) this.chosen = null;
    this.root.hidden = !this.chosen;
    this.root.classList.toggle("is-stale", !isSlow);
    const isCurrent = this.#shownFor[0] === frame && this.#shownFor[1] === this.chosen;
    if (this.chosen && isSlow && !isCurrent && !this.#isAsking) this.#ask();
  }

  // The chosen neuron's weights and then its bias, or nothing if it has been removed.
  #valuesOf(frame, { run, layer, unit, source } = this.chosen) {
    const [weights, biases] = frame.runs[run]?.saved.parameters.slice(2 * layer - 2) ?? [];
    if (!weights || unit >= biases.length || source >= weights.length) return [];
    return [...weights.map((row) => row[unit]), biases[unit]];
  }

  async #ask() {
    const { frame, settings } = this.trainer;
    const chosen = this.chosen;
    this.#shownFor = [frame, chosen];
    this.#isAsking = true;
    try {
      const reply = await call("working", { settings, saved: frame.runs.map((run) => run.saved), ...chosen });
      this.#show(reply, chosen, this.#valuesOf(frame, chosen));
    } catch (error) {
      say(error.message);
      this.chosen = null;
    }
    this.#isAsking = false;
    this.onChange();
  }

  #show(reply, chosen, values) {
    this.#title.innerHTML = reply.title;
    this.#place.textContent = reply.place;
    const editorsFor = JSON.stringify([chosen, reply.parameters]);
    if (editorsFor !== this.#editorsFor) this.#buildEditors(reply.parameters, chosen);
    this.#editorsFor = editorsFor;
    this.#editors.forEach((input, index) => {
      if (input !== document.activeElement) input.value = Number(values[index].toFixed(4));
    });

    const wasOpen = new Map([...this.#lines.children].map((details) => [details.dataset.title, details.open]));
    const sections = reply.sections.map(({ title, html, is_folded }) => {
      const open = wasOpen.get(title) ?? !is_folded;
      const body = element("div");
      body.innerHTML = html;
      return element("details", { open, "data-title": title }, element("summary", {}, title), body);
    });
    this.#lines.replaceChildren(...sections);
    if (this.#isOpening) this.#title.focus();
    this.#isOpening = false;
  }

  #buildEditors(names, chosen) {
    const fields = names.map((html, index) => {
      const source = index < names.length - 1 ? index : null;
      const isOpen = source !== null && source === chosen.source;
      const name = button("", () => this.open({ ...chosen, source: isOpen ? null : source }));
      name.innerHTML = html;
      name.ariaPressed = String(isOpen);
      name.title = source === null || isOpen ? "Show the whole neuron" : "Show this weight alone";
      const label = `${source === null ? "Bias" : "Weight"} ${name.textContent}`;
      const input = element("input", { type: "number", step: 0.1, "aria-label": label });
      input.addEventListener("input", () => {
        const value = input.valueAsNumber;
        if (Math.abs(value) <= LARGEST_WEIGHT) this.trainer.setWeight({ ...chosen, source }, value);
        else if (!Number.isNaN(value)) say(`A weight must be from −${LARGEST_WEIGHT} to ${LARGEST_WEIGHT}.`);
      });
      return element("div", {}, name, input);
    });
    this.#editors = fields.map((field) => field.lastChild);
    this.#weights.replaceChildren(...fields);
  }
}
