// The teach page: keys and clicks send actions, and each response replaces the rendered state.
const MIN_VISIBLE_MILLISECONDS = 600;

let openDocument = null;
let slots = [];
let keepsOtherLabels = false;
/** Until this time, Enter and s are taken as a repeated key press, which was meant for the previous view. */
let debounceDeadline = 0;

const startDebounce = () => (debounceDeadline = performance.now() + MIN_VISIBLE_MILLISECONDS);
const endDebounce = () => (debounceDeadline = 0);

function renderState(state) {
  const isSameDocument = state.document?.key === openDocument?.key;
  const selection = isSameDocument && !$("dialog[open]") && getSelectedSpan();
  if (!isSameDocument && $(".views")) startDebounce(); // not on the first render
  const restoreTable = saveTablePosition();
  ({ document: openDocument, slots } = state);
  $("#state").innerHTML = state.html;
  $("#download-line-items").hidden = !state.hasLineItems;
  if (openDocument) renderText(openDocument, slots);
  if (selection) selectSpan(selection);
  if (!isSameDocument) scrollTo(0, 0);
  restoreTable(state.table);
  if (state.table?.unrankedCount) setTimeout(() => enqueue(() => table.isVisible && refreshState()));
  showStatus(state.message);
}

const loadView = (isTable) => (isTable ? loadState("/rows", { offset: table.offset, query: table.query }) : loadState("/state"));
const refreshState = async () => renderState(await loadView(table.isVisible));
const enqueue = createTaskQueue(refreshState);

function showView(isTable, changes = {}) {
  enqueue(async () => {
    Object.assign(table, { isReturnTarget: false }, changes);
    renderState(await loadView(isTable));
  });
}

/** Saves `decision`, and renders the table if it was visible or a row of it has been corrected. */
async function applyDecision(decision) {
  const state = await sendMutation("/decision", decision);
  const closesDocument = ["finish", "skip"].includes(decision.action);
  if (decision.action === "reopen") table.isReturnTarget ||= table.isVisible;
  const showsTable = table.isVisible ? decision.action !== "reopen" : table.isReturnTarget && closesDocument;
  const view = showsTable ? await loadView(true) : state;
  renderState({ ...view, message: view.message || state.message });
}

/** Drops an action that was meant for another document, so that it finishes no unseen one. */
function sendAction(action, details = {}) {
  const expectedKey = openDocument?.key;
  if (["finish", "skip"].includes(action) && performance.now() < debounceDeadline) {
    startDebounce();
    showStatus("Ignored a repeated key press. Check this document, then press it again.");
    return;
  }
  enqueue(async () => {
    if (action !== "undo" && openDocument?.key !== expectedKey) return;
    $("#state").classList.toggle("training", action === "finish");
    try {
      await applyDecision({ action, ...details });
    } finally {
      $("#state").classList.remove("training");
    }
  });
}

function getNonEmptySelection() {
  const selection = getSelectedSpan();
  return selection && selection.end > selection.start ? selection : null;
}

function sendSelectionAction(action, details) {
  const selection = getNonEmptySelection();
  if (selection) sendAction(action, { ...selection, ...details });
  else showStatus("Select some text first, with the mouse or the arrow keys.");
}

function labelSelection(slot, also = false) {
  if (slot) sendSelectionAction("label", { slot: slot.name, also: also || keepsOtherLabels });
  keepsOtherLabels = false;
}

function selectAnnotation([start, end]) {
  selectSpan({ start, end });
  scrollToSpan([start, end]);
}

function stepToAnnotation(step) {
  const selection = getSelectedSpan();
  const annotations = step > 0 ? openDocument.annotations : openDocument.annotations.toReversed();
  const next = annotations.find(([start, end]) => !selection || step * (start - selection.start || end - selection.end) > 0);
  if (annotations.length) selectAnnotation(next ?? annotations[0]);
}

/** Saves `decision` and closes `dialog`, or shows the error in it. Then restores `selection`. */
const submitDialog = (dialog, decision, selection) =>
  enqueue(async () => {
    try {
      if (!dialog.open) return; // a repeated submit
      await applyDecision(decision);
      dialog.close();
      startDebounce();
      if (selection && openDocument) selectSpan(selection);
    } catch (error) {
      $("[role=alert]", dialog).textContent = error.message;
      if (error.isConflict) {
        dialog.close();
        throw error;
      }
    }
  });

const sliceText = (start, end) => [...openDocument.text].slice(start, end).join("");

function getSelectedAnnotation() {
  const selection = getNonEmptySelection();
  return selection && openDocument.annotations.findLast(([start, end]) => start <= selection.start && selection.end <= end);
}

function openValueDialog() {
  if (!$("#type-value")) return;
  const [dialog, selectedSlot] = [$("#value-dialog"), getSelectedAnnotation()?.[2]];
  const fillValue = () => {
    const annotation = openDocument.annotations.find(([, , slot]) => slot === $("#value-slot").value);
    $("#value").value = annotation ? sliceText(...annotation).replace(/\s+/g, " ") : "";
  };
  $("#value-slot").replaceChildren(...slots.map(({ name }) => new Option(name, name, false, name === selectedSlot)));
  $("#value-slot").onchange = fillValue;
  $("#value-error").textContent = "";
  $("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    submitDialog(dialog, { action: "set value", slot: $("#value-slot").value, text: $("#value").value });
  };
  fillValue();
  dialog.showModal();
  if (selectedSlot) $("#value").select();
}

