// The table view: its page, query and focused row, which persist while a row is corrected.
const table = { isVisible: false, isReturnTarget: false, offset: 0, query: "", rowIndex: 0 };

const getRowButtons = () => $$("[data-row] button");

function moveRowFocus(step) {
  const buttons = getRowButtons();
  const index = buttons.indexOf(document.activeElement);
  buttons[index < 0 ? 0 : index + step]?.focus();
}

/** Records the focus before a render, and returns the function that restores it for the new `page`. */
function saveTablePosition() {
  const rowIndex = getRowButtons().indexOf(document.activeElement);
  const typedQuery = document.activeElement.id === "query" ? $("#query").value : null;
  const previousView = table.isVisible && $(".rows").dataset.position;
  if (rowIndex >= 0) table.rowIndex = rowIndex;
  return (page) => {
    table.isVisible = Boolean(page);
    if (!page) return;
    table.offset = page.offset;
    const view = ($(".rows").dataset.position = `${table.offset} ${table.query}`);
    if (previousView && previousView !== view) table.rowIndex = 0;
    const buttons = getRowButtons();
    const isTyping = typedQuery !== null && previousView === view;
    $("#query").value = isTyping ? typedQuery : table.query;
    if (isTyping || !buttons.length) $("#query").focus();
    else buttons[Math.min(table.rowIndex, buttons.length - 1)].focus();
  };
}
