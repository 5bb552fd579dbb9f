// What the drawings share: colours, canvases, heat maps and numbers as text.

export const INK = "#1b2330";
export const SOFT = "#566174";
export const RULE = "#d3d9e3";
export const FOCUS = "#7b3fd4";
const BLUE = [31, 111, 197];
const ORANGE = [217, 100, 10];
const GREEN = [27, 138, 90];
const CLASS_RGB = [ORANGE, BLUE, GREEN];
export const CLASS_COLOURS = CLASS_RGB.map((rgb) => `rgb(${rgb})`);
export const [MINUS, PLUS] = CLASS_COLOURS;

// The size of the page's text in pixels, by which drawings grow on a large screen.
export function rem() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize);
}

// Return a canvas's context, cleared and measured in CSS pixels, with its width and height.
export function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const pixelsWide = Math.round(width * devicePixelRatio);
  const pixelsHigh = Math.round(height * devicePixelRatio);
  if (canvas.width !== pixelsWide || canvas.height !== pixelsHigh) {
    canvas.width = pixelsWide;
    canvas.height = pixelsHigh;
  }
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

// Return `count` arrays of equal length from Python's Base64.
export function decode(text, ArrayType, count) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  const values = new ArrayType(bytes.buffer);
  const length = values.length / count;
  return Array.from({ length: count }, (_, index) => values.subarray(index * length, (index + 1) * length));
}

// Fill a canvas with a pixel for each value of a square map: white at 0, blue at 127 and orange at −127.
export function paintSigned(canvas, map, strength = 1) {
  paintPixels(canvas, map.length, (index) => [map[index] < 0 ? ORANGE : BLUE, (strength * Math.abs(map[index])) / 127]);
}

// The same for one class's probability, in that class's colour.
export function paintClass(canvas, map, label) {
  paintPixels(canvas, map.length, (index) => [CLASS_RGB[label], map[index] / 127]);
}

// The same for the likeliest of three classes, which is white where another is as likely.
export function paintLikeliest(canvas, maps, strength) {
  paintPixels(canvas, maps[0].length, (index) => {
    const values = maps.map((map) => map[index]);
    const [best, second] = values.toSorted((a, b) => b - a);
    return [CLASS_RGB[values.indexOf(best)], (strength * (best - second)) / 127];
  });
}

function paintPixels(canvas, count, colourAt) {
  const side = Math.sqrt(count);
  if (canvas.width !== side || canvas.height !== side) canvas.width = canvas.height = side;
  const image = new ImageData(side, side);
  for (let index = 0; index < count; index++) {
    const [rgb, amount] = colourAt(index);
    for (let channel = 0; channel < 3; channel++) image.data[4 * index + channel] = 255 + amount * (rgb[channel] - 255);
    image.data[4 * index + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Draw a neuron's output against the one input, filled by its sign.
export function paintProfile(canvas, map) {
  const { context, width, height } = blank(canvas);
  const area = new Path2D(`M0 ${height / 2}`);
  map.forEach((value, index) => area.lineTo((width * index) / (map.length - 1), height * (0.5 - (0.46 * value) / 127)));
  area.lineTo(width, height / 2);
  const bySign = context.createLinearGradient(0, 0, 0, height);
  bySign.addColorStop(0.5, PLUS);
  bySign.addColorStop(0.5, MINUS);
  context.fillStyle = RULE;
  context.fillRect(0, height / 2 - 0.5, width, 1);
  context.fillStyle = bySign;
  context.fill(area);
}

// Write a number to some significant digits, as 0.031 or 3.1×10⁻⁵.
export function brief(value, digits = 3) {
  const size = Math.abs(value);
  if (size === 0 || (size >= 0.001 && size < 1e5)) {
    return String(Number(value.toPrecision(digits))).replace("-", "−");
  }
  const [mantissa, exponent] = value.toExponential(Math.min(digits, 2) - 1).split("e");
  const raised = [...String(Number(exponent))].map((character) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[character] ?? "⁻").join("");
  return `${mantissa.replace("-", "−")}×10${raised}`;
}
