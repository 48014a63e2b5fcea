// The review page. The server renders the HTML; this script tracks the view and posts actions.
const state = $("#state");
const SOURCE_POLL_MILLISECONDS = 2000;
let view = JSON.parse(sessionStorage.getItem("view") ?? "{}");

const enqueue = createTaskQueue(() => changeView({}));

/** Shows the view with `changes`. Another tab clears the filters, and another filter the page. */
async function changeView(changes, cellIndex) {
  const keepsPage = Object.keys(changes).every((name) => name === "row");
  const base = "tab" in changes ? { column: view.column } : { ...view, page: keepsPage ? view.page : 0 };
  renderState(await loadState("/state", { view: JSON.stringify({ ...base, ...changes }) }), cellIndex);
}

function renderState(payload, cellIndex) {
  const newView = payload.view ?? view;
  const isSameList = ["tab", "column", "page", "reason"].every((name) => newView[name] === view[name]);
  const position = isSameList ? Math.max($$(".row").indexOf($(".row.current")), 0) : 0;
  const offsets = [".entries", ".grid"].map((name) => [name, $(name)?.scrollLeft, $(name)?.scrollTop]);
  const focusedId = document.activeElement.closest("#row") && document.activeElement.id;
  const drafts = $$("#row textarea[data-is-edited]").filter(() => newView.row === view.row);
  view = newView;
  sessionStorage.setItem("view", JSON.stringify(view));
  state.innerHTML = payload.html;
  moveOutcomes();
  for (const field of $$("textarea", state)) field.value = getInitialText(field);
  for (const { id, value } of drafts) Object.assign($(`#${id}`), { value }).dataset.isEdited = "true";
  for (const [name, left, top] of offsets) $(name)?.scrollTo(left, isSameList || name === ".entries" ? top : 0);
  if (!isSameList) {
    $(".entries [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    scrollTo(0, 0);
  }
  const rows = $$(".row");
  selectRow(rows[Math.min(position, rows.length - 1)], { preventScroll: !isSameList });
  $(".done .primary, .failure .primary")?.focus({ preventScroll: true });
  if (!isSameList) selectField($("#examples textarea"));
  if ($("#row")) openRowDialog(focusedId || `cell-${cellIndex}`);
  showStatus(payload.message ?? "");
}

function openRowDialog(fieldId) {
  $("#row").showModal();
  $("#row").addEventListener("cancel", (event) => {
    event.preventDefault();
    enqueue(() => changeView({ row: null }));
  });
  const ownField = $$("#row .field").find((field) => readData(field, "fields").column === view.column);
  selectField($(`#${fieldId}`) ?? $("textarea", ownField));
}

function selectField(field) {
  field?.focus();
  field?.select?.();
}

function selectRow(row, options) {
  $(".row.current")?.classList.remove("current");
  row?.classList.add("current");
  if (row && !row.contains(document.activeElement)) row.focus(options);
}

function moveSelection(delta) {
  const rows = $$(".row");
  selectRow(rows[Math.min(Math.max(rows.indexOf($(".row.current")) + delta, 0), rows.length - 1)]);
}

function moveToColumn(delta) {
  const links = $$(".entries .entry");
  return activate(links[links.findIndex((link) => link.ariaCurrent) + delta]);
}

const updatePreview = createLiveQuery(
  () =>
    view.tab === "format"
      ? postQuery("/preview", { column: view.column, formats: getDraftFormats() })
      : postQuery("/rewrite", { column: view.column, examples: getExamples() }),
  showPreview,
  showFormError,
);

const updateSearch = createLiveQuery(
  async () => {
    view = { ...view, search: $("#search").value, page: 0 };
    return (await sendRequest("GET", buildUrl("/state", { view: JSON.stringify(view) }))).json();
  },
  ({ html }) => {
    const results = $("#results", new DOMParser().parseFromString(html, "text/html"));
    if (results) $("#results").replaceWith(results);
  },
  (message) => showStatus(message, true),
);

async function checkSource() {
  const status = await postQuery("/source", {}).catch(() => null);
  if (status) $("#stale").hidden = !status.is_modified;
}

function cancelEditing() {
  $(".change")?.remove();
  document.activeElement.blur();
  selectRow($(".row.current"), { preventScroll: true });
}

function startEditing(row) {
  $(".change")?.remove();
  row.append($("#change").content.cloneNode(true));
  selectField(Object.assign($("textarea", row), { value: readData(row, "text") }));
}

async function downloadTable(path) {
  showStatus("Writing the table…");
  await downloadState(path);
  showStatus("Downloaded.");
}

/** Performs the navigation, download or action of `element`. */
async function activate(element, cellIndex) {
  if (!element?.isConnected || element.disabled) return;
  const { action, download } = element.dataset;
  if (download) return downloadTable(download);
  if (!action) return changeView(readData(element, "view"), cellIndex);
  if (action === "cancel") return cancelEditing();
  if (action === "change") return startEditing(element.closest(".row"));
  const container = element.closest("[data-fields]");
  const fields = { column: view.column, ...(container && readData(container, "fields")), ...readForm(element) };
  const body = { action, view: JSON.stringify(view), ...fields };
  try {
    const payload = await sendMutation("/decision", body);
    if (action === "correct") delete $("textarea", container).dataset.isEdited;
    renderState(payload);
  } catch (error) {
    if (error.isConflict || !element.closest("#editor, #examples")) throw error;
    showFormError(error.message);
  }
  if (action === "reload") await checkSource();
}

document.addEventListener("click", (event) => {
  const element = event.target.closest("[data-action], [data-view], [data-download]");
  if (!element) return;
  event.preventDefault();
  // After a fast response, the second click of a double click would hit the next value.
  if (event.detail < 2) enqueue(() => activate(element, event.target.closest("td")?.cellIndex - 1));
});

state.addEventListener("focusin", (event) => {
  const row = event.target.closest(".row");
  if (row) selectRow(row);
});

state.addEventListener("input", ({ target }) => {
  target.dataset.isEdited = "true";
  if (target.id === "search") updateSearch();
  if (target.closest("#editor, #examples")) updatePreview();
});

state.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape" && !$("#row")) cancelEditing();
  if (event.key !== "Enter" || event.shiftKey || !event.target.matches("input, textarea, select, tr")) return;
  event.preventDefault();
  if (event.target.id === "search") return selectRow($("#results .row"));
  const form = event.target.closest("[data-form]");
  enqueue(() => activate(form ? $("[data-submit], .primary", form) : event.target));
});

