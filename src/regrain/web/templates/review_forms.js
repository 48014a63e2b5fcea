// The text fields of the review page, and the queries that run while the user types.
const readData = (element, name) => JSON.parse(element.dataset[name] ?? "null");
const getInitialText = (field) => readData(field.closest("[data-text]"), "text");
const LINE_ENDING = /\r\n|\r|\n/g;

/** Returns the text of a textarea. It holds only \n, so the initial line endings are restored. */
function readText(field) {
  const endings = getInitialText(field).match(LINE_ENDING) ?? ["\n"];
  let index = 0;
  return field.value.replaceAll("\n", () => endings[index++] ?? endings.at(-1));
}

const getDraftFormats = () => $("#regex").value.split("\n").filter((line) => line.trim());

const getExamples = () =>
  Object.fromEntries(
    $$("#examples textarea")
      .filter((field) => field.dataset.isEdited)
      .map((field) => [getInitialText(field), readText(field)]),
  );

/** Returns the request fields that the form around `button` holds. */
function readForm(button) {
  const form = button.closest("[data-form]");
  if (form?.id === "editor") return { formats: getDraftFormats() };
  if (form?.id === "examples") return { examples: getExamples() };
  const field = form && $("textarea, select", form);
  return field ? { text: field.matches("select") ? field.value : readText(field) } : {};
}

function showFormError(message) {
  Object.assign($("#form-error"), { textContent: message, hidden: !message });
}

/** Returns a trigger that coalesces queries: at most one is in flight, and the latest wins. */
function createLiveQuery(sendQuery, onSuccess, onError) {
  let [isInFlight, isOutdated] = [false, false];
  return async () => {
    isOutdated = true;
    if (isInFlight) return;
    isInFlight = true;
    const renderedRoot = $("#state").firstElementChild;
    const isCurrent = () => !isOutdated && renderedRoot.isConnected;
    while (isOutdated && renderedRoot.isConnected) {
      isOutdated = false;
      await sendQuery().then(
        (payload) => isCurrent() && onSuccess(payload),
        (error) => isCurrent() && onError(error.message),
      );
    }
    isInFlight = false;
  };
}

function moveOutcomes() {
  const targets = $$(".example .outcome");
  $$("#preview .outcome").forEach((outcome, index) => targets[index].replaceWith(outcome));
}

function showPreview({ html }) {
  $("#preview").innerHTML = html;
  moveOutcomes();
  showFormError("");
}
