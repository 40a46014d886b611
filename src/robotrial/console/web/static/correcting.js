// The screens that take a correction of a program, and show the skill that it became.

import { button, html, setText, textBox } from "./dom.js";
import { draftFor } from "./draft.js";
import { dialog, duties, footer, GUARDED, heading, quitButton } from "./parts.js";
import { replay } from "./replay.js";

// Its keys turn a page down and up.
function listing(title, text, [down, up], kind = "") {
  const pre = html("pre", { class: `listing ${kind}`, tabindex: 0, "aria-label": title }, text);
  const turn = (label, key, pages) => button(label, key, () => pre.scrollBy(0, pages * pre.clientHeight), { "data-repeats": true, class: "by-key" });
  const bar = html("div", { class: "buttons small" }, html("h2", { class: "wide" }, title), turn("Down", down, 0.8), turn("Up", up, -0.8));
  return { pre, node: html("div", { class: "stack wide" }, bar, pre) };
}

export function correct(state, answer) {
  const { view } = state;
  const draft = draftFor(state, { text: "" });
  // No `maxlength`, which would drop the end of what is pasted without a word.
  const box = textBox(view.question, "C", { "data-sends": "send", autofocus: true, oninput: keep });
  box.input.value = draft.values.text;
  box.node.classList.add("correction");
  function keep() {
    draft.values.text = box.input.value;
    draft.keep();
  }
  function send() {
    const text = box.input.value.trim();
    if ([...text].length <= view.max_text) answer({ act: "correct", text });
    else setText(document.getElementById("problem"), `Keep it within ${view.max_text} characters.`);
  }
  const giveUp = dialog(`${view.give_up}?`, html("p", {}, "It cannot be taken up again."),
    html("div", { class: "buttons" },
      button(view.give_up, "Y", () => answer({ act: "give_up" }), { class: "primary" }),
      button("Back", "Esc", () => giveUp.close())));
  const printed = view.printed ? ["", "Printed:", view.printed] : [];
  const trace = listing("Trace", [...view.trace, ...printed].join("\n"), "NM");
  const earlier = view.earlier.map((text) => `Earlier correction: ${text}\n`).join("");
  const program = listing("Program", earlier + view.program, "JK");
  const buttons = footer(button("Send the correction", "Enter", send, { id: "send", class: "primary" }),
    button(view.give_up, "G", () => giveUp.showModal()),
    html("span", { class: "hint by-key" }, "Esc leaves the box, so that the other keys work."),
    quitButton(answer, draft));
  buttons.prepend(box.node);
  return {
    nodes: [
      heading(view),
      duties(view),
      view.blinding && html("p", { class: "banner warning small" }, view.blinding),
      view.error && html("p", { class: "banner danger bounded small" }, view.error),
      html("div", { class: "columns" }, replay(state), html("section", { class: "listings" }, program.node, trace.node)),
      buttons,
      giveUp,
    ],
    // The last calls say most about what went wrong. The notices, drawn next, change the box's height.
    shown: () => requestAnimationFrame(() => trace.pre.scrollTo(0, trace.pre.scrollHeight)),
  };
}

export function skill({ view }, answer) {
  return {
    nodes: [
      html("div", { class: "heading" }, html("h1", {}, "The correction became a skill"), html("p", { class: "facts" }, view.hint)),
      listing(view.name, view.text, "JK", "prose").node,
      footer(button("Go on", "Enter", () => answer({ act: "confirm" }), GUARDED),
        quitButton(answer)),
    ],
  };
}
