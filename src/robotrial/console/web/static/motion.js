// The screens before and during a motion. Each returns its nodes, and `update` for what changes.

import { button, html, setText, textBox } from "./dom.js";
import { sendMoving, sendStop } from "./link.js";
import { map, measurements } from "./map.js";
import { card, duties, footer, GUARDED, heading, liveImage, quitButton, stopBar } from "./parts.js";

const GHOST_KEY = "robotrial-ghost";

export function clear({ view }, answer) {
  return {
    nodes: [
      card("", html("h1", {}, `${view.action}?`), html("p", {}, view.detail)),
      footer(button(view.action, "Enter", () => answer({ act: "confirm" }), GUARDED), quitButton(answer)),
    ],
  };
}

export function fault({ view }, answer) {
  const word = textBox(`Type “${view.word}” once the robot may move`, null, { "data-sends": "confirm", autofocus: true, maxlength: 40 });
  const confirm = () => answer({ act: "confirm", text: word.input.value });
  return {
    nodes: [
      card("fault", html("h1", {}, "Check the rig before it moves"), html("p", { class: "cause" }, view.fault),
        html("p", {}, view.detail), word.node),
      footer(button(view.action, null, confirm, { ...GUARDED, id: "confirm" }), quitButton(answer)),
    ],
  };
}

export function danger({ view }, answer) {
  const word = view.word && textBox(`Type “${view.word}” to ${view.word} it`, null, { "data-sends": "confirm", autofocus: true, maxlength: 40 });
  const confirm = () => answer({ act: "confirm", text: word.input.value });
  return {
    nodes: [
      card("fault", html("h1", {}, "Keep clear of the robot"), html("p", { role: "alert" }, view.warning), word && word.node),
      word && footer(button(`Yes, ${view.word} it`, null, confirm, { ...GUARDED, id: "confirm" })),
    ],
  };
}

function ghostedCamera({ id, view }) {
  if (!view.has_camera) return [];
  if (!view.has_ghost) {
    return [html("div", { class: "frame" }, liveImage()),
      !view.purpose && html("p", { class: "hint" }, "Live camera. This scene has no earlier start image to match.")];
  }
  const ghost = html("img", { class: "ghost", src: `file/${id}`, alt: "This scene's first start image" });
  const slider = html("input", { type: "range", step: 10, "aria-label": "Ghost opacity", oninput: () => fade(0) });
  slider.value = localStorage.getItem(GHOST_KEY) ?? 50;
  function fade(change) {
    slider.value = Number(slider.value) + change;
    ghost.style.opacity = slider.value / 100;
    localStorage.setItem(GHOST_KEY, slider.value);
  }
  fade(0);
  return [html("div", { class: "frame" }, liveImage(), ghost),
    html("div", { class: "buttons small" },
      button("Live", "←", () => fade(-10), { "data-repeats": true }), slider,
      button("First start", "→", () => fade(10), { "data-repeats": true }))];
}

export function place(state, answer) {
  const { view } = state;
  const light = html("p", { class: "banner warning", role: "status" });
  // The start may be under way before this screen gives way, so the stop keys already work.
  let started = false;
  const stop = button("Stop", "Space Esc", () => sendStop(false), { "data-stop": true, class: "unseen", tabindex: -1 });
  const retake = button("Retake", "R", () => started && sendStop(true), { "data-stop": true, class: "unseen", tabindex: -1 });
  const columns = html("div", { class: view.layout ? "columns placing" : "columns placing one" },
    view.layout && html("section", { class: "stack plan overhead" }, map(view.layout)),
    html("section", { class: "stack camera" }, ghostedCamera(state)),
    view.layout && html("div", { class: "stack plan measurements" }, measurements(view.layout), html("p", { class: "hint" }, view.legend)));
  function start() {
    started = true;
    answer({ act: "confirm" });
  }
  return {
    nodes: [
      heading(view),
      duties(view),
      light,
      columns,
      footer(button("Start", "Enter", start, GUARDED),
        view.layout && view.has_camera && button("Map or large camera", "C", () => columns.classList.toggle("one"), { class: "quiet by-key" }),
        html("span", { "aria-hidden": "true", class: "unseen" }, stop, retake),
        quitButton(answer)),
    ],
    update: (now) => setText(light, now.light_warning),
  };
}

export function rollout({ id, view }) {
  const status = html("strong", { class: "status" });
  const steps = html("progress", { max: view.max_steps, value: 0, "aria-label": "Steps" });
  const unfocused = html("p", { class: "banner danger", role: "alert" });
  const stalled = html("p", { class: "banner warning stalled", role: "alert" });
  const motion = html("div", { class: "stack", hidden: true },
    html("p", { class: "duties" }, view.motion_question),
    button("It is moving", "M", () => sendMoving(id), { class: "primary" }));
  const count = html("div", { class: "buttons" }, status, steps);
  let last = {};
  return {
    nodes: [
      heading(view),
      duties(view),
      unfocused,
      motion,
      view.has_camera ? html("div", { class: "frame" }, liveImage(), stalled) : stalled,
      count,
      html("p", { class: "hint" }, view.caution),
      stopBar(!view.purpose),
    ],
    update(now) {
      if (now.step !== last.step) last = { step: now.step, at: performance.now() };
      steps.value = now.step;
      motion.hidden = !now.motion_asked;
      count.hidden = (now.motion_asked || Boolean(view.purpose)) && !now.stop_asked;
      const waiting = !now.stop_asked && performance.now() - last.at > 1000 * view.stalled_s;
      setText(stalled, waiting ? view.stalled : "");
      setText(status, now.stop_asked ? "Stopping…" : `Step ${now.step} of ${view.max_steps}`);
      setText(unfocused, document.hasFocus() ? "" : "Another window has the keyboard. Click here, or the stop key will not work.");
    },
  };
}

export function retry({ view }, answer) {
  return {
    nodes: [
      card("", html("h1", {}, "A server is away"), html("p", {}, view.problem)),
      footer(button("Try again", "Enter", () => answer({ act: "confirm" }), GUARDED),
        button("Leave its trials pending", "L", () => answer({ act: "later" })), quitButton(answer)),
    ],
  };
}

export function waiting({ view }) {
  const words = view.action ? [html("h1", {}, `${view.action}…`), html("p", {}, "Keep clear of the arm.")] : html("h1", {}, "Working…");
  return { nodes: [card("", words)] };
}
