// The server holds the session. The page shows a change only when that says it is on disk.

const POLL_MS = 1000;
const GONE = "ssvae label is not answering. Run it again, and open the address that it prints.";

export let state = null;
let listeners, isActing = false, actions = 0, isGone = false, timer;

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok || !answer) {
    isGone = !answer;
    throw new Error(answer?.error ?? GONE);
  }
  return answer;
}

function adopt(newer) {
  if (JSON.stringify(newer) === JSON.stringify(state)) return;
  state = newer;
  listeners.onState();
}

/** What a screen shows beside the state, or null if it cannot be had. */
export const ask = (view, query = {}) =>
  request(`${view}?${new URLSearchParams(query)}`).catch((error) => {
    if (timer !== null) listeners.onProblem(error.message);
    return null;
  });

/** Whether it was saved. One at a time, so that a double click cannot label an unseen text. */
export async function act(action, body = {}) {
  if (isActing) return false;
  isActing = true;
  actions += 1;
  try {
    adopt(await request(action, { method: "POST", body: JSON.stringify(body) }));
    listeners.onProblem(null);
    return true;
  } catch (error) {
    listeners.onProblem(`Not saved: ${error.message}`);
    return false;
  } finally {
    isActing = false;
    actions += 1;
  }
}

/** Follows the model, and any other tab. */
export async function follow(given) {
  listeners = given;
  const before = actions;
  try {
    const newer = await request("state");
    if (actions === before) adopt(newer);
    if (isGone) listeners.onProblem(null);
    isGone = false;
  } catch (error) {
    if (timer !== null) listeners.onProblem(error.message);
  }
  if (timer !== null) timer = setTimeout(follow, POLL_MS, given);
}

export function stopFollowing() {
  clearTimeout(timer);
  timer = null;
}
