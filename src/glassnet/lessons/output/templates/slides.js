"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const frames = JSON.parse(byId("frames").textContent);
const sections = all("main section");
const network = document.querySelector(".network");
const firstFrames = sections.map((_, index) => frames.findIndex((frame) => frame.section === index));
const isParameter = (slot) => "wb".includes(slot[0]);
let position = 0;

// Replayed from the start, so that going back gives exactly what going forward did.
function valuesAt(last) {
  const values = new Map();
  for (const frame of frames.slice(0, last + 1)) {
    if (frame.clears) for (const slot of values.keys()) if (!isParameter(slot)) values.delete(slot);
    for (const [slot, value] of Object.entries(frame.sets)) values.set(slot, value);
  }
  return values;
}

function draw(frame, values) {
  for (const place of all("[data-value]", network)) place.textContent = values.get(place.dataset.value)?.text ?? "";
  for (const part of all("[data-part]", network)) {
    const slot = part.dataset.part;
    part.classList.toggle("known", values.has(slot));
    part.classList.toggle("lit", frame.lit.includes(slot) || slot === frame.focus);
    part.classList.toggle("focus", slot === frame.focus);
    if (part.classList.contains("edge")) {
      const { sign, width } = values.get(slot);
      for (const each of ["plus", "minus"]) part.classList.toggle(each, each === sign);
      part.setAttribute("stroke-width", width);
    }
  }
  for (const plate of all(".label rect", network)) {
    const width = plate.nextElementSibling.getComputedTextLength() + 10;
    plate.setAttribute("width", width);
    plate.setAttribute("x", -width / 2);
  }
  const active = frame.focus.split("-").pop();
  for (const neuron of all(".neuron", network)) {
    neuron.classList.toggle("active", neuron.dataset.neuron === active);
    neuron.classList.toggle("dropped", values.get(`m-${neuron.dataset.neuron}`)?.text === "0");
  }
  network.classList.toggle("working", frame.focus !== "" || frame.lit.length > 0);
}

// The largest scale at which the whole drawing is in view. If there is none, the least, at which it scrolls.
function fit() {
  for (let scale = 1.8; scale > 0.58; scale -= 0.02) {
    network.style.setProperty("--fitted", scale);
    if (network.scrollWidth <= network.clientWidth && network.scrollHeight <= network.clientHeight) return;
  }
}

// Scroll to what is lit, and last to the line's result. A layer may be in two panels, so take the one with more lit.
function follow() {
  const lit = (panel) => all(".lit:not(.edge)", panel);
  const withResult = all(":scope > svg:has(.focus)", network);
  const panels = withResult.length ? withResult : [...network.children];
  const [panel] = panels.sort((a, b) => lit(b).length - lit(a).length);
  if (lit(panel).length === 0) return;
  for (const part of [panel, ...lit(panel), ...all(".focus:not(.edge)", panel)]) {
    part.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

function plot({ view, earlierView, examples }) {
  for (const part of all("[data-view]")) {
    const number = Number(part.dataset.view);
    part.classList.toggle("now", number === view);
    part.classList.toggle("before", number === earlierView && number !== view);
  }
  for (const point of all("[data-example]")) point.classList.toggle("now", examples.includes(Number(point.dataset.example)));
}

function show(wanted) {
  position = Math.max(0, Math.min(frames.length - 1, wanted));
  const frame = frames[position];
  draw(frame, valuesAt(position));
  follow();
  plot(frame);
  sections.forEach((section, index) => section.classList.toggle("now", index === frame.section));
  all(".block", sections[frame.section]).forEach((block, index) => {
    block.classList.toggle("now", index === frame.block);
    block.classList.toggle("earlier", frame.block !== null && index < frame.block);
    block.classList.toggle("later", frame.block !== null && index > frame.block);
  });
  document.querySelector("main").scrollTop = 0;
  sections[frame.section].querySelector(".block.now")?.scrollIntoView({ block: "nearest" });
  byId("back").disabled = position === 0;
  byId("next").disabled = position === frames.length - 1;
  byId("slider").value = position + 1;
  byId("counter").textContent = `${position + 1} / ${frames.length}`;
  byId("parts").selectedIndex = frame.section;
}

function go(wanted) {
  show(wanted);
  if (location.protocol !== "about:") history.replaceState(null, "", `#${position + 1}`);
}

// Presenters' clickers send Page Up and Page Down.
const keys = {
  ArrowRight: () => position + 1,
  PageDown: () => position + 1,
  " ": () => position + 1,
  ArrowLeft: () => position - 1,
  PageUp: () => position - 1,
  ArrowDown: () => firstFrames.find((first) => first > position) ?? frames.length,
  ArrowUp: () => firstFrames.findLast((first) => first < position) ?? 0,
  Home: () => 0,
  End: () => frames.length,
};
document.addEventListener("keydown", (event) => {
  const pressesControl = event.key === " " && event.target.matches("button, select");
  if (!(event.key in keys) || pressesControl || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(keys[event.key]());
});
byId("back").onclick = () => go(position - 1);
byId("next").onclick = () => go(position + 1);
byId("slider").oninput = (event) => go(event.target.value - 1);
byId("parts").onchange = (event) => go(firstFrames[event.target.selectedIndex]);
sections.forEach((section, index) =>
  all(".block", section).forEach((block, place) => {
    block.onclick = () => block.classList.contains("earlier") && go(firstFrames[index] + place);
  }),
);

const fromAddress = () => show((parseInt(location.hash.slice(1), 10) || 1) - 1);
addEventListener("hashchange", fromAddress);
addEventListener("resize", () => {
  fit();
  show(position);
});
addEventListener("beforeprint", () => {
  draw(frames[0], valuesAt(0));
  plot({ ...frames.at(-1), examples: [] });
});
addEventListener("afterprint", () => show(position));
document.body.classList.add("stepping");
fit();
fromAddress();
