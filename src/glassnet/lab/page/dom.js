// Making elements, and telling the user things.

// Attributes named "onclick" and the like are listeners. One that is false or null is left out. Strings stay text.
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      made.addEventListener(name.slice(2), value);
    } else if (value !== false && value != null) {
      made.setAttribute(name, value === true ? "" : value);
    }
  }
  made.append(...children);
  return made;
}

export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

// Setting the same text again would make a screen reader repeat it.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// Show a message above the page until it is dismissed. An empty one hides it.
export function say(message) {
  const box = document.getElementById("message");
  box.hidden = !message;
  const sentence = message.charAt(0).toUpperCase() + message.slice(1);
  box.querySelector("p").textContent = /[^.?!]$/.test(sentence) ? `${sentence}.` : sentence;
}