/** Asks for the name of a new slot, which then labels the selection, or how to change slot `old`. */
function openSlotDialog(old) {
  const [dialog, selection] = [$("#slot-dialog"), getNonEmptySelection()];
  const submit = (decision) => submitDialog(dialog, decision, selection);
  $("#slot-dialog-title").textContent = old ? `Slot “${old}”` : "New slot";
  const spanText = selection && sliceText(selection.start, selection.end);
  $("#slot-dialog-hint").textContent = old ? "Changes apply to every document." : spanText && `For “${spanText.trim()}”`;
  $("#name").value = old ?? "";
  $("#name-error").textContent = "";
  $("#remove-slot").hidden = !old;
  $("#remove-slot").onclick = () => submit({ action: "remove slot", slot: old });
  const otherSlots = slots.filter(({ name }) => name !== old);
  $("#merge").hidden = !old || !otherSlots.length;
  $("#merge-target").replaceChildren(...otherSlots.map(({ name }) => new Option(name, name)));
  $("#merge-slot").onclick = () => submit({ action: "merge slot", old, slot: $("#merge-target").value });
  $("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    const action = old ? "rename slot" : selection ? "label" : "add slot";
    submit({ action, old, slot: $("#name").value.trim(), also: false, ...selection });
  };
  dialog.showModal();
  $("#name").select();
}

function renameSelected() {
  const annotation = getSelectedAnnotation();
  if (annotation) openSlotDialog(annotation[2]);
  else $("[data-rename]")?.focus();
}

function reopenPrevious() {
  const current = $("[data-reopen][aria-current]");
  const earlier = current ? current.parentElement.nextElementSibling : $(".recent li");
  if (earlier) $("button", earlier).click();
  else showStatus("There is no earlier finished document.");
}

const downloadFile = (path) =>
  enqueue(async () => {
    $("#format").blur();
    showStatus("Preparing the file…");
    await downloadState(path === "/model" ? path : `${path}/${$("#format").value}`);
    const lacksEdits = path === "/model" && $("#unfinished");
    showStatus(lacksEdits ? "Downloaded without your unfinished edits. Finish those documents to train on them." : "Downloaded.");
  });

const clickHandlers = {
  action: (action) => sendAction(action),
  close: () => $("dialog[open]").close(),
  download: downloadFile,
  label: (index, event) => labelSelection(slots[index], event.shiftKey),
  annotation: (index) => getNonEmptySelection() || selectAnnotation(openDocument.annotations[index]),
  remove: (index) => {
    const [start, end, slot] = openDocument.annotations[index];
    sendAction("remove", { start, end, slot });
  },
  rename: (index) => openSlotDialog(slots[index].name),
  reopen: (key) => sendAction("reopen", { key }),
  row: (key) => sendAction("reopen", { key }),
  view: (name) => showView(name === "table"),
  offset: (offset) => showView(true, { offset }),
};

document.addEventListener("click", (event) => {
  const target = event.target.closest("button, [data-annotation], [data-row]");
  // The second click of a double click would hit the element that replaced the button.
  if (!target || event.detail > 1) return;
  if (target.id === "new-slot") openSlotDialog();
  if (target.id === "type-value") openValueDialog();
  for (const [name, value] of Object.entries(target.dataset)) clickHandlers[name]?.(value, event);
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "search") return;
  event.preventDefault();
  showView(true, { offset: 0, query: $("#query").value });
});

// Any other input shows that the user has seen the document.
document.addEventListener("keydown", (event) => ["Enter", "s", "S"].includes(event.key) || endDebounce(), true);
document.addEventListener("mousedown", (event) => event.target.closest("#text") && endDebounce());

// Shortcuts are off while these have the focus.
document.addEventListener("keydown", (event) => event.key === "Escape" && event.target.matches("#format, #query") && event.target.blur());

// Clicking a button must not clear the selection or move the focus.
document.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());

// Enter on a focused button activates that button instead.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.repeat && openDocument && !event.target.closest("button, select, dialog")) sendAction("finish");
});

/** Returns a key handler that moves in the table by `rowStep` if it is visible, else calls `handler`. */
const navigate = (rowStep, handler) => (press) => {
  if (table.isVisible) moveRowFocus(rowStep);
  if (!openDocument) return;
  document.activeElement.blur();
  handler(press);
};
const moveByWord = (press) => moveSelection(openDocument.words, press);
const ignoreRepeat = (handler) => (press) => press.repeat || handler(press);
const mapKeys = (keys, handler) => Object.fromEntries(keys.map((key) => [key, handler]));

bindKeys({
  ...mapKeys([...$("#state").dataset.slotKeys], ignoreRepeat(({ key }) => labelSelection(slots.find((slot) => slot.key === key)))),
  ...mapKeys(["ArrowLeft", "ArrowRight"], navigate(0, moveByWord)),
  ArrowUp: navigate(-1, moveByWord),
  ArrowDown: navigate(1, moveByWord),
  ...mapKeys(["x", "Delete", "Backspace"], ignoreRepeat(() => sendSelectionAction("remove", { slot: "" }))),
  "+": () => {
    keepsOtherLabels = true;
    showStatus("The next label keeps those of other slots.");
  },
  Escape: () => {
    keepsOtherLabels = false;
    getSelection().removeAllRanges();
  },
  j: navigate(1, () => stepToAnnotation(1)),
  k: navigate(-1, () => stepToAnnotation(-1)),
  s: ignoreRepeat(() => openDocument && sendAction("skip")),
  t: ignoreRepeat(() => showView(!table.isVisible)),
  "[": () => $("#previous-page")?.click(),
  "]": () => $("#next-page")?.click(),
  "/": () => $("#query")?.select(),
  u: ignoreRepeat(() => sendAction("undo")),
  b: ignoreRepeat(reopenPrevious),
  n: () => openSlotDialog(),
  r: renameSelected,
  v: openValueDialog,
  m: ignoreRepeat(() => downloadFile("/model")),
  d: ignoreRepeat(() => downloadFile("/table")),
});

enqueue(refreshState);
