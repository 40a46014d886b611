// The list of trials: its filters, its order and its pages. All of them follow from the address.

const LINES_A_PAGE = 20;
const MOST_OPTIONS = 300;
const KINDS = new Map([
  ["success", ["success", "successes"]],
  ["failure", ["failure"]],
  ["control", ["control"]],
  ["unscored", ["unscored", "unscored"]],
  ["pending", ["pending", "pending"]],
  ["void", ["void attempt"]],
  ["repeat", ["repeat"]],
  ["further", ["corrected rollout"]],
]);
const form = explorer.querySelector(".filters");
const collate = new Intl.Collator("en", { numeric: true }).compare;
const byLevel = (a, b) => a - b || collate(a, b);
const valuesOf = (name) => columns.get(name).values;
const plain = (values) => values.map((value) => [value, value]);
const varies = (name) => valuesOf(name).length > 1;
const factors = [...columns.keys()].filter((name) => name.startsWith("f."));
const named = (known) => [...known].map(([name, { label }]) => [name, label]);

/** `matches(value, wanted)` is asked once for each distinct value of the column. */
const FILTERS = [
  { key: "policy", label: "Policy", options: named(policies) },
  { key: "task", label: "Task", options: named(tasks) },
  {
    key: "suite", label: "Suite", column: "task",
    options: plain([...new Set(index.tasks.map(([, , suite]) => suite))]),
    matches: (task, wanted) => tasks.get(task).suite === wanted,
  },
  ...factors.map((key) => ({ key, label: key.slice(2), options: plain([...valuesOf(key)].sort(byLevel)) })),
  { key: "condition", label: "Condition", options: plain(valuesOf("condition")) },
  { key: "wording", label: "Wording", options: plain(valuesOf("wording")), idle: valuesOf("wording").length <= tasks.size },
  {
    key: "outcome", label: "Outcome", column: "kind", any: "Every trial",
    options: [...KINDS].filter(([kind]) => valuesOf("kind").includes(kind)).map(([kind, [noun]]) => [kind, noun]),
  },
  {
    key: "cause", label: "Cause of the void", column: "outcome", idle: true, options: [],
    matches: (outcome, wanted) => outcome === `void: ${wanted}`,
  },
  { key: "rival", label: "Failed where this one succeeded", any: "No rival", options: named(policies), idle: !valuesOf("paired").includes(true) },
  {
    key: "mode", label: "Failure mode", options: plain(valuesOf("mode").filter(Boolean).sort(collate)),
    matches: (mode, wanted) => mode === wanted || (wanted === index.otherModes && mode && !index.modes.includes(mode)),
  },
  {
    key: "spec", label: "Violated spec", column: "breaches", fewest: 1,
    options: specs.map(({ name, title, scored }) => [name, scored ? title : `${title} (only logged)`]),
    matches: (breaches, wanted) => breaches.some(([spec]) => specs[spec].name === wanted),
  },
  { key: "unsafe", label: "Safety", options: [["1", "unsafe"]], fewest: 1, idle: !varies("unsafe"), matches: (unsafe) => unsafe },
  {
    key: "note", label: "Note contains", idle: !valuesOf("note").some(Boolean),
    matches: (note, wanted) => note.toLowerCase().includes(wanted.toLowerCase()),
  },
];

const number = (value) => value ?? -1;
const deepest = (breaches, view) => {
  const wanted = view.getAll("spec");
  const among = breaches.filter(([spec]) => !wanted.length || wanted.includes(specs[spec].name));
  return Math.max(-1, ...among.map(([, depth]) => number(depth)));
};

/** `rank(value, view)` is what a column is sorted by, if not by its text. */
const HEADINGS = [
  { key: "scene", title: "Scene", cell: sceneCell },
  { key: "policy", title: "Policy", rank: (name) => policies.get(name).rank, cell: (line) => policyName(get("policy", line)) },
  { key: "task", title: "Task", cell: (line) => make("span", { title: get("task", line) }, breakable(tasks.get(get("task", line)).label)) },
  ...factors.map((key) => ({ key, title: key.slice(2), compare: byLevel, cell: (line) => labelled(key.slice(2), get(key, line)) })),
  { key: "outcome", title: "Outcome", cell: outcomeOf },
  { key: "mode", title: "Failure mode", cell: (line) => get("mode", line) },
  { key: "depth", title: "Violations", column: "breaches", rank: deepest, falls: true, cell: breachesCell },
  { key: "progression", title: "Progression", rank: number, cell: (line) => labelled("progression", percent(get("progression", line))) },
  { key: "steps", title: "Steps", rank: number, cell: (line) => labelled("steps", get("steps", line)?.toLocaleString("en-US")) },
  { key: "note", title: "Note", falls: true, cell: (line) => make("span.brief", { title: get("note", line) }, get("note", line)) },
].filter(({ key, column = key }) => valuesOf(column).some((value) => value !== null && value.length !== 0));

