// Asks robotrial what is on the board, and draws it.

import * as correcting from "./correcting.js";
import { html, setText } from "./dom.js";
import { draftSent, dropDraft } from "./draft.js";
import * as ending from "./ending.js";
import { disarm, listen } from "./keys.js";
import { getState, sendAnswer, sleep } from "./link.js";
import * as motion from "./motion.js";
import { savedVerdict } from "./parts.js";
import * as scoring from "./scoring.js";

const SCREENS = { ...motion, ...scoring, ...correcting, ...ending };
const POLL_MS = 200;
const byId = (id) => document.getElementById(id);
let shown = {};
let wake = () => {};

// An answer names the prompt that its screen was drawn for, whatever has been asked since.
function answerTo(prompt) {
  let sending = false;
  return async (answer) => {
    if (sending) return {};
    sending = true;
    await draftSent();
    const reply = await sendAnswer({ prompt, ...answer });
    // Once taken it stays shut, so that a double press is not even sent.
    sending = !reply.problem && !reply.doubt;
    if (shown.id === prompt) setText(byId("problem"), reply.problem);
    wake();
    return reply;
  };
}

function draw(state) {
  if (state.id !== shown.id) {
    const answer = answerTo(state.id);
    shown = { id: state.id, ...SCREENS[state.kind](state, answer) };
    const nodes = [state.saved && savedVerdict(state.saved, answer), ...shown.nodes].filter(Boolean);
    const pinned = nodes.filter((node) => node.matches("footer, .stop-bar, dialog"));
    byId("screen").replaceChildren(html("div", { class: "content" }, nodes.filter((node) => !pinned.includes(node))), ...pinned);
    document.body.dataset.screen = state.kind;
    document.title = `${state.title} · robotrial`;
    disarm(state.quiet_s);
    document.querySelector("input[autofocus]:not(dialog *)")?.focus();
    shown.shown?.();
  }
  shown.update?.(state);
  setText(byId("title"), state.title);
  setText(byId("progress"), state.progress);
  Object.assign(byId("share"), { value: state.share_done, hidden: !state.progress });
  if (byId("notices").textContent !== state.notices.join("")) {
    byId("notices").replaceChildren(...state.notices.map((text) => html("p", { class: "banner notice" }, text)));
  }
}

listen();
for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  try {
    const state = await getState();
    draw(state);
    byId("lost").hidden = true;
    if (state.kind === "over" && !state.view.link) break;
  } catch (error) {
    // Whatever the cause, the screen may now be out of date, and must not pass for live.
    console.warn(error);
    byId("lost").hidden = false;
    disarm();
  }
  await Promise.race([sleep(POLL_MS), woken]);
}
dropDraft();
