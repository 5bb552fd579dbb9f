// A run's training and validation loss, by epoch.

import { element, setText } from "./dom.js";
import { FOCUS, INK, RULE, SOFT, blank, brief, rem } from "./paint.js";

const STYLES = { training: [INK, []], validation: [FOCUS, [6, 4]] };
const MOST_GROWTH = 6; // over the first loss. A higher axis would flatten all that came before
const EARLY = 0.1; // the share of a run in which a spike may leave the chart, for the sake of all that came after

export class Chart {
  #title = element("b");
  #figures = { training: element("span", { class: "training" }), validation: element("span", { class: "validation" }) };
  #canvas = element("canvas", { role: "img", "aria-label": "The loss by epoch" });
  root = element("figure", { class: "chart" }, element("figcaption", {}, this.#title, ...Object.values(this.#figures)), this.#canvas);

  draw({ frame, moments, cursor }, index) {
    const run = frame.runs[index];
    setText(this.#title, run.loss_name);
    for (const [name, figure] of Object.entries(this.#figures)) {
      const score = run[name];
      figure.hidden = !score;
      if (!score) continue;
      const right = score.accuracy === null ? "" : `, ${Math.floor(100 * score.accuracy + 1e-9)}% right`;
      setText(figure, `${name} ${brief(score.loss)}${right}`);
    }

    // Two runs share their axes, unless their losses are of different kinds.
    const scoresOf = (which) => moments.map((moment) => moment.scores[which] ?? moment.scores[0]);
    const alike = frame.runs.flatMap((other, which) => (other.loss_name === run.loss_name ? [scoresOf(which)] : []));
    const scores = scoresOf(index);
    const first = scores[0].progress;
    const last = Math.max(first + 1, ...alike.flat().map((score) => score.progress));
    const since = Math.min(first + EARLY * (last - first), run.progress);
    const later = alike.flat().filter((score) => score.progress >= since);
    const lowestStart = Math.min(...alike.map(([start]) => largerLoss(start)));
    const ceiling = MOST_GROWTH * (scores[0].training || Infinity);
    const highest = Math.min(Math.max(lowestStart, ...later.map(largerLoss)), ceiling);

    const { context, width, height } = blank(this.#canvas);
    const unit = rem();
    const box = { left: 2.6 * unit, right: width - 0.5 * unit, top: 0.5 * unit, bottom: height - 1.2 * unit };
    const top = roundedUp(highest || 1);
    const x = (progress) => box.left + ((box.right - box.left) * (progress - first)) / (last - first);
    const y = (loss) => box.bottom - (box.bottom - box.top) * Math.min(loss / top, 1000); // far enough to leave the canvas
    drawAxes(context, box, unit, [0, top / 2, top], y, [first, last]);

    context.strokeStyle = SOFT;
    context.setLineDash([2, 3]);
    scores.forEach((score, position) => {
      if (moments[position].isChange) context.stroke(new Path2D(`M${x(score.progress)} ${box.top}V${box.bottom}`));
    });
    context.lineWidth = 2;
    context.lineJoin = "round";
    for (const [name, [colour, dashes]] of Object.entries(STYLES)) {
      context.strokeStyle = context.fillStyle = colour;
      context.setLineDash(dashes);
      // What has been rewound stays, faintly, until training takes another course.
      for (const [part, opacity] of [[scores.slice(cursor), 0.25], [scores.slice(0, cursor + 1), 1]]) {
        context.globalAlpha = opacity;
        context.beginPath();
        for (const score of part) context.lineTo(x(score.progress), y(score[name]));
        context.stroke();
      }
      context.beginPath();
      context.arc(x(run.progress), y(run[name]?.loss), 3, 0, 2 * Math.PI);
      context.fill();
    }
  }
}

function largerLoss(score) {
  return Math.max(score.training ?? 0, score.validation ?? 0);
}

function drawAxes(context, box, unit, ticks, y, [first, last]) {
  context.font = `${0.8 * unit}px system-ui`;
  context.fillStyle = SOFT;
  context.strokeStyle = RULE;
  context.textBaseline = "middle";
  context.textAlign = "right";
  for (const tick of ticks) {
    context.stroke(new Path2D(`M${box.left} ${y(tick)}H${box.right}`));
    context.fillText(brief(tick), box.left - 4, y(tick), box.left - 4);
  }
  const below = box.bottom + 0.7 * unit;
  const epochs = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
  context.fillText(`epoch ${epochs(last)}`, box.right, below);
  context.textAlign = "left";
  context.fillText(epochs(first), box.left, below);
}

// The least round number that is no smaller.
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.5, 2, 3, 4, 6, 8, 10].find((factor) => factor * power >= value * 0.999999);
}
