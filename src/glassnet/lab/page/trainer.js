// The Train page's state, and its past. Python does the training: this asks for it, one call at a time.

import { call } from "./python.js";

const MOST_MOMENTS = 1200;
const SECONDS_A_FRAME = 0.016;

export class Trainer {
  settings = {};
  saved = null; // Python's state of each run; null while they are as the settings begin them
  frame = null; // Python's last reply
  dataset = null;
  unused = [];
  moments = []; // the frames so far, for the loss curves and for rewinding
  cursor = 0;
  isPlaying = false;
  #hasChanged = false; // since the moment at the cursor
  #queue = Promise.resolve();
  #playing = 0; // tells one press of Play from the next

  constructor(onChange, onError) {
    this.onChange = onChange;
    this.onError = onError;
  }

  // Start again, with new settings and perhaps the runs from a link.
  load(settings, saved = null) {
    this.pause();
    return this.#inTurn(() => this.#begin(settings, saved));
  }

  restart(changes = {}) {
    return this.#inTurn(() => this.#begin({ ...this.settings, ...changes }, null));
  }

  // Change settings in mid-run. `changes` may be a function of the state, which is called when its turn comes.
  change(changes) {
    return this.#inTurn(async () => {
      const given = typeof changes === "function" ? changes(this) : changes;
      const isForking = "compare" in given; // the second run begins as a copy of the first
      await this.#redraw({ ...this.settings, ...given }, isForking ? this.saved?.slice(0, 1) : this.saved);
      if (isForking) {
        for (const moment of this.moments) {
          moment.saved = moment.saved?.slice(0, 1);
          moment.scores = moment.scores.slice(0, 1);
        }
      }
      if (this.frame.is_new) this.#forgetPast();
      else this.#hasChanged ||= !("speed" in given);
    });
  }

  // `source` is null for the neuron's bias. Layer 1 is the first after the inputs.
  setWeight({ run, layer, unit, source }, value) {
    return this.#inTurn(async () => {
      const saved = structuredClone(this.frame.runs.map((each) => each.saved));
      const [weights, biases] = saved[run].parameters.slice(2 * layer - 2);
      const row = source === null ? biases : weights[source];
      row[unit] = value;
      await this.#redraw(this.settings, saved);
      this.#hasChanged = true;
    });
  }

  step() {
    this.pause();
    return this.#inTurn(() => this.#advance(1));
  }

  // Go to a moment. The settings stay as they are, but for the layers, which belong to the weights.
  rewind(toCursor) {
    this.pause();
    return this.#inTurn(async () => {
      const cursor = Math.min(Math.max(toCursor(this.cursor), 0), this.moments.length - 1);
      const moment = this.moments[cursor];
      await this.#redraw({ ...this.settings, hidden: moment.hidden }, moment.saved);
      this.cursor = cursor;
      this.#hasChanged = false;
    });
  }

  async play() {
    const press = ++this.#playing;
    this.isPlaying = true;
    this.onChange();
    let owed = 1; // updates that are due
    let last = performance.now();
    while (press === this.#playing) {
      const now = performance.now();
      owed += (Math.min(now - last, 200) / 1000) * this.#updatesASecond();
      last = now;
      const updates = Math.floor(owed);
      owed -= updates;
      // The next frame is worked out while this one is drawn.
      const advancing = updates ? this.#inTurn(() => press === this.#playing && this.#advance(updates)) : null;
      await Promise.all([advancing, new Promise(requestAnimationFrame)]);
    }
  }

  pause() {
    this.#playing += 1;
    this.isPlaying = false;
    this.onChange();
  }

  // Whether single updates can be followed by eye.
  get isSlow() {
    return !this.isPlaying || this.#updatesASecond() <= 4;
  }

  #updatesASecond() {
    const speed = this.settings.speed;
    if (speed === "fastest") return 1e7;
    return parseInt(speed) * (speed.endsWith("epochs") ? this.frame.runs[0].updates_per_epoch : 1);
  }

  // Run a job after those before it, and resolve to whether it worked. One that fails leaves the state as it was.
  #inTurn(job) {
    this.#queue = this.#queue.then(async () => {
      try {
        await job();
        return true;
      } catch (error) {
        this.pause();
        this.onError(error);
        return false;
      } finally {
        this.onChange();
      }
    });
    return this.#queue;
  }

  async #begin(settings, saved) {
    await this.#redraw(settings, saved);
    this.#forgetPast();
  }

  async #redraw(settings, saved = null) {
    const frame = await call("frame", { settings, saved });
    this.settings = settings;
    this.frame = frame;
    this.dataset = frame.dataset;
    this.unused = frame.unused;
    this.saved = frame.is_new ? null : frame.runs.map((run) => run.saved);
  }

  async #advance(updates) {
    const frame = await call("frame", { settings: this.settings, saved: this.saved, updates, seconds: SECONDS_A_FRAME });
    const hasMoved = frame.runs.some((run, index) => run.saved.updates !== this.frame.runs[index].saved.updates);
    if (hasMoved) {
      this.moments.length = this.cursor + 1;
      if (this.#hasChanged) this.#remember(true);
      this.saved = frame.runs.map((run) => run.saved);
    }
    this.frame = frame;
    if (hasMoved) this.#remember(false);
    if (frame.runs.every((run) => run.stopped)) this.pause();
  }

  #forgetPast() {
    this.moments = [];
    this.#remember(false);
  }

  #remember(isChange) {
    if (this.moments.length >= MOST_MOMENTS) this.#thinPast();
    const scores = this.frame.runs.map((run) => ({
      progress: run.progress,
      training: run.training?.loss,
      validation: run.validation?.loss,
    }));
    this.moments.push({ saved: this.saved, hidden: this.settings.hidden, scores, isChange });
    this.cursor = this.moments.length - 1;
    this.#hasChanged = false;
  }

  // Drop old moments that are close together, so that those left are spread over the whole run.
  #thinPast() {
    const progressAt = (moment) => Math.max(...moment.scores.map((score) => score.progress));
    const recent = this.moments.splice(-MOST_MOMENTS / 4);
    const gap = (progressAt(recent[0]) - progressAt(this.moments[0])) / (MOST_MOMENTS / 2);
    let next = -Infinity;
    const old = this.moments.filter((moment) => {
      if (progressAt(moment) < next && !moment.isChange) return false;
      next = progressAt(moment) + gap;
      return true;
    });
    this.moments = [...old, ...recent];
  }
}
