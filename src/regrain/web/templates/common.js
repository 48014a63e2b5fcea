// Shared by the local pages: authenticated requests, the status line, a task queue and shortcuts.
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

const token = new URLSearchParams(location.search).get("token");
const buildUrl = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;

/** The revision of the displayed state. Only `readState` updates it. */
let revision = "";

/** An error with a displayable message. `isConflict` means a revision conflict (HTTP 409). */
class RequestError extends Error {
  constructor(message, isConflict = false) {
    super(message);
    this.isConflict = isConflict;
  }
}

async function sendRequest(method, url, body) {
  let response;
  try {
    const headers = { "Content-Type": "application/json", "X-Revision": revision };
    response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw new RequestError("regrain has stopped. What you saved is safe: start it again to go on.");
  }
  if (!response.ok) throw new RequestError(await response.text(), response.status === 409);
  return response;
}

async function readState(response) {
  const payload = await response.json();
  revision = response.headers.get("X-Revision");
  return payload;
}

/** Fetches the page state, which the caller must render. */
const loadState = async (path, query) => readState(await sendRequest("GET", buildUrl(path, query)));

/** Sends a mutation, and resolves to the new state once it is saved. */
const sendMutation = async (path, body) => readState(await sendRequest("PUT", buildUrl(path), body));

/** Sends a read-only query. */
const postQuery = async (path, body) => (await sendRequest("POST", buildUrl(path), body)).json();

async function downloadState(path) {
  const response = await sendRequest("GET", buildUrl(path));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = decodeURIComponent(response.headers.get("X-File-Name"));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

let statusTimer;
function showStatus(message, isError = false) {
  const status = $("#status");
  status.textContent = message;
  status.classList.toggle("invalid", isError);
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => status.replaceChildren(), isError ? 15_000 : 5000);
}

/**
 * Returns a function that enqueues a task. Tasks run serially, so each key press sees the result of
 * the previous one. An error is displayed and cancels the queued tasks, which assumed another page
 * state. On a revision conflict, `refresh` runs first.
 */
function createTaskQueue(refresh) {
  let tail = Promise.resolve();
  let pendingCount = 0;
  let failureCount = 0;
  return (task) => {
    const initialFailureCount = failureCount;
    pendingCount += 1;
    document.documentElement.ariaBusy = "true";
    tail = tail
      .then(() => failureCount === initialFailureCount && task())
      .catch(async (error) => {
        if (error.isConflict) await refresh().catch(() => {});
        failureCount += 1;
        showStatus(error.message, true);
      })
      .finally(() => {
        pendingCount -= 1;
        document.documentElement.ariaBusy = String(pendingCount > 0);
      });
    return tail;
  };
}

/** Calls `actions[key]({ key, repeat, shift })` for unmodified keys outside fields and dialogs. */
function bindKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const isEditing = event.target.closest("input, textarea, select, dialog");
    if (isEditing || event.ctrlKey || event.metaKey || event.altKey) return;
    let { key } = event;
    if (key.length === 1 && event.getModifierState("CapsLock")) {
      key = event.shiftKey ? key.toUpperCase() : key.toLowerCase(); // only Shift makes a capital
    }
    if (!Object.hasOwn(actions, key)) return;
    event.preventDefault();
    actions[key]({ key, repeat: event.repeat, shift: event.shiftKey });
  });
}

$("#show-keys").addEventListener("click", () => $("#keys").showModal());
bindKeys({ "?": () => $("#keys").showModal() });
