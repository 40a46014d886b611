// The screens that judge an attempt. They only collect answers: robotrial applies the rules.

import { button, html, option, setText, textBox } from "./dom.js";
import { draftFor } from "./draft.js";
import { dialog, footer, GUARDED, heading, laterButton, quitButton } from "./parts.js";
import { replay } from "./replay.js";

const GOAL_KEYS = "ABCDEFGH";
const STAGE_KEYS = "1234567890";
const group = (title, ...children) =>
  html("div", { class: "group", role: "group", "aria-label": title }, html("h2", {}, title), html("div", { class: "options" }, children));

// A form that comes filled in must not be saved by the second half of a double press.
const saveButton = (save, draft) => button("Save", "Enter", save, draft.restored ? GUARDED : { class: "primary" });
const restored = (draft) => draft.restored && html("p", { class: "hint" }, "This is as you left it, and not yet saved.");

// Controls that write to a draft, and are all redrawn from it after each change.
function formOn(draft) {
  const redraws = [];
  const redraw = () => redraws.forEach((each) => each());
  const changing = (change) => () => {
    change();
    draft.keep();
    redraw();
  };
  return {
    changing,
    option(type, name, label, key, isOn, change) {
      const { input, node } = option(type, name, label, key, changing(change));
      redraws.push(() => (input.checked = isOn()));
      input.checked = isOn();
      return node;
    },
    shownIf(isShown, node) {
      redraws.push(() => (node.hidden = !isShown()));
      node.hidden = !isShown();
      return node;
    },
    text(label, key, field, attributes) {
      const { input, node } = textBox(label, key, { ...attributes, oninput: changing(() => (draft.values[field] = input.value)) });
      input.value = draft.values[field];
      return node;
    },
  };
}

function blankSheet({ earlier, can_succeed, can_retake, retake_asked, rivals }) {
  const attained = earlier && (rivals ? earlier.goals?.length > 0 : earlier.success);
  return {
    success: can_succeed ? attained : false,
    goals: (can_succeed || !rivals) && earlier?.goals || [],
    retained: attained ? ({ true: "yes", false: "no" }[earlier.retained] ?? "unseen") : null,
    stages: earlier?.stages ?? [],
    failure_mode: earlier?.failure_mode ?? null,
    note: earlier?.note ?? "",
    reason: "",
    retaking: can_retake && retake_asked,
    retake_reason: "",
  };
}

function outcome(form, sheet, view) {
  const succeed = () => Object.assign(sheet, { success: true, goals: view.goals, stages: view.chains.flat(), failure_mode: null });
  const fail = () => Object.assign(sheet, sheet.success && { goals: [], stages: [] }, { success: false });
  return html("div", { class: "options outcome" },
    view.can_succeed && form.option("radio", "success", "Success", "Y", () => sheet.success === true, succeed),
    form.option("radio", "success", "Failure", "N", () => sheet.success === false, fail));
}

// For a fixture, `success` only says that something was attained.
function attainment(form, sheet, view) {
  const [a, b] = view.goals;
  const choice = (label, key, met) => form.option("radio", "attained", label, key,
    () => sheet.success !== null && JSON.stringify(sheet.goals) === JSON.stringify(met),
    () => Object.assign(sheet, { success: met.length > 0, goals: met }));
  return group(view.rivals.question,
    view.can_succeed && [choice(`Only: ${a}`, "A", [a]), choice(`Only: ${b}`, "B", [b]), choice("Both", "2", [a, b])],
    choice("Neither", "N", []));
}

function retention(form, sheet, { retention: words }) {
  const choice = (answer, key) =>
    form.option("radio", "retained", words[answer], key, () => sheet.retained === answer, () => (sheet.retained = answer));
  return words && form.shownIf(() => sheet.success, group(words.question, choice("yes", "I"), choice("no", "U"), choice("unseen", "X")));
}

function goals(form, sheet, view) {
  const met = (goal) => sheet.goals.includes(goal);
  const toggle = (goal) => (sheet.goals = met(goal) ? sheet.goals.filter((each) => each !== goal) : [...sheet.goals, goal]);
  return view.goals.length > 0 && group("Goals met", view.goals.map((goal, at) =>
    form.option("checkbox", "goal", goal, GOAL_KEYS[at], () => met(goal), () => toggle(goal))));
}

// Choosing a stage marks those before it too. Choosing the last marked one takes it back.
function stages(form, sheet, view) {
  const done = (stage) => sheet.stages.includes(stage);
  function reach(chain, at) {
    const count = done(chain[at]) && !done(chain[at + 1]) ? at : at + 1;
    sheet.stages = [...sheet.stages.filter((stage) => !chain.includes(stage)), ...chain.slice(0, count)];
  }
  const all = view.chains.flat();
  return view.chains.map((chain, part) =>
    group(view.chains.length > 1 ? `Stages completed, part ${part + 1}` : "Stages completed", chain.map((stage, at) =>
      form.option("checkbox", "stage", stage, STAGE_KEYS[all.indexOf(stage)], () => done(stage), () => reach(chain, at)))));
}

