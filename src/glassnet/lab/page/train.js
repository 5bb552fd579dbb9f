// The Train page: it puts the presets, the controls, the runs and the working together.

import { Controls } from "./controls.js";
import { button, element, say, setText } from "./dom.js";
import { brief } from "./paint.js";
import { call } from "./python.js";
import { RunCard } from "./run-card.js";
import { Trainer } from "./trainer.js";
import { Working } from "./working.js";

const INVITATION = "Press Play, and change anything as it runs. Choose a neuron or a weight to see its arithmetic.";

export async function start(section, params, setLink) {
  const page = new TrainPage(section, await call("options"), setLink);
  let linked;
  try {
    linked = await call("read_link", { query: params.toString() });
  } catch (error) {
    linked = await call("read_link", { query: "" });
    say(`This link cannot be used, so the lab has its usual settings. The fault: ${error.message}`);
  }
  await page.load(linked);
  page.draw();
}

class TrainPage {
  #preset = "";
  #isDrawingSoon = false;
  #frames = 0;
  #drawn = {};
  #linkTimer = 0;
  #watch = element("p", { class: "watch" });

  constructor(section, options, setLink) {
    Object.assign(this, { section, options, setLink });
    const drawSoon = () => this.#drawSoon();
    this.trainer = new Trainer(drawSoon, (error) => say(error.message));
    this.controls = new Controls(this.trainer, options, () => (this.#preset = ""));
    this.working = new Working(this.trainer, drawSoon, () => this.#closeWorking());
    const choose = (chosen) => this.working.open(chosen);
    this.cards = [0, 1].map((index) => new RunCard(this.trainer, index, choose, options.most_neurons));
    const panels = element("div", { class: "panels" }, ...this.cards.map((card) => card.root), this.working.root);
    const lesson = element("div", { class: "lesson" }, this.#makePresets(), this.#watch);
    section.append(lesson, this.#makePlayback(), panels, this.controls.root);
    new ResizeObserver(drawSoon).observe(panels);
    document.getElementById("share").onclick = () => this.trainer.pause(); // so that the link holds what is seen
  }

  async load({ preset, settings, saved }) {
    if (await this.trainer.load(settings, saved)) this.#preset = preset;
    this.working.close();
  }

  draw() {
    const { trainer, working } = this;
    if (!trainer.frame) return;
    if (this.section.hidden || !this.section.isConnected) {
      if (trainer.isPlaying) trainer.pause();
      return;
    }
    const isNewFrame = this.#drawn.frame !== trainer.frame;
    const hasNewSettings = this.#drawn.settings !== trainer.settings;
    // A menu that is open would be disturbed by each frame of training.
    if (!trainer.isPlaying || hasNewSettings) this.#drawControls();
    const hasComeToRest = !trainer.isPlaying && (isNewFrame || this.#drawn.isPlaying);
    // The link that opened the page stays until something changes, so that a mistyped one can be mended.
    if (this.#drawn.frame && (hasComeToRest || hasNewSettings)) this.#updateLinkSoon();
    this.#drawn = { frame: trainer.frame, settings: trainer.settings, isPlaying: trainer.isPlaying };
    this.#drawPlayback();
    working.draw();

    const runs = trainer.frame.runs.length;
    for (const [index, card] of this.cards.entries()) {
      card.root.hidden = working.chosen ? working.chosen.run !== index : index >= runs;
    }
    for (const [index, card] of this.cards.entries()) {
      const title = runs > 1 ? `${"AB"[index]} · ${this.controls.difference(index)}` : "";
      if (!card.root.hidden) card.draw(title, working.chosen);
    }
    if (isNewFrame) this.section.dataset.frames = ++this.#frames;
  }

  #drawSoon() {
    if (this.#isDrawingSoon) return;
    this.#isDrawingSoon = true;
    requestAnimationFrame(() => {
      this.#isDrawingSoon = false;
      this.draw();
    });
  }

  #closeWorking() {
    const { chosen } = this.working;
    this.working.close();
    this.cards[chosen.run].network.focus(chosen);
  }

  #makePresets() {
    const groups = new Map();
    for (const [name, preset] of Object.entries(this.options.presets)) {
      if (!groups.has(preset.group)) groups.set(preset.group, element("optgroup", { label: preset.group }));
      groups.get(preset.group).append(element("option", { value: name }, preset.title));
    }
    const onchange = () => {
      const preset = this.presets.value;
      this.load({ preset, settings: this.options.presets[preset]?.settings ?? this.options.defaults });
    };
    const attributes = { id: "preset", "aria-label": "Preset", "data-hideable": "presets", "data-label": "Presets", onchange };
    this.presets = element("select", attributes, element("option", { value: "" }), ...groups.values());
    return this.presets;
  }

  #makePlayback() {
    const { trainer } = this;
    const toggle = () => (trainer.isPlaying ? trainer.pause() : trainer.play());
    this.play = button("Play", toggle, { id: "play", class: "primary" });
    this.timeline = element("input", { id: "timeline", type: "range", min: 0, "aria-label": "Rewind" });
    this.timeline.addEventListener("input", () => this.#rewindToTimeline());
    this.epoch = element("b", { id: "epoch" });
    this.rate = element("span", { id: "rate" });
    return element(
      "div",
      { class: "playback" },
      this.play,
      button("Step", () => trainer.step(), { id: "step", title: "Make one update" }),
      button("Back", () => trainer.rewind((cursor) => cursor - 1), { id: "back", title: "Go back one frame" }),
      button("Restart", () => trainer.restart(), { id: "restart", title: "Go back to the first weights" }),
      this.timeline,
      element("p", { class: "counter" }, "Epoch ", this.epoch, this.rate),
      this.controls.speed,
    );
  }

  // While the handle is dragged, go straight to where it has got to.
  async #rewindToTimeline() {
    if (this.isRewinding) return;
    this.isRewinding = true;
    let hasWorked = true;
    do {
      const wanted = this.timeline.valueAsNumber;
      hasWorked = await this.trainer.rewind(() => wanted);
    } while (hasWorked && this.trainer.cursor !== this.timeline.valueAsNumber);
    this.isRewinding = false;
  }

  #drawControls() {
    this.controls.draw();
    const preset = this.options.presets[this.#preset];
    const isChanged = Object.entries(preset?.settings ?? {}).some(([name, value]) => this.trainer.settings[name] !== value);
    // A menu's chosen entry cannot be chosen again, so a preset that has been changed is shown in another.
    setText(this.presets.firstChild, isChanged ? `Changed: ${preset.title}` : "Choose a preset…");
    this.presets.value = isChanged ? "" : this.#preset;
    setText(this.#watch, preset?.watch ?? INVITATION);
  }

  #drawPlayback() {
    const { frame, isPlaying, isSlow, moments, cursor, unused } = this.trainer;
    setText(this.play, isPlaying ? "Pause" : "Play");
    const progress = Math.max(...frame.runs.map((run) => run.progress));
    const places = isSlow && progress % 1 ? 2 : 0;
    setText(this.epoch, progress.toLocaleString("en", { maximumFractionDigits: places, roundingMode: "floor" }));
    const rates = new Set(frame.runs.map((run) => brief(run.rate, 2)));
    setText(this.rate, unused.includes("decay") ? "" : `η ${[...rates].join(" and ")}`);
    if (this.isRewinding) return;
    this.timeline.max = moments.length - 1;
    this.timeline.value = cursor;
    this.timeline.ariaValueText = `Epoch ${this.epoch.textContent}`;
  }

  #updateLinkSoon() {
    clearTimeout(this.#linkTimer);
    this.#linkTimer = setTimeout(async () => {
      const { settings, saved } = this.trainer;
      // If Python is out of reach, the action that led here has said so.
      const query = await call("write_link", { preset: this.#preset, settings, saved }).catch(() => null);
      if (query !== null) this.setLink(query);
    }, 150);
  }
}
