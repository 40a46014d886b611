"use strict";

// A paused video's controls would hide much of the frame that it is there to show.
function uncovered(video) {
  video.controls = false;
  video.tabIndex = 0;
  for (const type of ["pointerenter", "focus"]) video.addEventListener(type, () => (video.controls = true));
  return video;
}

// A program's video loads only once it is in sight.
const moments = new IntersectionObserver((entries) => {
  for (const { target: link, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    moments.unobserve(link);
    const settings = { muted: true, playsInline: true, preload: "metadata" };
    link.before(uncovered(Object.assign(document.createElement("video"), settings, { src: link.dataset.peak })));
  }
});
document.querySelectorAll("a.moment").forEach((link) => moments.observe(link));

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  const video = link?.dataset.seek && link.closest(".beside").querySelector("video");
  if (video) {
    event.preventDefault();
    video.currentTime = Number(link.dataset.seek);
  } else if (link?.hash && link.getAttribute("href").startsWith("#")) {
    // A link into a fold opens it.
    document.getElementById(link.hash.slice(1))?.closest("details")?.setAttribute("open", "");
  }
});

// Only loading one shows whether the videos came along.
const notice = document.getElementById("alone");
const probes = notice.dataset.probes.split(" ").filter(Boolean);
let missing = 0;
for (const src of probes) {
  Object.assign(document.createElement("video"), { preload: "metadata", src }).onerror = () => {
    notice.hidden = false;
    if (++missing < probes.length) return;
    document.documentElement.classList.add("alone");
    for (const link of document.querySelectorAll('a[href^="../"], a[href^="videos/"], a[href^="bundle-"]')) {
      link.removeAttribute("href");
    }
    document.dispatchEvent(new Event("alone"));
  };
}

addEventListener("load", () => {
  for (const image of document.querySelectorAll(".picture img")) {
    if (image.naturalWidth) continue;
    const words = `A figure is missing, since the page was parted from its folder: ${image.alt}.`;
    image.closest("figure").replaceChildren(words);
  }
});

const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
});
document.querySelectorAll(".sideways + .scroll").forEach((table) => widths.observe(table));

// Tables of up to about two pages are opened for paper. The style sheet names the rest as left out.
let opened = [];
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open]):not(.bulk)")];
  opened = closed.filter((fold) => fold.closest("#findings") || fold.querySelectorAll("tbody tr").length <= 40);
  opened.forEach((fold) => (fold.open = true));
});
addEventListener("afterprint", () => opened.forEach((fold) => (fold.open = false)));
