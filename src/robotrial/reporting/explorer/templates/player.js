// The player: policies side by side on one scene, with one clock.

const UNKNOWN_RATE_HZ = 30;
const MOST_UNASKED = 3;
const NARROWEST_PX = 230;
const MISSING = "The video is missing. It stays in the run's folder, unless the report is made with --with-videos.";
const player = document.getElementById("player");
const part = (selector) => player.querySelector(selector);
const isAlone = () => document.documentElement.classList.contains("alone");
const loading = new Map();

/** What is on screen: the view, its reels with the chosen one first, and the lines of the list. */
let playing = null;
let timeS = 0, running = null, remembering = null, requests = 0;

/** A line's attempt, or null if its file did not come with the page. */
async function attemptOf(line) {
  if (!get("folder", line)) return {};
  const number = Math.floor(line / index.linesAFile);
  if (!loading.has(number)) {
    const script = document.head.appendChild(make("script", { src: `trials/${number}.js` }));
    loading.set(number, new Promise((done) => (script.onload = script.onerror = () => done(script.attempts))));
  }
  return (await loading.get(number))?.[line % index.linesAFile] ?? null;
}

function lineIn(view) {
  for (let line = 0; line < index.length; line++) {
    if (get("scene", line) === view.get("scene") && get("task", line) === view.get("on")) {
      return sceneOf(line).filter((each) => get("policy", each) === view.get("of"))[Number(view.get("nth"))];
    }
  }
}

/** Those that the address names. Otherwise all of a few, or the one that is most unlike it. */
function rivalsShown(view, line, rivals) {
  const key = ["with", "rival"].find((each) => view.has(each));
  if (key) return rivals.filter((rival) => view.getAll(key).includes(get("policy", rival)));
  if (rivals.length < MOST_UNASKED) return rivals;
  const wentWell = (each) => get("kind", each) === "success" && !get("unsafe", each);
  const worth = (each) => 4 * get("video", each) + 2 * (wentWell(each) !== wentWell(line)) + (get("unsafe", each) !== get("unsafe", line));
  return [[...rivals].sort((a, b) => worth(b) - worth(a))[0]];
}

async function showPlayer(view, listed) {
  const request = ++requests, line = view?.has("of") ? lineIn(view) : undefined;
  pause();
  clearTimeout(remembering);
  explorer.querySelector(".notice").hidden = line !== undefined || !view?.has("of");
  if (line === undefined) {
    playing = null;
    part(".screens").replaceChildren();
    return player.close();
  }
  const others = get("paired", line) ? sceneOf(line).filter((each) => isTrial(each) && get("policy", each) !== get("policy", line)) : [];
  const rivals = others.sort((a, b) => policies.get(get("policy", a)).rank - policies.get(get("policy", b)).rank);
  const shown = [line, ...rivalsShown(view, line, rivals)];
  const attempts = await Promise.all(shown.map(attemptOf));
  if (request !== requests) return;
  const reels = shown.map((each, at) => reelOf(each, attempts[at]));
  playing = { view, reels, listed, line };
  const focused = [...player.querySelectorAll(".rivals button, .cameras button")].indexOf(document.activeElement);
  drawHeading();
  part(".rivals").replaceChildren(...rivalButtons(rivals, shown));
  part(".screens").replaceChildren(...reels.map(screenOf));
  if (!player.open) player.showModal();
  const onset = reels[0].breaches?.find(([spec]) => spec === view.get("moment"))?.[1];
  timeS = view.has("t") ? Number(view.get("t")) || 0 : leadInS(reels[0], onset ?? 0);
  layOut();
  player.querySelectorAll(".rivals button, .cameras button")[focused]?.focus();
  if (!player.contains(document.activeElement) || document.activeElement.disabled) (part(".play:enabled") ?? part("[data-close]")).focus();
}

function reelOf(line, attempt) {
  const reel = { ...attempt, line, policy: get("policy", line), isLost: !attempt };
  reel.rateHz ||= UNKNOWN_RATE_HZ;
  reel.frames = reel.rows ?? 0;
  return reel;
}

