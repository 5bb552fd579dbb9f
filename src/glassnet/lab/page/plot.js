// The points, over what the network makes of the whole plane. A click or Enter chooses a place.

import { element } from "./dom.js";
import { CLASS_COLOURS, FOCUS, INK, PLUS, RULE, SOFT, blank, brief, decode, paintLikeliest, paintSigned, rem } from "./paint.js";

const STRENGTH = 0.42; // of the background's colours, so that the points stand out
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Plot {
  #regions = element("canvas");
  #points = element("canvas"); // drawn again only when they or the plot's size change
  #pointsDrawnFor = [];
  #cursor = [0.5, 0.5]; // the keyboard's, as shares of the axes
  #shown = null;

  constructor(onChoose) {
    this.onChoose = onChoose;
    const label = "The points and the network's output. Arrow keys move a cursor, and Enter places a point there.";
    this.canvas = element("canvas", { class: "plot", tabindex: 0, role: "application", "aria-label": label });
    this.canvas.addEventListener("click", (event) => this.#click(event));
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    for (const name of ["focus", "blur"]) this.canvas.addEventListener(name, () => this.draw(...this.#shown));
  }

  // `earlier` is the run before its last change, whose line is shown faintly, or null.
  draw(dataset, run, earlier, isSlow) {
    this.#shown = [dataset, run, earlier, isSlow];
    const { context, width, height } = blank(this.canvas);
    const unit = rem();
    const margin = 1.25 * unit;
    const side = Math.floor(Math.min(width, height) - margin - 2);
    if (side <= 0) return;
    this.box = { left: margin + (width - margin - side) / 2, top: 1 + (height - margin - 2 - side) / 2, side };
    context.translate(this.box.left, this.box.top);
    this.#drawAxes(context, dataset, unit);

    const training = dataset.points.filter(([, , , isValidation]) => !isValidation);
    const zoom = unit * Math.max(0.8, side / (19 * unit));
    const radius = zoom * Math.min(0.5, Math.max(0.21, 0.75 / training.length ** 0.25));
    if (dataset.classes.length) this.#drawRegions(context, run);
    this.#drawPoints(context, dataset, radius, 0.18 * zoom);

    context.save();
    context.beginPath();
    context.rect(0, 0, side, side);
    context.clip();
    if (earlier) this.#drawLines(context, dataset, earlier, SOFT, 1);
    this.#drawLines(context, dataset, run, INK, 2.5);
    context.restore();

    if (isSlow) this.#ring(context, dataset, run.batch.map((index) => training[index]), radius);
    if (this.canvas.matches(":focus-visible")) this.#drawCursor(context);
    context.strokeStyle = SOFT;
    context.lineWidth = 1;
    context.strokeRect(0, 0, side, side);
  }

  #place(dataset, [x, y]) {
    const [low, high] = dataset.limits;
    const scale = this.box.side / (high - low);
    return [(x - low) * scale, (high - y) * scale];
  }

  #drawAxes(context, dataset, unit) {
    const { side } = this.box;
    const ticks = dataset.limits[0] > -1 ? [0, 1] : [-2, 0, 2];
    context.font = `${0.8 * unit}px system-ui`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    context.fillStyle = SOFT;
    context.strokeStyle = RULE;
    for (const tick of ticks) {
      const [x, y] = this.#place(dataset, [tick, tick]);
      context.stroke(new Path2D(`M${x} 0V${side}M0 ${y}H${side}`));
      context.fillText(brief(tick), x, side + 0.7 * unit);
      context.fillText(brief(tick), -0.7 * unit, y);
    }
    // Longer names are those of the user's columns, which the legend gives.
    const short = dataset.classes.length ? ["x₁", "x₂"] : ["x", "t"];
    context.fillStyle = INK;
    context.font = `italic ${0.95 * unit}px Cambria, serif`;
    context.fillText(short[0], side - 0.5 * unit, side + 0.6 * unit);
    context.fillText(short[1], -0.7 * unit, 0.5 * unit);
  }

  #drawRegions(context, run) {
    const maps = decode(run.maps.at(-1), Int8Array, outputsOf(run));
    if (maps.length === 1) paintSigned(this.#regions, maps[0], STRENGTH);
    else paintLikeliest(this.#regions, maps, STRENGTH);
    // A pixel's centre is a point of the grid, whose outermost points lie on the plot's edges.
    const cells = this.#regions.width - 1;
    context.drawImage(this.#regions, 0.5, 0.5, cells, cells, 0, 0, this.box.side, this.box.side);
  }

  #drawLines(context, dataset, run, colour, width) {
    const path = new Path2D();
    for (const surface of decode(run.surfaces, Float32Array, outputsOf(run))) {
      if (dataset.classes.length) addZeroContour(path, surface, this.box.side);
      else this.#addCurve(path, dataset, surface);
    }
    context.strokeStyle = colour;
    context.lineWidth = width;
    context.lineCap = "round";
    context.stroke(path);
  }

  #addCurve(path, dataset, heights) {
    heights.forEach((height, index) => {
      const [, y] = this.#place(dataset, [0, Math.max(-100, Math.min(100, height))]);
      path.lineTo((this.box.side * index) / (heights.length - 1), y);
    });
  }

  #drawPoints(context, dataset, radius, validationRadius) {
    const { side } = this.box;
    const state = [dataset, side, devicePixelRatio];
    if (state.some((value, index) => value !== this.#pointsDrawnFor[index])) {
      this.#pointsDrawnFor = state;
      this.#points.width = this.#points.height = Math.round(side * devicePixelRatio);
      const layer = this.#points.getContext("2d");
      layer.scale(devicePixelRatio, devicePixelRatio);
      // Training points go on top, as they are the ones that move the weights.
      for (const point of dataset.points.toSorted((a, b) => b[3] - a[3])) {
        const [, , label, isValidation] = point;
        const colour = dataset.classes.length ? CLASS_COLOURS[label] : PLUS;
        const shape = marker(dataset.classes.length ? label : 1, ...this.#place(dataset, point), isValidation ? validationRadius : radius);
        layer.fillStyle = isValidation ? "white" : colour;
        layer.strokeStyle = isValidation ? colour : "white";
        layer.lineWidth = isValidation ? 1.3 : 0.8;
        layer.fill(shape);
        layer.stroke(shape);
      }
    }
    context.drawImage(this.#points, 0, 0, side, side);
  }

  #ring(context, dataset, points, radius) {
    context.strokeStyle = INK;
    context.lineWidth = points.length > 2 ? 1 : 2;
    for (const point of points) context.stroke(marker(1, ...this.#place(dataset, point), 1.5 * radius + 3));
  }

  #drawCursor(context) {
    const x = this.#cursor[0] * this.box.side;
    const y = (1 - this.#cursor[1]) * this.box.side;
    context.strokeStyle = FOCUS;
    context.lineWidth = 3;
    context.stroke(new Path2D(`M${x - 12} ${y}h24M${x} ${y - 12}v24`));
  }

  #click(event) {
    const { left, top, side } = this.box;
    const shares = [(event.offsetX - left) / side, 1 - (event.offsetY - top) / side];
    if (shares.every((share) => share >= 0 && share <= 1)) this.#choose(shares);
  }

  #press(event) {
    if (event.key in ARROWS) {
      this.#cursor = this.#cursor.map((share, axis) => Math.min(1, Math.max(0, share + ARROWS[event.key][axis] / 24)));
      this.draw(...this.#shown);
    } else if (event.key === "Enter" || event.key === " ") {
      this.#choose(this.#cursor);
    } else {
      return;
    }
    event.preventDefault();
  }

  #choose(shares) {
    const [low, high] = this.#shown[0].limits;
    this.onChoose(shares.map((share) => Number((low + share * (high - low)).toFixed(2))));
  }
}

function outputsOf(run) {
  return run.saved.parameters.at(-1).length;
}

// Classes differ by shape as well as by colour: a square, a circle and a triangle.
function marker(label, x, y, radius) {
  if (label === 2) return new Path2D(`M${x} ${y - 1.3 * radius}l${1.2 * radius} ${2.1 * radius}h${-2.4 * radius}z`);
  const path = new Path2D();
  if (label === 0) path.rect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
  else path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

// Marching squares: in each cell of the grid, join the places on its sides where the surface crosses 0.
function addZeroContour(path, surface, side) {
  const count = Math.sqrt(surface.length);
  const cell = side / (count - 1);
  const corners = [[0, 0], [1, 0], [1, 1], [0, 1]];
  for (let row = 0; row < count - 1; row++) {
    for (let column = 0; column < count - 1; column++) {
      let isDrawing = false;
      for (let corner = 0; corner < 4; corner++) {
        const [x0, y0] = corners[corner];
        const [x1, y1] = corners[(corner + 1) % 4];
        const from = surface[(row + y0) * count + column + x0];
        const to = surface[(row + y1) * count + column + x1];
        if (from >= 0 === to >= 0) continue;
        const share = from / (from - to);
        const x = cell * (column + x0 + share * (x1 - x0));
        const y = cell * (row + y0 + share * (y1 - y0));
        if (isDrawing) path.lineTo(x, y);
        else path.moveTo(x, y);
        isDrawing = !isDrawing;
      }
    }
  }
}
