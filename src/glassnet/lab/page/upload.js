// A dialog for taking points from the user's own CSV file. Python reads the file; see lab/uploads.py.

import { button, element } from "./dom.js";
import { call } from "./python.js";

const MOST_MEGABYTES = 10; // in base64, that is within what the server takes
const ABOUT = "Choose two columns of numbers and one of two or three classes, or an input and a numeric target. The file stays on this computer.";

document.head.append(element("link", { rel: "stylesheet", href: new URL("upload.css", import.meta.url) }));

/** Ask for a file and its columns. Resolves to {data, points, names, notice}, or to null if it is cancelled. */
export function chooseCsv() {
  const picker = element("input", { type: "file", accept: ".csv,.tsv,.txt,.dat,.data,text/*", onchange: readFile });
  const across = element("select");
  const up = element("select");
  const classes = element("select", { onchange: nameAxes });
  const acrossLabel = element("span");
  const upLabel = element("span");
  const choices = element(
    "div",
    { hidden: true },
    element("label", {}, "Classes", classes),
    element("label", {}, acrossLabel, across),
    element("label", {}, upLabel, up),
  );
  const status = element("p", { role: "status" });
  const alert = element("p", { role: "alert" });
  const use = element("button", { class: "primary", disabled: true }, "Use these columns");
  const form = element(
    "form",
    { onsubmit: makePoints },
    element("h2", { id: "upload-title" }, "Points from a CSV file"),
    element("p", {}, ABOUT),
    element("label", {}, "File", picker),
    choices,
    status,
    alert,
    element("div", { class: "row" }, button("Cancel", () => dialog.close()), use),
  );
  const dialog = element("dialog", { id: "upload", "aria-labelledby": "upload-title" }, form);
  let table = null;
  let result = null;

  async function readFile() {
    const [file] = picker.files;
    choices.hidden = true;
    use.disabled = true;
    alert.textContent = "";
    status.textContent = file ? "Reading…" : "";
    if (!file) return;
    try {
      const read = await call("csv_columns", { name: file.name, content: await asBase64(file) });
      if (picker.files[0] === file) showColumns(read);
    } catch (error) {
      if (picker.files[0] !== file) return;
      picker.value = ""; // or choosing the same file, once it is mended, would do nothing
      status.textContent = "";
      alert.textContent = error.message;
    }
  }

  function showColumns(read) {
    table = read;
    const numeric = table.columns.filter((column) => column.numbers);
    const classed = table.columns.filter((column) => column.classes);
    const option = (column) => element("option", { value: table.columns.indexOf(column) }, column.name);
    across.replaceChildren(...numeric.map(option));
    up.replaceChildren(...numeric.map(option));
    classes.replaceChildren(...classed.map(option), element("option", { value: "" }, "None: fit a curve"));

    // A column of words is the likeliest classes, and then a last column of numbers that two inputs can go with.
    const likeliest = classed.find((column) => !column.numbers) ?? (numeric.length > 2 ? classed.at(-1) : undefined);
    const inputs = numeric.filter((column) => column !== likeliest);
    classes.value = likeliest ? table.columns.indexOf(likeliest) : "";
    across.value = table.columns.indexOf(inputs[0]);
    up.value = table.columns.indexOf(inputs[1]);

    nameAxes();
    status.textContent = table.notices.join(" ");
    choices.hidden = false;
    use.disabled = false;
  }

  function nameAxes() {
    const isCurve = classes.value === "";
    acrossLabel.textContent = isCurve ? "Input (across)" : "First input (across)";
    upLabel.textContent = isCurve ? "Target (up)" : "Second input (up)";
  }

  async function makePoints(event) {
    event.preventDefault();
    const { columns, notices } = table;
    try {
      const chosen = { x: columns[across.value], y: columns[up.value], classes: columns[classes.value] };
      const made = await call("csv_points", chosen);
      result = { ...made, notice: [...notices, made.notice].join(" ") };
      dialog.close();
    } catch (error) {
      alert.textContent = error.message;
    }
  }

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(result);
    });
  });
}

function asBase64(file) {
  if (file.size > MOST_MEGABYTES * 1e6) {
    throw new Error(`${file.name} is over ${MOST_MEGABYTES} MB; save a copy with fewer rows or columns`);
  }
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} could not be opened; check that it is still there`));
    reader.readAsDataURL(file);
  });
}