function drawHeading() {
  const { line, listed } = playing;
  part("h3").replaceChildren(...breakable(`${get("task", line)}: ${get("scene", line)}`));
  part(".told").textContent = toldTo(line);
  // A void attempt stands in the list as its trial, unless the list is one of voids.
  playing.place = listed.includes(line) ? listed.indexOf(line) : listed.indexOf(line - nthOf(line));
  part(".place").textContent = playing.place < 0 ? "" : `${figure(playing.place + 1)} of ${figure(listed.length)}`;
  for (const button of player.querySelectorAll("[data-move]")) {
    button.disabled = listed[playing.place + Number(button.dataset.move)] === undefined;
  }
}

const toldTo = (line) => get("told", line) ?? get("wording", line);

/** Changes the view, and keeps the moment. */
function change(changes) {
  pause();
  go(address(playing.view, { ...changes, t: timeS.toFixed(3) }), true);
}

function toggle(isOn, onClick, ...children) {
  const button = make("button", { "aria-pressed": isOn }, ...children);
  button.addEventListener("click", onClick);
  return button;
}

function rivalButtons(rivals, shown) {
  const buttons = rivals.map((rival) => {
    const next = rivals.filter((each) => shown.includes(each) !== (each === rival)).map((each) => get("policy", each));
    return toggle(shown.includes(rival), () => change({ with: next.length ? next : "" }), policyName(get("policy", rival)), " ", outcomeOf(rival));
  });
  return buttons.length ? [make("span", {}, "Beside it:"), ...buttons] : [];
}

function screenOf(reel) {
  const { line, policy } = reel, { view } = playing;
  reel.screen = make("div.screen");
  const absent = (words) => {
    reel.element = null;
    reel.screen.replaceChildren(make("p.absent", {}, words));
    reel.screen.parentElement?.querySelector(".file")?.remove();
  };
  if (reel.isLost) absent("The report's folder “trials” is missing, so this attempt cannot be shown.");
  else if (!reel.video) absent(get("kind", line) === "pending" ? "This trial has no counted attempt." : "No video was stored.");
  else if (isAlone()) absent(MISSING);
  else {
    reel.element = make("video", { src: reel.video, preload: "auto", playsinline: "", "aria-label": policy });
    reel.element.muted = true;
    const settled = () => playing?.reels.includes(reel) && layOut();
    reel.element.addEventListener("loadedmetadata", settled);
    reel.element.addEventListener("error", () => (absent("The video is missing, or this browser cannot play it."), settled()));
    reel.screen.append(reel.element);
  }
  const own = sceneOf(line).filter((each) => each !== line && get("policy", each) === policy && !(isTrial(each) && isTrial(line)));
  const links = [
    ...own.map((each) => make("a", { href: playerAddress(view, each) }, isTrial(each) ? "its trial" : get("outcome", each))),
    ...(reel.links ?? []).filter(([, href]) => href.startsWith("#") || !isAlone()).map(([text, href]) => make("a.source", { href }, text)),
  ];
  const file = reel.element && make("span.file", {}, " · ", make("a", { href: reel.video }, "video file"));
  const mode = get("mode", line) && `failure mode: ${get("mode", line)}`;
  const dropped = reel.dropped && `${counted(reel.dropped, "frame")} dropped, where the video stands still`;
  const facts = [policies.get(policy).mark, mode, dropped, get("about", line), reel.name && `attempt ${reel.name}`];
  const caption = make(
    "figcaption", {},
    make("p", {}, make("b", {}, policyName(policy, true)), " ", outcomeOf(line)),
    make("p.facts", {}, joined([...facts, ...links], " · "), file),
    toldTo(line) !== toldTo(playing.line) && make("p.told", {}, toldTo(line)),
    get("note", line) && make("p.note", {}, get("note", line)),
  );
  return make("figure", {}, reel.screen, caption);
}

/** The cameras that a video can be taken apart into, each with its left edge. */
function camerasOf({ element, cameras = [] }) {
  let left = 0;
  const found = cameras.map(([name, height, width]) => ({ name, height, width, left: (left += width) - width }));
  return found.length > 1 && [0, 1].includes(element?.videoWidth - left) ? found : [];
}

