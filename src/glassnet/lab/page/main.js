// The pages, and the link. Each page keeps its own part of the link; `page` and `hide` are read here.

import { element, say } from "./dom.js";
import "./python.js"; // starts Python while the page's own modules load

const PAGES = ["train", "practise", "homework"];
const hidingRules = document.head.appendChild(element("style"));
let queries = {}; // each page's part of the link
let current = "";
let hiddenControls = [];

function link(hide) {
  const parts = [`page=${current}`, queries[current]];
  if (hide.length) parts.push(`hide=${hide.map(encodeURIComponent).join(",")}`);
  const address = new URL(location.href);
  address.hash = parts.filter(Boolean).join("&");
  return address.href;
}

function updateAddress() {
  history.replaceState(null, "", link(hiddenControls));
  updateSharedLink();
}

async function show(name) {
  current = name;
  for (const tab of document.querySelectorAll("nav [data-page]")) {
    tab.ariaCurrent = tab.dataset.page === name ? "page" : null;
  }
  for (const section of document.querySelectorAll("main > section")) {
    section.hidden = section.id !== name;
  }
  updateAddress();
  if (!document.getElementById(name)) await startPage(name);
}

async function startPage(name) {
  const section = document.querySelector("main").appendChild(element("section", { id: name }));
  function setLink(query) {
    if (!section.isConnected) return;
    queries[name] = query.toString();
    updateAddress();
  }
  try {
    const page = await import(`./${name}.js`).catch(() => {
      throw new Error("this page could not be loaded; check that its server is running, and reload");
    });
    await page.start(section, new URLSearchParams(queries[name]), setLink);
  } catch (error) {
    section.remove();
    say(error.message);
  }
  document.getElementById("starting").hidden = true;
}

function openLink() {
  const params = new URLSearchParams(location.hash.slice(1));
  let name = params.get("page") ?? "train";
  hiddenControls = (params.get("hide") ?? "").split(/[, ]/).filter(Boolean);
  params.delete("page");
  params.delete("hide");
  say("");
  if (!PAGES.includes(name)) {
    say(`The link names no page of the lab, so this is Train. The pages are ${PAGES.join(", ")}.`);
    name = "train";
  }
  queries = { [name]: params.toString() };
  const rules = hiddenControls.map((control) => `[data-hideable="${CSS.escape(control)}"] { display: none !important; }`);
  hidingRules.textContent = rules.join("\n");
  for (const section of document.querySelectorAll("main > section")) section.remove();
  show(name);
}

function updateSharedLink() {
  const checked = document.querySelectorAll("#hiding input:checked");
  document.getElementById("link").value = link([...checked].map((box) => box.value));
  document.getElementById("copy").textContent = "Copy";
}

function openSharing() {
  const labels = new Map();
  for (const control of document.querySelectorAll(`nav, #${current} [data-hideable]`)) {
    labels.set(control.dataset.hideable, control.dataset.label);
  }
  const boxes = [...labels].map(([value, label]) => {
    const box = element("input", { type: "checkbox", value, checked: hiddenControls.includes(value) });
    return element("label", {}, box, label);
  });
  document.getElementById("hiding").replaceChildren(...boxes);
  updateSharedLink();
  document.getElementById("sharing").showModal();
}

function copyLink() {
  document.getElementById("link").select();
  // The clipboard API is missing on a host without HTTPS, and this is not.
  if (document.execCommand("copy")) document.getElementById("copy").textContent = "Copied";
}

for (const tab of document.querySelectorAll("nav [data-page]")) {
  tab.addEventListener("click", () => show(tab.dataset.page));
}
// A message is about the last thing that was done, so it goes before the next one is.
for (const part of document.querySelectorAll("header, main")) {
  for (const type of ["pointerdown", "keydown", "input"]) part.addEventListener(type, () => say(""), { capture: true });
}
document.querySelector("#message button").addEventListener("click", () => say(""));
document.getElementById("share").addEventListener("click", openSharing);
document.getElementById("hiding").addEventListener("change", updateSharedLink);
document.getElementById("copy").addEventListener("click", copyLink);
addEventListener("hashchange", openLink);
openLink();