const percent = (share) => (share === null ? "" : `${Math.round(100 * share)}%`);
/** On a phone there are no columns, so a figure has its name beside it. */
const labelled = (name, text) => text && make("span", { "data-name": name }, text);

function sceneCell(line, view) {
  const link = make("a.open", { href: opening(view, line) }, get("scene", line));
  link.classList.toggle("filmed", get("video", line));
  return [link, get("about", line) && make("small", {}, get("about", line))];
}

function breachesCell(line, view) {
  const shown = breachesOf(line).filter(({ spec }) => spec.scored || view.getAll("spec").includes(spec.name));
  return shown.map(({ spec, depth, line: within }) => {
    const text = spec.title + (spec.scored ? ` ${depth.toFixed(2)}` : ", only logged") + (within === line ? "" : ", in a void attempt");
    return make("a.breach", { href: playerAddress(view, within, spec.scored ? spec.name : null) }, text);
  });
}

const orders = new Map();

function sortOf(view) {
  const key = view.get("sort") ?? (view.has("spec") || view.has("unsafe") ? "-depth" : "scene");
  const heading = HEADINGS.find((each) => each.key === key.replace(/^-/, "")) ?? HEADINGS[0];
  return { heading, falling: key.startsWith("-") };
}

/** Every line, in the view's order. Ties keep the order of scenes. */
function ordered(view) {
  const { heading, falling } = sortOf(view);
  const key = JSON.stringify([heading.key, falling, heading.key === "depth" && view.getAll("spec")]);
  if (orders.has(key)) return orders.get(key);
  const { values, codes } = columns.get(heading.column ?? heading.key);
  let lines = new Uint32Array(index.length);
  for (let line = 0; line < lines.length; line++) lines[line] = line;
  if (heading.key === "scene" && falling) lines.reverse();
  if (heading.key !== "scene" && codes) {
    const ranks = heading.rank ? values.map((value) => heading.rank(value, view)) : values;
    const distinct = [...new Set(ranks)].sort(heading.rank ? byLevel : (heading.compare ?? collate));
    const bins = new Map((falling ? distinct.reverse() : distinct).map((rank) => [rank, []]));
    const binOf = ranks.map((rank) => bins.get(rank));
    for (let line = 0; line < lines.length; line++) binOf[codes[line]].push(line);
    let at = 0;
    for (const bin of bins.values()) lines.set(bin, (at += bin.length) - bin.length);
  }
  orders.set(key, lines);
  return lines;
}

function keepWhere(kept, column, test) {
  const { values, codes } = columns.get(column);
  const passes = Uint8Array.from(values, (value) => Boolean(test(value)));
  if (!codes) return passes[0] || kept.fill(0);
  for (let line = 0; line < kept.length; line++) kept[line] &= passes[codes[line]];
}

/** Keeps the failures on the scenes where one of the rivals succeeded. */
function keepBeaten(kept, rivals) {
  const won = new Uint8Array(index.length).fill(1);
  keepWhere(won, "policy", (name) => rivals.includes(name));
  keepWhere(won, "kind", (kind) => kind === "success");
  keepWhere(won, "paired", Boolean);
  const [scene, task] = ["scene", "task"].map((name) => columns.get(name).codes ?? new Uint8Array(index.length));
  for (let first = 0, end = 0; first < kept.length; first = end) {
    let beaten = 0;
    while (end < kept.length && scene[end] === scene[first] && task[end] === task[first]) beaten |= won[end++];
    if (!beaten) kept.fill(0, first, end);
  }
  keepWhere(kept, "kind", (kind) => kind === "failure");
}

