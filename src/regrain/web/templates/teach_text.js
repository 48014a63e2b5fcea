// The open document: its annotations and selection. Outside this file, every offset counts
// code points, as the library does. The text nodes of #text have the document's length.

const LINE_ENDS = /\r(?!\n)|[\v\f\x85\u2028\u2029]/g;
const CONTROL_CHARACTERS = /[\0-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function createElement(name, className, hue) {
  const element = Object.assign(document.createElement(name), { className });
  element.style.setProperty("--hue", hue);
  return element;
}

/** Fills #text, split at every annotation boundary. */
function renderText({ text, annotations }, slots) {
  const characters = [...text.replace(LINE_ENDS, "\n").replace(CONTROL_CHARACTERS, "\ufffd")];
  const hues = new Map(slots.map(({ name, hue }) => [name, hue]));
  const spans = annotations.map(([start, end, slot, confidence], index) => ({ start, end, slot, confidence, index }));
  spans.sort((a, b) => a.end - a.start - (b.end - b.start));
  const boundaries = [...new Set([0, characters.length, ...spans.flatMap((span) => [span.start, span.end])])];
  boundaries.sort((a, b) => a - b);
  for (const [index, end] of boundaries.slice(1).entries()) {
    const segment = characters.slice(boundaries[index], end).join("");
    const covering = spans.filter((span) => span.start < end && end <= span.end);
    if (!covering.length) {
      $("#text").append(segment);
      continue;
    }
    const mark = createElement("mark", "slot", hues.get(covering[0].slot));
    mark.classList.toggle("suggested", covering[0].confidence !== null);
    mark.classList.toggle("nested", covering.length > 1);
    mark.dataset.annotation = covering[0].index;
    mark.textContent = segment;
    $("#text").append(mark);
    for (const span of covering.filter((span) => span.end === end)) {
      const tag = createElement("span", "slot tag", hues.get(span.slot));
      Object.assign(tag.dataset, { name: span.slot, annotation: span.index });
      $("#text").append(tag);
    }
  }
}

/** Converts a DOM position to an offset, clamped to the text. */
function toOffset(node, offset) {
  const range = new Range();
  range.selectNodeContents($("#text"));
  const side = range.comparePoint(node, offset);
  if (side < 0) return 0;
  if (side === 0) range.setEnd(node, offset);
  return [...range.toString()].length;
}

/** Converts the start or end offset of a range to a text node and a UTF-16 offset. */
function toDomPosition(offset, isEnd) {
  const walker = document.createTreeWalker($("#text"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const characters = [...walker.currentNode.data];
    if (offset < characters.length + isEnd) {
      return [walker.currentNode, characters.slice(0, offset).join("").length];
    }
    offset -= characters.length;
  }
  return [walker.currentNode, walker.currentNode.length];
}

/** Returns the selection in the text, or null. It is collapsed after a plain click. */
function getSelectedSpan() {
  const selection = getSelection();
  if (!$("#text") || !selection.rangeCount || !selection.getRangeAt(0).intersectsNode($("#text"))) return null;
  const anchor = toOffset(selection.anchorNode, selection.anchorOffset);
  const focus = toOffset(selection.focusNode, selection.focusOffset);
  return { start: Math.min(anchor, focus), end: Math.max(anchor, focus), backward: focus < anchor };
}

function selectSpan({ start, end, backward }) {
  const [first, last] = [toDomPosition(start, false), toDomPosition(end, end > start)];
  getSelection().setBaseAndExtent(...(backward ? [...last, ...first] : [...first, ...last]));
}

function getBoundingBox([start, end]) {
  const range = new Range();
  range.setStart(...toDomPosition(start, false));
  range.setEnd(...toDomPosition(end, true));
  return range.getBoundingClientRect();
}

/** Scrolls until the sticky header and palette do not cover `span`. */
function scrollToSpan(span) {
  const { top, bottom } = getBoundingBox(span);
  const maxBottom = $(".palette").getBoundingClientRect().top - 12;
  const minTop = Math.max($(".document > header").getBoundingClientRect().bottom, 0) + 12;
  scrollBy(0, top < minTop ? top - minTop : Math.max(bottom - maxBottom, 0));
}

/** Returns the index of the nearest word above (`step` -1) or below (`step` 1) `words[from]`. */
function findWordOnAdjacentLine(words, from, step) {
  const origin = getBoundingBox(words[from]);
  let [best, distance, line] = [from, Infinity, null];
  for (let index = from + step; words[index]; index += step) {
    const box = getBoundingBox(words[index]);
    if (Math.abs(box.top - origin.top) < 8) continue;
    line ??= box.top;
    if (Math.abs(box.top - line) >= 8) break;
    if (Math.abs(box.left - origin.left) < distance) [best, distance] = [index, Math.abs(box.left - origin.left)];
  }
  return best;
}

/** Selects the next word in the arrow's direction or, with Shift, up to it. */
function moveSelection(words, { key, shift }) {
  if (!words.length) return;
  const step = key === "ArrowRight" || key === "ArrowDown" ? 1 : -1;
  const selection = getSelectedSpan();
  let [anchor, head] = [0, 0];
  if (selection) {
    const last = Math.max(words.findLastIndex(([start]) => start < selection.end), 0);
    const first = (words.findIndex(([, end]) => end > selection.start) + words.length) % words.length;
    [anchor, head] = (shift ? selection.backward : step < 0) ? [last, first] : [first, last];
    if (key === "ArrowUp" || key === "ArrowDown") head = findWordOnAdjacentLine(words, head, step);
    else head = Math.min(Math.max(head + step, 0), words.length - 1);
    if (!shift) anchor = head;
  }
  const [from, to] = [Math.min(anchor, head), Math.max(anchor, head)];
  selectSpan({ start: words[from][0], end: words[to][1], backward: head < anchor });
  scrollToSpan(words[head]);
}