async function focusField(selector, tab) {
  if (!$(selector)) await changeView({ tab });
  selectField($(selector));
}

const keys = {
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  ArrowDown: () => moveSelection(1),
  ArrowUp: () => moveSelection(-1),
  n: () => moveToColumn(1),
  p: () => moveToColumn(-1),
  d: () => downloadTable("/fixed"),
  D: () => downloadTable("/clean/parquet"),
  e: () => focusField("#regex", "format"),
  y: () => focusField("#type", "findings"),
  "/": () => focusField("#search", "values"),
};
for (const key of "acxrwtov") keys[key] = () => activate($(`.row.current [data-key="${key}"]`));
for (const key of "AXSugs[]123456") keys[key] = () => activate($(`[data-key="${key}"]`));

// Only navigation keys auto-repeat. Keys typed while a field is about to get focus are ignored.
let isFocusPending = false;
function handleKey({ key, repeat }) {
  if (isFocusPending || (repeat && !["j", "k", "ArrowDown", "ArrowUp"].includes(key))) return;
  isFocusPending = [..."ceyo4/"].includes(key);
  const completion = enqueue(keys[key]);
  if (isFocusPending) completion.then(() => (isFocusPending = false));
}
bindKeys(Object.fromEntries(Object.keys(keys).map((key) => [key, handleKey])));

setInterval(() => document.hidden || checkSource(), SOURCE_POLL_MILLISECONDS);
enqueue(() =>
  changeView({}).catch((error) => {
    view = {};
    state.replaceChildren($("#load-error").content.cloneNode(true));
    $(".failure .notice").textContent = error.message;
  }),
);
