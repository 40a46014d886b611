// The index of lines, the address that says which are in view, and what every view is built with.

const explorer = document.getElementById("explorer");
const index = JSON.parse(document.getElementById("trials-index").textContent);
const columns = new Map(Object.entries(index.columns));
const policies = new Map(index.policies.map(([name, label, colour, mark], rank) => [name, { label, colour, mark, rank }]));
const tasks = new Map(index.tasks.map(([name, label, suite]) => [name, { label, suite }]));
const specs = index.specs.map(([name, title, scored]) => ({ name, title, scored }));

const TRIAL_KINDS = ["success", "failure", "control", "unscored", "pending"];
const PLAYER_KEYS = ["on", "scene", "of", "nth", "moment", "t", "with", "watch"];

function get(name, line) {
  const { values, codes } = columns.get(name);
  return values[codes ? codes[line] : 0];
}

const isTrial = (line) => TRIAL_KINDS.includes(get("kind", line));
const sameScene = (a, b) => get("scene", a) === get("scene", b) && get("task", a) === get("task", b);

/** The lines of one scene are adjacent. */
function sceneOf(line) {
  let first = line;
  while (first > 0 && sameScene(first - 1, line)) first--;
  const found = [];
  for (let at = first; at < index.length && sameScene(at, line); at++) found.push(at);
  return found;
}

/** Its policy's lines on its scene, which are adjacent too. */
function nthOf(line) {
  let nth = 0;
  const policy = get("policy", line);
  while (nth < line && sameScene(line - nth - 1, line) && get("policy", line - nth - 1) === policy) nth++;
  return nth;
}

/** Each with the line whose attempt it happened in, the deepest first. */
function breachesOf(line) {
  const found = get("breaches", line).map(([spec, depth, ahead]) => ({ spec: specs[spec], depth, line: line + ahead }));
  return found.sort((a, b) => (b.depth ?? -1) - (a.depth ?? -1));
}

/** The view in the address, or null if the address is of another section. */
function viewInAddress() {
  const [, query] = location.hash.match(/^#trials(?:\?(.*))?$/s) ?? [null, null];
  return query === null ? null : new URLSearchParams(query);
}

/** The address of a view with some keys changed. A list repeats its key, and null removes it. */
function address(view, changes) {
  const next = new URLSearchParams(view);
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const each of [value ?? []].flat()) next.append(key, each);
  }
  return `#trials?${next}`.replace(/\?$/, "");
}

const without = (keys) => Object.fromEntries(keys.map((key) => [key, null]));

function playerAddress(view, line, moment = null) {
  const where = { on: get("task", line), scene: get("scene", line), of: get("policy", line) };
  return address(view, { ...without(PLAYER_KEYS), ...where, nth: nthOf(line) || null, moment });
}

/** Where a line of the list leads: to its worst violation, if the list is one of violations. */
function opening(view, line) {
  const wanted = view.getAll("spec");
  const fits = ({ spec }) => spec.scored && (wanted.length ? wanted.includes(spec.name) : view.has("unsafe"));
  const worst = breachesOf(line).find(fits);
  return playerAddress(view, worst?.line ?? line, worst?.spec.name);
}

/** Text becomes a text node, and never markup. */
function make(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isDrawn = ["svg", "path"].includes(tag);
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const figure = (number) => number.toLocaleString("en-US");
const counted = (number, noun, plural = `${noun}s`) => `${figure(number)} ${number === 1 ? noun : plural}`;
const joined = (nodes, between) => nodes.filter(Boolean).flatMap((node, at) => (at ? [between, node] : [node]));
/** A long name may wrap at its own joints. */
const breakable = (text) => text.split(/(?<=[_/])/).flatMap((part) => [part, make("wbr")]);

function policyName(name, whole = false) {
  const { label, colour } = policies.get(name);
  return make("span.name", { title: name }, make("i.dot", { style: `background:${colour}` }), breakable(whole ? name : label));
}

function outcomeOf(line) {
  const kind = isTrial(line) ? get("kind", line) : "aside";
  return make(`span.chip.${kind}`, {}, get("outcome", line), get("unsafe", line) && make("em", {}, ", unsafe"));
}
