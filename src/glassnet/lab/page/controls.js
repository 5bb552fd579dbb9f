// The Train page's menus. Python says which there are, and what they offer.

import { button, element, say } from "./dom.js";
import { chooseCsv } from "./upload.js";

const GROUPS = { data: "Data", network: "Network", training: "Training", compare: "Side by side" };

export class Controls {
  #selects = {};
  #rows = {};

  // `onLeavePreset` is called when the data or the model changes, after which a preset's sentence does not hold.
  constructor(trainer, options, onLeavePreset) {
    Object.assign(this, { trainer, options, onLeavePreset });
    const groups = {};
    for (const [name, title] of Object.entries(GROUPS)) {
      const hideable = { "data-hideable": `${name}-group`, "data-label": `All of “${title}”` };
      groups[name] = element("fieldset", hideable, element("legend", {}, title));
    }
    for (const [name, menu] of Object.entries(options.menus)) {
      const row = this.#makeMenu(name, menu.label, menu.choices, (value) => this.#choose(name, value));
      groups[menu.group]?.append(row);
    }
    const counts = Array.from({ length: options.most_layers + 1 }, (_, count) => [count, count]);
    this.#rows.model.after(this.#makeMenu("hidden", "Hidden layers", counts, (count) => this.#setLayers(Number(count))));

    const differing = Object.entries(options.menus).filter(([, menu]) => menu.can_differ);
    const comparisons = [["", "One run"], ...differing.map(([name, menu]) => [name, menu.label])];
    groups.compare.append(
      this.#makeMenu("compare", "Differ in", comparisons, (name) => this.#compare(name)),
      this.#makeMenu("other", "Run B has", [], (other) => this.#apply({ other })),
    );
    groups.data.firstChild.after(button("Open CSV…", () => this.#openCsv(), { "data-hideable": "csv", "data-label": "Open CSV" }));
    const reseed = () => trainer.restart({ seed: String(Number(trainer.settings.seed) + 1) });
    groups.network.firstChild.after(button("New weights", reseed, { "data-hideable": "seed", "data-label": "New weights" }));
    this.root = element("form", { class: "controls", "aria-label": "Settings" }, ...Object.values(groups));
    this.speed = this.#rows.speed;
  }

  draw() {
    const { settings, unused } = this.trainer;
    const shown = { ...settings, hidden: String(settings.hidden.split(",").filter(Boolean).length) };
    if (settings.points) shown.data = "own"; // and the points that these began as can be chosen again
    if (unused.includes(settings.compare)) shown.compare = "";
    const choicesForB = this.options.menus[settings.compare]?.choices ?? [];
    if (this.choicesForB !== choicesForB) this.#selects.other.replaceChildren(...optionsFor(choicesForB));
    this.choicesForB = choicesForB;
    for (const [name, select] of Object.entries(this.#selects)) {
      const value = shown[name];
      // A link may give a number that the menu lacks.
      if (![...select.options].some((option) => option.value === value)) select.append(...optionsFor([[value, value]]));
      select.value = value;
      this.#rows[name].hidden = unused.includes(name) || (name === "other" && !shown.compare);
    }
    for (const option of this.#selects.compare.options) option.disabled = unused.includes(option.value);
  }

  // Say how a run differs from the other, as "Activation: ReLU".
  difference(index) {
    const { settings } = this.trainer;
    const menu = this.options.menus[settings.compare];
    const value = index ? settings.other : settings[settings.compare];
    return `${menu.label}: ${new Map(menu.choices).get(value) ?? value}`;
  }

  #makeMenu(name, label, choices, onChoose) {
    const select = element("select", { name, onchange: () => onChoose(select.value) }, ...optionsFor(choices));
    this.#selects[name] = select;
    this.#rows[name] = element("label", { "data-hideable": name, "data-label": label }, element("span", {}, label), select);
    return this.#rows[name];
  }

  async #choose(name, value) {
    if (name === "data") await this.#beginWith({ data: value, points: null, names: null });
    else if (name === "model") await this.#beginWith({ model: value, compare: "", other: "" });
    else await this.#apply({ [name]: value });
  }

  async #beginWith(changes) {
    const hasWorked = await this.trainer.restart(changes);
    if (hasWorked) this.onLeavePreset();
    return hasWorked;
  }

  // Training goes on through a change, unless that is to its first weights.
  #apply(changes) {
    const compared = changes.compare ?? this.trainer.settings.compare;
    const isOfFirstWeights = "init" in changes || ("other" in changes && compared === "init");
    return isOfFirstWeights ? this.trainer.restart(changes) : this.trainer.change(changes);
  }

  #setLayers(count) {
    const sizes = this.trainer.settings.hidden.split(",").filter(Boolean);
    const hidden = Array.from({ length: count }, (_, layer) => sizes[layer] ?? sizes.at(-1) ?? 4);
    this.trainer.restart({ hidden: hidden.join() });
  }

  // Run B begins with the choice after run A's.
  #compare(compare) {
    const values = this.options.menus[compare]?.choices.map(([value]) => value) ?? [""];
    const next = values.indexOf(this.trainer.settings[compare]) + 1;
    this.#apply({ compare, other: values[next % values.length] });
  }

  async #openCsv() {
    const chosen = await chooseCsv();
    if (!chosen) return;
    const { notice, ...changes } = chosen;
    const hasTwoClasses = changes.names.length === 4;
    if (!hasTwoClasses) changes.model = "network";
    if (await this.#beginWith(changes)) say(notice);
  }
}

function optionsFor(choices) {
  return choices.map(([value, label]) => element("option", { value }, label));
}
