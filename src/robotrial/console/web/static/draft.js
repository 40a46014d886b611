// A half-filled form. The browser keeps it through a reload. Where the screen says `keeps_draft`,
// robotrial keeps it too, for whenever and wherever the question is asked again.

import { sendDraft } from "./link.js";

const KEY = "robotrial-draft";
let sending = Promise.resolve();

export function draftFor({ id, keeps_draft, draft }, blank) {
  const empty = JSON.stringify(blank);
  const kept = JSON.parse(localStorage.getItem(KEY));
  const reloaded = kept?.promptId === id;
  const values = reloaded ? kept.values : { ...blank, ...draft };
  let [sent, safe] = [null, keeps_draft];
  async function send() {
    if (sent === (sent = JSON.stringify(values))) return;
    safe = await sendDraft(id, values);
  }
  return {
    values,
    restored: !reloaded && draft != null,
    // Whether leaving the screen would lose anything.
    atRisk: () => !safe && JSON.stringify(values) !== empty,
    keep() {
      localStorage.setItem(KEY, JSON.stringify({ promptId: id, values }));
      // One at a time, so that an older one never overtakes a newer.
      if (keeps_draft) sending = sending.then(send);
    },
  };
}

export const draftSent = () => sending;
export const dropDraft = () => localStorage.removeItem(KEY);