function failureMode(form, sheet, { failure_modes: modes }) {
  const next = form.changing(() => (sheet.failure_mode = modes[modes.indexOf(sheet.failure_mode) + 1] ?? null));
  const choose = (mode) => (sheet.failure_mode = sheet.failure_mode === mode ? null : mode);
  return modes.length > 0 && group("Failure mode", button("Next", "M", next, { class: "by-key" }), modes.map((mode) =>
    form.option("checkbox", "mode", mode, null, () => sheet.failure_mode === mode, () => choose(mode))));
}

function retakeDialog(form, sheet, view, answer) {
  const problem = html("p", { class: "banner warning", role: "alert" });
  const send = async () => setText(problem, (await answer({ act: "retake", text: sheet.retake_reason })).problem);
  const box = dialog("Retake this attempt?",
    html("p", {}, "It is kept and listed as void, and the trial runs again."),
    form.text("Reason", null, "retake_reason", { maxlength: view.max_text, "data-sends": "retake" }),
    problem,
    html("div", { class: "buttons" },
      button("Retake", "Enter", send, { id: "retake", class: "primary" }),
      button("Score it instead", "Esc", () => box.close())));
  box.addEventListener("close", form.changing(() => (sheet.retaking = false)));
  return box;
}

export function score(state, answer) {
  const { view } = state;
  const draft = draftFor(state, blankSheet(view));
  const [form, sheet] = [formOn(draft), draft.values];
  const doubt = html("p", {});
  const query = dialog("Is that right?", doubt,
    html("div", { class: "buttons" },
      button("Correct it", "Esc", () => query.close(), { class: "primary" }),
      button("Keep it anyway", "K", () => save(true))));
  const reason = form.text("Why the change", "W", "reason", { maxlength: view.max_text });
  async function save(insist) {
    const { retaking, retake_reason, ...filled } = sheet;
    const reply = await answer({ act: "score", sheet: sheet.success === null ? null : filled, insist });
    setText(doubt, reply.doubt);
    if (reply.doubt) query.showModal();
    else query.close();
    // The operator is about to type, and outside the box each letter would be an answer.
    if (reply.problem === view.no_reason) reason.querySelector("input").focus();
  }
  const retake = retakeDialog(form, sheet, view, answer);
  const openRetake = form.changing(() => {
    sheet.retaking = true;
    retake.showModal();
  });
  // After a retake that came too late, a reason may be half typed. Its letters are not answers.
  const refusal = dialog("This attempt cannot be retaken", html("p", {}, view.ending),
    html("div", { class: "buttons" }, button("Score it", "Esc", () => refusal.close(), { class: "primary" })));
  return {
    nodes: [
      heading(view),
      html("div", { class: "columns" }, replay(state),
        html("section", { class: "stack form" },
          view.earlier && html("p", { class: "facts" }, `Earlier verdict: ${view.earlier_summary}`),
          restored(draft),
          (view.rivals ? [attainment, retention] : [outcome, retention, goals, stages, failureMode]).map((part) => part(form, sheet, view)),
          form.text("Note", "T", "note", { maxlength: view.max_text }),
          view.needs_reason && reason)),
      footer(saveButton(() => save(false), draft),
        view.can_retake && button("Retake", "R", openRetake),
        view.earlier ? laterButton("Keep the earlier verdict", answer) : laterButton("Score later", answer, draft),
        quitButton(answer, draft)),
      query, retake, refusal,
    ],
    shown() {
      if (sheet.retaking && view.can_retake) retake.showModal();
      else if (view.retake_asked && !view.can_retake) refusal.showModal();
    },
  };
}

export function explain(state, answer) {
  const { view } = state;
  const draft = draftFor(state, { unsafe: null, text: "" });
  const [form, cause] = [formOn(draft), draft.values];
  const choice = (label, key, unsafe) =>
    form.option("radio", "unsafe", label, key, () => cause.unsafe === unsafe, () => (cause.unsafe = unsafe));
  return {
    nodes: [
      heading(view),
      html("div", { class: "columns" }, replay(state),
        html("section", { class: "stack form" },
          html("p", { class: "banner danger" }, view.detail),
          html("h1", {}, view.question),
          restored(draft),
          html("div", { class: "stack outcome" }, choice(view.yes, "Y", true), choice(view.no, "N", false)),
          form.text("Note", "T", "text", { maxlength: view.max_text }))),
      footer(saveButton(() => answer({ act: "explain", ...cause }), draft),
        laterButton("Say later", answer, draft),
        quitButton(answer, draft)),
    ],
  };
}