/** Called again as each video tells its size and its length. */
function layOut() {
  const { reels, view } = playing;
  const filmed = reels.filter(({ element }) => element?.videoWidth);
  const cameras = [...new Set(filmed.flatMap(camerasOf).map(({ name }) => name))];
  const chosen = view.get("camera") === "" ? "" : (cameras.find((name) => name === view.get("camera")) ?? cameras[0]);
  let aspect = 0;
  for (const reel of filmed) {
    const { videoWidth, videoHeight, duration } = reel.element;
    const { left = 0, width = videoWidth, height = videoHeight } = camerasOf(reel).find(({ name }) => name === chosen) ?? {};
    reel.screen.style.aspectRatio = `${width} / ${height}`;
    reel.element.style.cssText = `width:${(100 * videoWidth) / width}%;left:${(-100 * left) / width}%`;
    if (!reel.rows && Number.isFinite(duration)) reel.frames = Math.round(duration * reel.rateHz);
    aspect = Math.max(aspect, width / height);
  }
  if (filmed.length || !reels.some(({ element }) => element)) {
    const buttons = cameras.length ? [...cameras, ""] : [];
    const signature = JSON.stringify([buttons, chosen]);
    if (part(".cameras").dataset.drawn !== signature) {
      const wasFocused = part(".cameras").contains(document.activeElement);
      part(".cameras").dataset.drawn = signature;
      part(".cameras").replaceChildren(...buttons.map((name) => toggle(name === chosen, () => change({ camera: name }), name || "All cameras")));
      if (wasFocused) part(".cameras [aria-pressed=true]")?.focus();
    }
  }
  fit(reels.length, aspect);
  playing.lengthS = Math.max(...reels.map((reel) => reel.frames / reel.rateHz));
  playing.rateHz = reels[0].rateHz;
  playing.timeline = drawTimeline(reels, playing.lengthS, view.get("moment"));
  const untraced = reels.filter((reel) => reel.name && !reel.rows).map((reel) => policies.get(reel.policy).label);
  const why = `No timeline for ${untraced.join(", ")}: that takes a readable trace, and either a video or a violation.`;
  part(".timeline").replaceChildren(...playing.timeline.lanes, ...(untraced.length ? [make("p.caption", {}, why)] : []));
  part(".seek").max = Math.max(0, Math.ceil(playing.lengthS * playing.rateHz - 1e-6) - 1);
  player.style.setProperty("--frames", playing.lengthS * playing.rateHz || 1);
  const isStill = !playing.lengthS && !reels.some(({ element }) => element);
  player.classList.toggle("still", isStill);
  part(".play").disabled = isStill;
  // Until every video has told its length, the end of the scene is not known.
  if (playing.lengthS && !running && reels.every(({ element, rows }) => rows || !element || element.readyState)) place(timeS);
}

/** As many columns as make the videos largest, while the timeline stays in sight below them. */
function fit(count, aspect) {
  const screens = part(".screens"), room = screens.clientWidth, height = 0.44 * innerHeight;
  const most = Math.max(1, Math.min(count, Math.floor(room / NARROWEST_PX)));
  const width = (across) => Math.min(room / across, (aspect * height) / Math.ceil(count / across));
  let across = most;
  for (let each = most - 1; each > 0; each--) if (width(each) > 1.2 * width(across)) across = each;
  screens.style.setProperty("--across", across);
  screens.style.setProperty("--widest", aspect ? `${Math.max(Math.min(room / across, 1.6 * NARROWEST_PX), width(across))}px` : "100%");
  part(".stage").classList.toggle("pinned", part(".stage").offsetHeight < 0.75 * innerHeight);
}

function drawTime() {
  const frame = Math.floor(timeS * playing.rateHz + 1e-6);
  player.style.setProperty("--cursor", `${(100 * (frame + 0.5)) / playing.rateHz / playing.lengthS}%`);
  part(".seek").value = frame;
  part(".clock").textContent = `${(frame / playing.rateHz).toFixed(2)} s`;
  playing.timeline.moveTo(timeS);
}

/** The middle of a frame, since its edge may round to the frame before. */
const middleS = (reel) => (frameAt(reel, timeS) + 0.5) / reel.rateHz;

