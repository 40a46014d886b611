// Under the videos: a lane of events for each policy, and a plot for each spec, on one axis of time.

const LEAD_IN_S = 1;
const GAP = -32768;
const DASHES = ["none", "7 3", "2 3", "9 3 2 3"];

/** The frame of a reel that is on screen at a time. One that has ended stays on its last. */
const frameAt = (reel, timeS) => Math.max(0, Math.min(Math.floor(timeS * reel.rateHz + 1e-6), reel.frames - 1));

/** Where a violation that begins at this step opens. */
const leadInS = (reel, step) => Math.max(0, step - Math.round(LEAD_IN_S * reel.rateHz)) / reel.rateHz;

function pairs(edges = []) {
  return Array.from({ length: edges.length / 2 }, (_, at) => [edges[2 * at], edges[2 * at + 1]]);
}

function decoded(signal, rows) {
  const bytes = Uint8Array.from(atob(signal.codes), (letter) => letter.charCodeAt(0));
  const codes = new Int16Array(bytes.buffer);
  return Array.from({ length: Math.ceil(rows / signal.stepsAPoint) }, (_, at) => {
    const code = codes[Math.min(at, codes.length - 1)];
    return code === GAP ? NaN : code * signal.scale;
  });
}

/** To four digits of `largest`, which is as fine as the page's copy of a signal is. */
function amount(value, unit, largest = value) {
  const digits = Math.min(6, Math.max(0, 3 - Math.floor(Math.log10(Math.abs(largest) || 1))));
  const text = (value + 0).toLocaleString("en-US", { maximumFractionDigits: digits });
  return unit === "deg" ? `${text}°` : `${text} ${unit}`.trim();
}

/** Returns the lanes, and a function that moves their cursor and their readings to a time. */
function drawTimeline(reels, lengthS, moment) {
  const readers = [];
  const share = (reel, step) => step / reel.rateHz / lengthS;
  const span = (reel, from, to) => `left:${100 * share(reel, from)}%;width:${100 * share(reel, to - from)}%`;
  const x = (reel, step) => (1000 * share(reel, step)).toFixed(1);
  const canvas = (paths) => make("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": true }, paths);
  const lane = (kind, label, track, below = []) => {
    return make(`div.lane.${kind}`, {}, make("div.label", {}, label), make("div.track", {}, track), below);
  };
  const reading = (reel, read) => {
    const node = make("span.reading");
    readers.push((timeS) => (node.textContent = read(frameAt(reel, timeS))));
    return node;
  };

  function events(reel) {
    const ticks = pairs(reel.queries).map(([from, to]) => {
      // A policy that is asked at every step would fill the lane, so its ticks become a band.
      return to - from > 1 ? `M${x(reel, from + 0.5)} 0v22H${x(reel, to - 0.5)}V0z` : `M${x(reel, from + 0.5)} 0v22`;
    });
    const starts = [...new Set(reel.stages.map(([step]) => step))];
    const reached = (start) => reel.stages.filter(([step]) => step === start).map(([, name]) => `✓ ${name}`).join(", ");
    const stages = starts.map((start, at) => {
      return make("span.reached", { style: span(reel, start, starts[at + 1] ?? reel.rows), title: `${reached(start)}, from step ${start}` }, reached(start));
    });
    const broken = reel.signals.flatMap((signal) => {
      return pairs(signal.broken).map(([from, to]) => make("span.broken", { style: span(reel, from, to), title: `${signal.label}, from step ${from}` }));
    });
    const now = reading(reel, (frame) => [`step ${frame}`, reached(starts.findLast((start) => start <= frame))].filter(Boolean).join(", "));
    const length = make("span.length", { style: span(reel, 0, reel.rows) });
    return lane("events", [policyName(reel.policy), now], [length, canvas(make("path.queries", { d: ticks.join("") })), ...stages, ...broken]);
  }

  function plot(spec) {
    const drawn = reels.flatMap((reel) => {
      return (reel.signals ?? []).filter((each) => each.spec === spec).map((signal) => ({ reel, signal, values: decoded(signal, reel.rows) }));
    });
    const known = drawn.flatMap(({ signal, values }) => [0, signal.limit, ...values.filter(Number.isFinite)]);
    const low = Math.min(...known), range = Math.max(...known) - low || 1;
    const y = (value) => (94 - (86 * (value - low)) / range).toFixed(1);
    const limits = [...new Set(drawn.map(({ signal }) => signal.limit))];
    const paths = limits.map((limit) => make("path.limit", { d: `M0 ${y(limit)}H1000` }));
    for (const { reel, signal, values } of [...drawn].reverse()) {
      const point = (value, at) => `${x(reel, (at + 0.5) * signal.stepsAPoint)} ${y(value)}`;
      const d = values.map((value, at) => (Number.isNaN(value) ? "" : Number.isFinite(values[at - 1]) ? `L${point(value, at)}` : `M${point(value, at)}h1`));
      paths.push(make("path.signal", { d: d.join(""), stroke: policies.get(reel.policy).colour, "stroke-dasharray": dashes(reel) }));
    }
    const [{ signal: first }] = drawn, alike = drawn.every(({ signal }) => signal.label === first.label);
    // Each policy has the element of a vector that came off worst, such as one joint.
    const [title] = alike ? [first.label] : first.label.split(/, (?=[^,]*$)/);
    const readings = drawn.map(({ reel, signal, values }) => {
      const now = reading(reel, (frame) => {
        const value = values[Math.floor(frame / signal.stepsAPoint)];
        const text = Number.isNaN(value) ? "–" : (signal.stepsAPoint > 1 ? "≤ " : "") + amount(value, signal.unit, -GAP * signal.scale);
        return alike ? text : `${text} (${signal.label.slice(title.length + 2)})`;
      });
      return make("span", { title: reel.policy }, key(reel), now);
    });
    const limit = make("small", {}, `limit ${limits.map((each) => amount(each, first.unit)).join(" and ")}`);
    const label = [make("b", {}, title), limit, make("div.readings", {}, readings)];
    const breaches = drawn.flatMap(({ reel }) => {
      return reel.breaches.filter(([name]) => name === spec).map(([, step, facts]) => {
        const button = make("button.breach", { "data-from": leadInS(reel, step) }, `Violated at ${(step / reel.rateHz).toFixed(1)} s`);
        return make("p", {}, button, ` by ${policies.get(reel.policy).label}: ${facts}`);
      });
    });
    return lane(isBroken(spec) ? "plot.violated" : "plot", label, canvas(paths), breaches);
  }

  const dashes = (reel) => DASHES[reels.indexOf(reel) % DASHES.length];
  const key = (reel) => make("svg.key", { viewBox: "0 0 20 8" }, make("path.signal", { d: "M0 4H20", stroke: policies.get(reel.policy).colour, "stroke-dasharray": dashes(reel) }));
  const signals = reels.flatMap((reel) => reel.signals ?? []);
  const isBroken = (spec) => signals.some((signal) => signal.spec === spec && signal.broken.length);
  const urgency = (spec) => 2 * (spec === moment) + isBroken(spec);
  const plotted = [...new Set(signals.map(({ spec }) => spec))].sort((a, b) => urgency(b) - urgency(a));
  const lanes = [...reels.filter((reel) => reel.rows).map(events), ...plotted.map(plot)];
  return { lanes, moveTo: (timeS) => readers.forEach((read) => read(timeS)) };
}
