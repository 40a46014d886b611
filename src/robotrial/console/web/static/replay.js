// An attempt's video. Its cameras are stored side by side, which on a phone is a thin strip, so
// each is cut out and drawn by itself: all in a grid if there is room, or else one at a time.

import { button, html } from "./dom.js";

const SEEK_S = 2;
const LEAST_TILE_PX = 300;

// The whole picture, if robotrial does not know its parts.
function camerasOf(video, views) {
  let left = 0;
  const cameras = views.map(([name, [height, width]]) => ({ name, height, width, left: (left += width) - width }));
  const known = [0, 1].includes(video.videoWidth - left);
  return known ? cameras : [{ name: "Replay", left: 0, width: video.videoWidth, height: video.videoHeight }];
}

// The number of columns that shows the cameras largest, and how wide the narrowest then is.
function bestGrid(cameras, { clientWidth, clientHeight }) {
  const grids = cameras.map((_, at) => {
    const [columns, rows] = [at + 1, Math.ceil(cameras.length / (at + 1))];
    const widths = cameras.map(({ width, height }) => Math.min(clientWidth / columns, (clientHeight / rows) * (width / height)));
    return { columns, tile: Math.min(...widths) };
  });
  return grids.reduce((best, grid) => (grid.tile > best.tile ? grid : best));
}

function show(video, views, tiles, chooser) {
  const cameras = camerasOf(video, views);
  const canvases = cameras.map(({ name, width, height }) => html("canvas", { width, height, role: "img", "aria-label": name }));
  let chosen; // A camera's place, or -1 for all. Until the operator chooses, it follows the room.
  const current = () => chosen ?? (bestGrid(cameras, tiles).tile >= LEAST_TILE_PX ? -1 : 0);
  function arrange() {
    const at = current();
    canvases.forEach((canvas, each) => (canvas.hidden = at >= 0 && at !== each));
    tiles.style.gridTemplateColumns = `repeat(${at < 0 ? bestGrid(cameras, tiles).columns : 1}, minmax(0, 1fr))`;
    chooser.lastChild.textContent = at < 0 ? "All cameras" : `Camera ${at + 1}/${cameras.length}`;
    paint();
  }
  function paint() {
    cameras.forEach(({ left, width, height }, at) => {
      if (!canvases[at].hidden) canvases[at].getContext("2d").drawImage(video, left, 0, width, height, 0, 0, width, height);
    });
  }
  function follow() {
    paint();
    if (video.isConnected && !video.paused) requestAnimationFrame(follow);
  }
  chooser.hidden = cameras.length < 2;
  chooser.onclick = () => {
    chosen = current() + 1 < cameras.length ? current() + 1 : -1;
    arrange();
  };
  Object.assign(video, { onplay: follow, onseeked: paint, onloadeddata: paint });
  tiles.append(...canvases);
  new ResizeObserver(arrange).observe(tiles);
}

export function replay({ id, view }) {
  const ending = html("p", {}, view.ending);
  if (!view.has_video) return html("section", { class: "stack" }, html("p", { class: "hint" }, "No video"), ending);
  const video = html("video", { src: `file/${id}`, preload: "auto", playsinline: true, class: "unseen", tabindex: -1 });
  const tiles = html("div", { class: "tiles" });
  const chooser = button("Camera", "V", null, { hidden: true });
  const position = html("input", { type: "range", step: "any", "aria-label": "Time", oninput: () => (video.currentTime = position.value) });
  video.muted = true;
  video.onloadedmetadata = () => {
    show(video, view.views, tiles, chooser);
    // The last frame says most about success. Playing from there starts again at the first.
    position.max = position.value = video.currentTime = video.duration;
  };
  video.ontimeupdate = () => (position.value = video.currentTime);
  video.onerror = () => tiles.replaceChildren("The video cannot be played in this browser.");
  const seek = (label, key, seconds) =>
    button(label, key, () => (video.currentTime += seconds), { "data-repeats": true, class: "by-key" });
  const play = button("Play", "P", () => (video.paused ? video.play().catch(() => {}) : video.pause()));
  for (const [event, label] of [["play", "Pause"], ["pause", "Play"]]) {
    video.addEventListener(event, () => (play.lastChild.textContent = label));
  }
  const speed = button("1×", "S", () => {
    video.playbackRate = video.playbackRate >= 4 ? 1 : video.playbackRate * 2;
    speed.lastChild.textContent = `${video.playbackRate}×`;
  }, { title: "Speed" });
  return html("section", { class: "stack replay" }, html("div", { class: "frame" }, tiles), video,
    html("div", { class: "buttons small" }, play, seek("Back", "←", -SEEK_S), seek("On", "→", SEEK_S), position, speed, chooser),
    ending);
}
