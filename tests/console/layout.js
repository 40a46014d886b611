// What is wrong with the screen as the browser has laid it out, and where its controls can be.
() => {
  const problems = [];
  const scope = document.querySelector("dialog[open]") ?? document.body;
  const shown = (element) => element.checkVisibility() && !element.closest(".unseen, svg, noscript");
  const box = (element) => element.getBoundingClientRect();
  const scrolls = (element) => getComputedStyle(element).overflowY === "auto";
  const label = (element) => `<${element.localName} ${element.className}> ${element.textContent.slice(0, 30)}`;

  const texts = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    if (!shown(node.parentElement)) continue;
    for (const { 0: word, index } of node.data.matchAll(/[^\s_/-]+/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const at = box(range);
      if (new Set([...range.getClientRects()].map((line) => line.top)).size > 1) problems.push(`broken: ${word}`);
      let scrolled = false;
      for (let around = node.parentElement; around; around = around.parentElement) {
        const { display, position } = getComputedStyle(around);
        const edge = box(around);
        scrolled ||= scrolls(around);
        const beside = at.left < edge.left - 1 || at.right > edge.right + 1;
        const beyond = !scrolled && (at.top < edge.top - 6 || at.bottom > edge.bottom + 6);
        if (!["inline", "contents"].includes(display) && (beside || beyond)) problems.push(`${word} leaves ${label(around)}`);
        if (position === "fixed") break;
      }
    }
  }
  const page = document.documentElement;
  if (page.scrollWidth > innerWidth || page.scrollHeight > innerHeight) problems.push("the page outgrows the window");

  const controls = [...scope.querySelectorAll("button, a, label.option, input:not(.option *)")].filter(shown);
  const reach = controls.map((control) => {
    const { left, right, top, bottom, width, height } = box(control);
    if (Math.min(width, height) < 44) problems.push(`${width} by ${height}: ${label(control)}`);
    // Scrolling can bring it anywhere in the outermost box that scrolls.
    let range = { top, bottom };
    for (let around = control; around; around = around.parentElement) if (scrolls(around)) range = box(around);
    return { label: control.innerText, left, right, top: range.top, bottom: range.bottom, stops: "stop" in control.dataset };
  });

  const pictures = [...scope.querySelectorAll("canvas")].filter(shown).map((canvas) => {
    const { width, height } = box(canvas);
    return Math.min(width, (height * canvas.width) / canvas.height);
  });
  return { problems: [...new Set(problems)], reach, pictures };
}
