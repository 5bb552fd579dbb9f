// The network: a heat map in each neuron, a line for each weight, and under each layer the size of its gradient.

import { button, element, setText } from "./dom.js";
import { FOCUS, INK, MINUS, PLUS, blank, brief, decode, paintClass, paintProfile, paintSigned, rem } from "./paint.js";

const MOST_LABELS = 6; // between two layers; with more weights, only the chosen one is labelled
const DECADES = 7; // that a gradient's bar spans, down from 1
const STATES = ["dead", "saturated", "dropped"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class NetworkView {
  #edges = element("canvas", { class: "edges" });
  #layers = element("div", { class: "layers" });
  root = element("div", { class: "network-view", role: "group", "aria-label": "The network" }, this.#layers);
  #builtFor = "";
  #columns = [];

  // `onChoose` gets {layer, unit, source}, where `source` is null for a whole neuron.
  constructor(onChoose, onResize, mostNeurons) {
    Object.assign(this, { onChoose, onResize, mostNeurons });
    this.#edges.addEventListener("click", (event) => {
      const edge = this.#edgeAt(event);
      if (edge) onChoose(edge);
    });
    this.#edges.addEventListener("pointermove", (event) => {
      this.#edges.style.cursor = this.#edgeAt(event) ? "pointer" : "";
    });
  }

  draw(run, isCurve, chosen, isSlow) {
    const weights = run.saved.parameters.filter((_, index) => index % 2 === 0);
    const biases = run.saved.parameters.filter((_, index) => index % 2 === 1);
    const sizes = [weights[0].length, ...weights.map((matrix) => matrix[0].length)];
    if (this.#builtFor !== String(sizes)) this.#build(sizes);
    this.#fit(sizes);
    const biasName = run.layers[0].activation === "step" ? "b" : "θ"; // as in the working
    this.#drawEdges(weights, biases, biasName, chosen);
    this.#columns.forEach((column, layer) => {
      decode(run.maps[layer], Int8Array, sizes[layer]).forEach((map, unit) => {
        const canvas = column.neurons[unit].firstChild;
        if (isCurve) paintProfile(canvas, map);
        else if (layer === weights.length && sizes[layer] > 1) paintClass(canvas, map, unit);
        else paintSigned(canvas, map);
      });
      if (layer) this.#describe(column, layer, run.layers[layer - 1], chosen, isSlow);
    });
    this.root.classList.toggle("has-gradients", run.layers[0].gradient !== null);
  }

  focus({ layer, unit }) {
    this.#columns[layer]?.neurons[unit]?.focus();
  }

  #build(sizes) {
    const focused = this.root.contains(document.activeElement) ? document.activeElement.dataset.name : null;
    this.#builtFor = String(sizes);
    let number = 0;
    this.#columns = sizes.map((size, layer) => {
      const neurons = Array.from({ length: size }, (_, unit) => this.#makeNeuron(layer, unit, ++number, size));
      const title = element("span", {}, layer ? "" : "inputs");
      const isHidden = layer > 0 && layer < sizes.length - 1;
      const head = element("div", { class: "head" }, title, isHidden ? this.#makeResizer(layer, size) : "");
      const [bar, gradient, stuck] = [element("i"), element("span"), element("b")];
      const below = layer ? [element("div", { class: "bar" }, bar), gradient, stuck] : ["gradient size"];
      const foot = element("div", { class: "foot" }, ...below);
      const root = element("div", { class: "column" }, head, element("div", { class: "neurons" }, ...neurons), foot);
      return { root, neurons, title, bar, gradient, stuck };
    });
    this.#columns[1].neurons[0].tabIndex = 0; // one stop for Tab; the arrow keys reach the rest
    this.#layers.replaceChildren(this.#edges, ...this.#columns.map((column) => column.root));
    if (focused) this.root.querySelector(`[data-name="${focused}"]`)?.focus();
  }

  #makeNeuron(layer, unit, number, size) {
    const canvas = element("canvas");
    if (!layer) return element("div", { class: "neuron" }, canvas, element("span", {}, size > 1 ? `x${"₁₂"[unit]}` : "x"));
    const neuron = button(canvas, () => this.onChoose({ layer, unit, source: null }), { class: "neuron", tabindex: -1 });
    neuron.append(element("span", {}, number));
    neuron.dataset.number = number;
    neuron.addEventListener("keydown", (event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      const [across, down] = ARROWS[event.key];
      const neurons = this.#columns[Math.max(1, layer + across)]?.neurons ?? [];
      neurons[Math.min(unit + down, neurons.length - 1)]?.focus();
    });
    return neuron;
  }

  #makeResizer(layer, size) {
    const make = (sign, change, verb, isPossible) =>
      button(sign, () => isPossible && this.onResize(layer, change), {
        "aria-label": `${verb} hidden layer ${layer}`,
        "aria-disabled": String(!isPossible), // a disabled button would lose the keyboard's focus
        "data-name": `${layer} ${change}`,
      });
    const remove = make("−", -1, "Remove a neuron from", size > 1);
    const add = make("+", 1, "Add a neuron to", size < this.mostNeurons);
    return element("div", { class: "resizer", "data-hideable": "neurons", "data-label": "Adding neurons" }, remove, add);
  }

  // Make the neurons as large as there is room for.
  #fit(sizes) {
    const { clientWidth, clientHeight } = this.#columns[0].neurons[0].parentElement;
    const side = Math.floor(Math.min((0.88 * clientHeight) / Math.max(...sizes), 0.5 * clientWidth, 5.5 * rem()));
    this.root.style.setProperty("--side", `${side}px`);
    this.root.classList.toggle("is-tight", side < 2 * rem());
  }

  #describe(column, layer, facts, chosen, isSlow) {
    setText(column.title, facts.activation.replace("leaky_relu", "leaky").replace("relu", "ReLU").replace("identity", "linear"));
    if (facts.gradient !== null) {
      column.bar.style.width = `${100 * Math.min(1, Math.max(0, 1 + Math.log10(facts.gradient) / DECADES))}%`;
      setText(column.gradient, brief(facts.gradient, facts.gradient < 0.001 ? 1 : 2));
    }
    const stuck = ["dead", "saturated"].filter((state) => facts[state].length);
    setText(column.stuck, stuck.map((state) => `${facts[state].length} ${state}`).join());
    column.neurons.forEach((neuron, unit) => {
      const states = STATES.filter((state) => facts[state].includes(unit) && (isSlow || state !== "dropped"));
      const isChosen = chosen?.layer === layer && chosen.unit === unit;
      const className = ["neuron", ...states, isChosen ? "chosen" : ""].join(" ");
      if (neuron.className === className) return;
      neuron.className = className;
      neuron.ariaLabel = neuron.title = [`Neuron ${neuron.dataset.number}`, ...states].join(", ");
    });
  }

  #drawEdges(weights, biases, biasName, chosen) {
    const { context } = blank(this.#edges);
    const scale = rem() / 16;
    const boxes = this.#columns.map((column) => column.neurons.map(boxOf));
    const labels = [];
    this.lines = [];
    weights.forEach((matrix, index) => {
      const layer = index + 1;
      const count = matrix.length * matrix[0].length;
      const thickest = scale * (count > 30 ? 3.5 : 6);
      const hasRoom = count <= MOST_LABELS && boxes[layer][0].left - boxes[index][0].right > 90 * scale;
      const along = matrix.length >= matrix[0].length ? 0.3 : 0.7; // toward the end where the lines are further apart
      boxes[layer].forEach((box, unit) => {
        const place = [(box.left + box.right) / 2, box.bottom + 12 * scale];
        if (hasRoom && this.#hasRoomBelow(layer)) labels.push([`${biasName} ${twoPlaces(biases[index][unit])}`, ...place, false]);
      });
      matrix.forEach((row, source) => {
        row.forEach((weight, unit) => {
          const from = boxes[index][source];
          const to = boxes[layer][unit];
          const line = { layer, unit, source, x0: from.right, y0: from.middle, x1: to.left, y1: to.middle };
          this.lines.push(line);
          const isLit = chosen?.layer === layer && chosen.unit === unit && (chosen.source ?? source) === source;
          const strength = Math.tanh(Math.abs(weight) / 1.5);
          context.globalAlpha = isLit ? 1 : (0.35 + 0.6 * strength) * (chosen ? 0.3 : 1);
          context.strokeStyle = weight < 0 ? MINUS : PLUS;
          context.lineWidth = scale * (isLit ? 1.5 : 0.7) + thickest * strength;
          context.setLineDash(weight < 0 ? [9 * scale, 4 * scale] : []);
          context.beginPath();
          context.moveTo(line.x0, line.y0);
          context.lineTo(line.x1, line.y1);
          context.stroke();
          const isOpen = isLit && chosen.source !== null;
          const place = [line.x0 + along * (line.x1 - line.x0), line.y0 + along * (line.y1 - line.y0)];
          if (hasRoom || isOpen) labels.push([twoPlaces(weight), ...place, isOpen]);
        });
      });
    });
    context.globalAlpha = 1;
    for (const label of labels) drawLabel(context, ...label, scale);
  }

  #hasRoomBelow(layer) {
    const { neurons } = this.#columns[layer];
    return neurons[0].parentElement.clientHeight / neurons.length - neurons[0].offsetHeight > 2.6 * rem();
  }

  // Return the weight whose line is nearest the pointer, if any is near.
  #edgeAt({ offsetX: x, offsetY: y }) {
    let nearest = null;
    let least = 12;
    for (const { layer, unit, source, x0, y0, x1, y1 } of this.lines) {
      const distance = Math.abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / Math.hypot(x1 - x0, y1 - y0);
      if (x < x0 || x > x1 || distance >= least) continue;
      least = distance;
      nearest = { layer, unit, source };
    }
    return nearest;
  }
}

function boxOf({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) {
  return { left: offsetLeft, right: offsetLeft + offsetWidth, middle: offsetTop + offsetHeight / 2, bottom: offsetTop + offsetHeight };
}

function twoPlaces(weight) {
  return Math.abs(weight) < 1000 ? weight.toFixed(2).replace("-", "−") : brief(weight);
}

// On a plate, or a dashed line behind it could pass for a minus sign.
function drawLabel(context, text, x, y, isOpen, scale) {
  context.font = `${isOpen ? "bold " : ""}${15 * scale}px system-ui`;
  const width = context.measureText(text).width + 8 * scale;
  context.fillStyle = "white";
  context.fillRect(x - width / 2, y - 10 * scale, width, 20 * scale);
  context.fillStyle = isOpen ? FOCUS : INK;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillText(text, x, y + 1);
}