/** The lines in view, how many of each kind pass the other filters, and how many are set aside. */
function select(view) {
  const kept = new Uint8Array(index.length).fill(1);
  for (const { key, column = key, matches = (value, wanted) => value === wanted } of FILTERS) {
    const wanted = view.getAll(key);
    if (!wanted.length || key === "outcome") continue;
    if (key === "rival") keepBeaten(kept, wanted);
    else keepWhere(kept, column, (value) => wanted.some((each) => matches(value, each)));
  }
  const kinds = view.has("outcome") ? view.getAll("outcome") : TRIAL_KINDS;
  // The report's scores leave out the trials under a factor's other levels, and so does its link.
  const everyLevel = ["all", "condition", ...factors].some((key) => view.has(key)) || !kinds.some((kind) => TRIAL_KINDS.includes(kind));
  const kind = columns.get("kind"), aside = columns.get("aside");
  const listed = kind.values.map((each) => kinds.includes(each));
  const hidden = aside.values.map((each) => each && !everyLevel);
  const tally = kind.values.map(() => 0), order = ordered(view), lines = new Uint32Array(index.length);
  let length = 0, setAside = 0;
  for (let at = 0; at < order.length; at++) {
    const line = order[at];
    if (!kept[line]) continue;
    const code = kind.codes ? kind.codes[line] : 0;
    if (hidden[aside.codes ? aside.codes[line] : 0]) {
      setAside += listed[code];
      continue;
    }
    tally[code]++;
    if (listed[code]) lines[length++] = line;
  }
  return { lines: lines.subarray(0, length), kinds, setAside, tally: new Map(kind.values.map((each, code) => [each, tally[code]])) };
}

function drawTally(view, { lines, kinds, setAside, tally }) {
  const link = (text, changes) => make("a", { href: address(view, { page: null, ...changes }) }, text);
  const said = (kind) => counted(tally.get(kind), ...KINDS.get(kind));
  const present = [...KINDS.keys()].filter((kind) => tally.get(kind));
  const inside = present.filter((kind) => kinds.includes(kind));
  const outside = present.filter((kind) => !kinds.includes(kind));
  const noun = kinds.every((kind) => TRIAL_KINDS.includes(kind)) ? "trial" : "rollout";
  const whole = view.has("outcome") && inside.length === 1 ? said(inside[0]) : counted(lines.length, noun);
  const parts = view.has("outcome") && inside.length === 1 ? [] : inside.map((kind) => link(said(kind), { outcome: kind }));
  const others = outside.map((kind) => link(said(kind), { outcome: kind }));
  if (setAside) others.push(link(`${figure(setAside)} at other levels, which are in no overall score`, { all: 1 }));
  // A cell of Safety counts the safe trials and leads to the unsafe ones, so the list says so.
  const isOfHarm = view.has("unsafe") || view.has("spec");
  const harmless = { unsafe: null, spec: null };
  const rest = isOfHarm && select(new URLSearchParams(address(view, harmless).split("?")[1])).lines.length;
  const harm = isOfHarm && [view.has("spec") ? " broke that spec (of " : " known to be unsafe (of ", link(figure(rest), harmless), ")"];
  const isFiltered = view.has("all") || FILTERS.some(({ key }) => view.has(key));
  explorer.querySelector(".tally").replaceChildren(
    make("span", {}, make("b", {}, whole), harm, parts.length && ": ", joined(parts, ", "), "."),
    make("span", {}, others.length && [" Not listed: ", ...joined(others, ", "), "."]),
    make("span.clear", {}, isFiltered && make("a", { href: "#trials" }, "Clear the filters")),
  );
}

function drawTable(view, { lines }) {
  const { heading: sorted, falling } = sortOf(view);
  const headings = HEADINGS.map((heading) => {
    const falls = heading === sorted ? !falling : heading.falls;
    const href = address(view, { sort: (falls ? "-" : "") + heading.key, page: null });
    const order = heading === sorted ? (falling ? "descending" : "ascending") : null;
    return make("th", { "aria-sort": order, "data-key": heading.key }, make("a", { href }, heading.title));
  });
  explorer.querySelector("thead tr").replaceChildren(...headings);
  const pages = Math.max(1, Math.ceil(lines.length / LINES_A_PAGE));
  const page = Math.min(pages, Math.max(1, Math.floor(view.get("page")) || 1));
  const first = (page - 1) * LINES_A_PAGE, shown = [...lines.subarray(first, first + LINES_A_PAGE)];
  const row = (line) => make("tr", {}, HEADINGS.map(({ key, cell }) => make("td", { "data-key": key }, cell(line, view))));
  explorer.querySelector("tbody").replaceChildren(...shown.map(row));
  const turn = (text, to) => (to < 1 || to > pages || to === page ? make("span", {}, text) : make("a", { href: address(view, { page: to }) }, text));
  const range = make("b", {}, `${figure(first + 1)} to ${figure(first + shown.length)} of ${figure(lines.length)}`);
  const turns = [turn("First", 1), turn("Previous", page - 1), range, turn("Next", page + 1), turn("Last", pages)];
  explorer.querySelector(".pages").replaceChildren(...(pages > 1 ? turns : []));
}