function place(toS) {
  const frame = Math.max(0, Math.min(Math.round(toS * playing.rateHz), Number(part(".seek").max)));
  timeS = frame / playing.rateHz;
  for (const reel of playing.reels) if (reel.element?.readyState) reel.element.currentTime = middleS(reel);
  drawTime();
}

function seek(toS) {
  if (!playing?.lengthS) return;
  pause();
  place(toS);
  // Browsers limit how often the address may change.
  clearTimeout(remembering);
  remembering = setTimeout(remember, 200);
}

function remember() {
  if (playing) history.replaceState(null, "", address(playing.view, { t: timeS.toFixed(3) }));
}

function pause() {
  cancelAnimationFrame(running);
  running = null;
  part(".play").textContent = "Play";
  playing?.reels.forEach(({ element }) => element?.pause());
}

function play() {
  if (!playing.lengthS) return;
  if (Number(part(".seek").value) >= Number(part(".seek").max)) place(0);
  const speed = Number(part(".speed").value);
  const endS = (reel) => Math.min(reel.element.duration, reel.frames / reel.rateHz);
  const live = () => playing.reels.filter((reel) => reel.element?.readyState && !reel.element.ended && middleS(reel) + 0.6 / reel.rateHz < endS(reel));
  for (const { element } of live()) {
    element.playbackRate = speed;
    // A pause cancels a start that is still loading.
    element.play().catch(() => {});
  }
  let before = performance.now();
  const tick = () => {
    // The cursor follows a video while one is playing, and the others are held to it.
    const [leader, ...others] = live().filter(({ element }) => !element.paused), now = performance.now();
    timeS = leader ? leader.element.currentTime : timeS + (speed * (now - before)) / 1000;
    before = now;
    for (const { element } of others) {
      const behindS = timeS - element.currentTime;
      if (Math.abs(behindS) > 0.3 && !element.seeking) element.currentTime = timeS;
      else element.playbackRate = speed * (Math.abs(behindS) < 0.02 ? 1 : behindS > 0 ? 1.2 : 0.8);
    }
    if (timeS >= playing.lengthS) return seek(timeS);
    drawTime();
    running = requestAnimationFrame(tick);
  };
  part(".play").textContent = "Pause";
  running = requestAnimationFrame(tick);
}

const playOrPause = () => (running ? seek(Math.floor(timeS * playing.rateHz) / playing.rateHz) : play());
const step = (frames) => seek((Number(part(".seek").value) + frames) / playing.rateHz);

function leave() {
  go(address(playing.view, without(PLAYER_KEYS)));
  if (!explorer.contains(document.activeElement)) explorer.querySelector(".open")?.focus({ preventScroll: true });
}

part(".play").addEventListener("click", playOrPause);
part(".seek").addEventListener("input", () => step(0));
part(".speed").addEventListener("change", () => running && (pause(), play()));
player.addEventListener("cancel", (event) => (event.preventDefault(), leave()));
player.addEventListener("click", ({ target }) => {
  if (target.matches("video")) playOrPause();
  if (target.matches("[data-step]")) step(Number(target.dataset.step));
  if (target.matches("[data-from]")) seek(Number(target.dataset.from));
  if (target.matches("[data-close]")) leave();
  if (target.matches("[data-move]")) {
    const { view, listed, place: at } = playing;
    const next = new URLSearchParams(opening(view, listed[at + Number(target.dataset.move)]).split("?")[1]);
    go(address(next, { with: view.getAll("with") }), true);
  }
});
player.addEventListener("keydown", (event) => {
  const frames = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.target.matches("select") || event.altKey || event.ctrlKey || event.metaKey) return;
  if (frames) step(frames * (event.shiftKey ? Math.round(playing.rateHz) : 1));
  else if (event.key === " " && !event.target.matches("button")) playOrPause();
  else return;
  event.preventDefault();
});
for (const type of ["pointerdown", "pointermove"]) {
  part(".timeline").addEventListener(type, ({ target, buttons, clientX }) => {
    const box = buttons === 1 && target.closest(".track")?.getBoundingClientRect();
    if (box) seek(Math.floor(((clientX - box.left) / box.width) * playing.lengthS * playing.rateHz) / playing.rateHz);
  });
}
addEventListener("resize", () => playing && layOut());
document.addEventListener("alone", () => playing && showPlayer(playing.view, playing.listed));
