// What the Practise and Homework pages share: Python's HTML, and how a mark looks.

import { element } from "./dom.js";

// Each outcome has a sign and a word as well as a colour.
const OUTCOMES = {
  right: ["✓", "right"],
  carried: ["↳", "carried forward"],
  wrong: ["✗", "wrong"],
  skipped: ["–", "skipped"],
};

/** Return an element that holds HTML from Python, which has escaped all that the user typed. */
export function fromPython(tag, className, html) {
  const made = element(tag, { class: className });
  made.innerHTML = html;
  return made;
}

export function badge(outcome) {
  const [sign, word] = OUTCOMES[outcome];
  return element("span", { class: `badge ${outcome}`, role: "img", "aria-label": word, title: word }, sign);
}

/** Return a mark's verdict, and below it any working. */
export function explanation(mark) {
  const verdict = element("div", { class: "verdict" }, badge(mark.outcome), fromPython("p", "", mark.verdict));
  const box = element("div", { class: `explanation ${mark.outcome}` }, verdict);
  if (mark.working) box.append(fromPython("div", "solution", mark.working));
  return box;
}

/** Return a box for a number. It is for text, since a phone's number pad may have no minus sign. */
export function numberBox(attributes) {
  return element("input", { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

export function choices(options, value, onchange) {
  const items = Object.entries(options).map(([name, label]) => element("option", { value: name }, label));
  const select = element("select", { onchange: () => onchange(select.value) }, ...items);
  select.value = value;
  return select;
}
