// Builds elements. Strings only ever become text nodes, so users' text is never read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// `data-key` is all that a shortcut is: keys.js clicks the element that carries the pressed key.
export const button = (label, key, onclick, attributes = {}) =>
  html("button", { type: "button", "data-key": key, onclick, ...attributes },
    key && html("kbd", {}, key.split(" ")[0]), label);

export function option(type, name, label, key, onchange) {
  const input = html("input", { type, name, "data-key": key, onchange });
  return { input, node: html("label", { class: "option" }, input, key && html("kbd", {}, key), label) };
}

export function textBox(label, key, attributes) {
  const input = html("input", { type: "text", autocomplete: "off", "data-key": key, ...attributes });
  return { input, node: html("label", { class: "text" }, key && html("kbd", {}, key), label, input) };
}

// A name such as libero/put_the_bowl_on_the_plate, which may wrap between its words.
export const name = (text) => html("span", {}, text.split(/(?<=[_/])/).map((word) => [word, html("wbr")]));

export function setText(element, text) {
  if (element.textContent !== (text ?? "")) element.textContent = text ?? "";
}
