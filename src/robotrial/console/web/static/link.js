// Talks to robotrial. Paths are relative, so each carries the token in the page's own address.

const TIMEOUT_MS = 3000;
const RETRY_MS = 200;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function getState() {
  const response = await fetch("state", { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

function post(path, body) {
  return fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive: true,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
}

// Resolves to {} if taken, or to {problem} or {doubt}. Never sent twice: it may start a motion.
export async function sendAnswer(answer) {
  try {
    const response = await post("answer", answer);
    const reply = await response.json();
    return response.ok || reply.problem || reply.doubt ? reply : { problem: "That answer was refused." };
  } catch {
    return { problem: "No reply came from robotrial. Check the screen before you try again." };
  }
}

// Resolves to whether it is kept.
export const sendDraft = (prompt, values) =>
  post(`draft/${prompt}`, values).then((response) => response.ok, () => false);

// If it is lost, the question stays on the screen.
export const sendMoving = (screen) => post(`moving/${screen}`, {}).catch(() => {});

// Sent until it arrives.
export async function sendStop(retake) {
  for (;;) {
    try {
      return await post("stop", { retake });
    } catch {
      await sleep(RETRY_MS);
    }
  }
}
