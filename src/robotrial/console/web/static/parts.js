// Pieces that several screens share.

import { button, html, name } from "./dom.js";
import { draftSent } from "./draft.js";
import { sendStop, sleep } from "./link.js";

const FRAME_MS = 200;
export const GUARDED = { class: "primary", "data-guarded": true, disabled: true };

export const card = (kind, ...children) => html("section", { class: `card ${kind}` }, children);

export function heading(view) {
  const facts = [
    view.task,
    view.scene != null && `scene ${view.scene}`,
    view.policy ? `policy ${view.policy}` : "policy hidden",
  ];
  const told = view.blank ?? `“${view.instruction}”`;
  return html("div", { class: "heading" },
    html("h1", {}, view.purpose || told),
    html("p", { class: "facts" }, view.purpose ? told : [html("code", {}, view.code), name(facts.filter(Boolean).join(" · "))]));
}

export const duties = (view) =>
  view.duties.length > 0 && html("p", { class: "duties" }, view.duties.map((line) => html("span", {}, line)));

export const savedVerdict = ({ code, verdict }, answer) =>
  html("section", { class: "saved", "aria-label": "The last verdict" },
    html("p", {}, html("span", { class: "code" }, code), "saved as ", html("strong", {}, verdict)),
    button("Change", "Z", () => answer({ act: "change" })));

// It covers the header, where no other screen has a button.
export const stopBar = (retake = true) =>
  html("div", { class: "stop-bar" },
    retake && button("Stop and retake", "R", () => sendStop(true), { "data-stop": true }),
    button("Stop", "Space Esc", () => sendStop(false), { "data-stop": true, class: "stop" }));

export const footer = (...buttons) =>
  html("footer", {}, html("p", { id: "problem", class: "banner warning", role: "alert" }),
    html("div", { class: "buttons" }, buttons));

export function dialog(title, ...children) {
  const body = html("div", { class: "stack", tabindex: -1 }, html("h2", {}, title), children);
  // Never a button, which a stray Enter would press.
  (body.querySelector("input") ?? body).autofocus = true;
  return html("dialog", { "aria-label": title }, body);
}

export function quitButton(answer, draft) {
  const loss = html("p", { class: "banner warning" }, "What you have filled in here is not saved, and will be dropped.");
  const box = dialog("End the session?",
    html("p", {}, "All that is saved is kept. Run the same command again to go on."), loss,
    html("div", { class: "buttons" },
      button("End the session", "E", () => answer({ act: "quit" }), { class: "primary" }),
      button("Go on", "Esc", () => box.close())));
  function open() {
    loss.hidden = !draft?.atRisk();
    box.showModal();
  }
  return [button("Quit", "Q", open, { class: "quiet last" }), box];
}

// It asks first if the form would be lost.
export function laterButton(label, answer, draft) {
  const leave = () => answer({ act: "later" });
  const box = dialog("Drop what you have filled in?", html("p", {}, "This form cannot be kept for later."),
    html("div", { class: "buttons" }, button("Back", "Esc", () => box.close(), { class: "primary" }), button("Drop it", "D", leave)));
  const ask = () => draftSent().then(() => (draft?.atRisk() ? box.showModal() : leave()));
  return [button(label, "L", ask, { "data-guarded": true }), box];
}

// One frame at a time, so a slow link lowers the rate instead of showing the past.
export function liveImage() {
  const canvas = html("canvas", { class: "live stale", role: "img", "aria-label": "Live camera", width: 640, height: 360 });
  setTimeout(async () => {
    while (canvas.isConnected) {
      const pause = sleep(FRAME_MS);
      try {
        const response = await fetch("live", { signal: AbortSignal.timeout(3000) });
        const frame = await createImageBitmap(await response.blob());
        Object.assign(canvas, { width: frame.width, height: frame.height });
        canvas.getContext("2d").drawImage(frame, 0, 0);
        frame.close();
        canvas.classList.remove("stale");
      } catch {
        canvas.classList.add("stale");
      }
      await pause;
    }
  });
  return canvas;
}