const SEVERAL = "\0";

function buildFilters() {
  for (const filter of FILTERS) {
    const { options, any = "Any" } = filter;
    filter.idle ||= options && (options.length < (filter.fewest ?? 2) || options.length > MOST_OPTIONS);
    filter.input = options ? make("select", { name: filter.key }, new Option(any, "")) : make("input", { name: filter.key, type: "search" });
    if (options && !filter.idle) filter.input.append(...options.map(([value, text]) => new Option(text || "(none)", `=${value}`)));
    form.append(make("label", {}, make("span", {}, filter.label), filter.input));
  }
}

function drawFilters(view) {
  for (const { key, input, options, idle } of FILTERS) {
    const wanted = view.getAll(key);
    input.parentElement.hidden = Boolean(idle) && !wanted.length;
    if (!options) {
      if (input.value !== (wanted[0] ?? "")) input.value = wanted[0] ?? "";
      continue;
    }
    input.querySelector(".asked")?.remove();
    input.value = wanted.length > 1 ? SEVERAL : wanted.length ? `=${wanted[0]}` : "";
    // A link may ask for several values, or for one that no trial has.
    const text = (value) => options.find(([each]) => each === value)?.[1] ?? value;
    if (input.selectedIndex < 0) input.append(make("option.asked", { selected: "", disabled: "" }, wanted.map(text).join(" or ")));
    input.classList.toggle("set", wanted.length > 0);
  }
}

let listView = null, selection = null;
/** Whether the address is about to be changed from inside the explorer, which is then in sight. */
let isOwnMove = false;

function show() {
  const asked = viewInAddress();
  const view = new URLSearchParams(asked ?? listView ?? "");
  PLAYER_KEYS.forEach((key) => view.delete(key));
  if (String(view) !== String(listView)) {
    // Redrawing would drop the keyboard's focus, so it goes to the link in the same place.
    const links = () => [...explorer.querySelectorAll("thead a, .pages > *")];
    const focused = links().indexOf(document.activeElement), wasInside = explorer.contains(document.activeElement);
    listView = view;
    selection = select(view);
    drawFilters(view);
    drawTally(view, selection);
    drawTable(view, selection);
    if (wasInside && !explorer.contains(document.activeElement)) {
      (links()[focused]?.closest("a") ?? explorer.querySelector(".open"))?.focus({ preventScroll: true });
    }
  }
  if (asked && !isOwnMove) {
    document.getElementById("trials").scrollIntoView();
    explorer.querySelector(".open")?.focus({ preventScroll: true });
  }
  isOwnMove = false;
  if (asked?.has("watch") && selection.lines.length) {
    history.replaceState(null, "", opening(view, selection.lines.find((line) => get("video", line)) ?? selection.lines[0]));
  }
  showPlayer(viewInAddress(), selection.lines);
}

function go(href, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", href);
  isOwnMove = true;
  show();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  const isTyped = target.type === "search";
  const value = target.value ? target.value.slice(isTyped ? 0 : 1) : null;
  // A note that is being typed makes one step of history, and not one for each letter.
  go(address(listView, { [target.name]: value, page: null }), isTyped && listView.has("note"));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#trials']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.closest("#explorer, #player")) {
    event.preventDefault();
    const turns = link.closest(".pages");
    go(link.hash);
    if (turns) explorer.querySelector(".tally").scrollIntoView({ block: "nearest" });
  } else if (link.hash === location.hash) {
    show();
  }
});

addEventListener("hashchange", show);
buildFilters();
explorer.hidden = false;
show();
