// The last look at a verdict, and the last page.

import { button, html } from "./dom.js";
import { card, footer, GUARDED, quitButton } from "./parts.js";

export function review({ view }, answer) {
  return {
    nodes: [
      card("", html("h1", {}, "Is that verdict right?"), html("p", {}, view.warning)),
      footer(button(view.action, "Enter", () => answer({ act: "confirm" }), GUARDED), !view.last && quitButton(answer)),
    ],
  };
}

export function over({ view }, answer) {
  const left = (view.left ?? []).map(([words, command]) =>
    html("div", { class: "left" }, html("p", {}, words), command && html("pre", {}, command)));
  const open = html("a", { class: "button primary", href: view.link, target: "_blank", "data-key": "Enter" },
    html("kbd", {}, "Enter"), "Open the report");
  return {
    nodes: [
      card("", html("h1", {}, "The session is over"), left, html("p", {}, view.results),
        html("p", { class: "facts" }, view.link ? "robotrial waits to show it here, until you close the console." : "You can close this tab.")),
      view.link && footer(open, button("Close the console", "Q", () => answer({ act: "quit" }), { class: "last" })),
    ],
  };
}
