// Report search, the only feature that requires JavaScript. A notebook may hold several reports.
for (const report of document.querySelectorAll(".regrain .report:not(.ready)")) {
  report.classList.add("ready");
  const bar = report.querySelector(".search");
  const [field, kind, status] = bar.children;
  const getLowerCaseText = (element) => element.textContent.toLowerCase();
  const indexRow = (row) => {
    const [location, ...cells] = [...row.cells].map(getLowerCaseText);
    const locations = `${location} ${row.dataset.locations ?? ""}`.toLowerCase();
    const text = [...cells, row.dataset.value ?? ""].join("\n").toLowerCase();
    return { row, text, locations, numbers: new Set(locations.match(/[0-9]+/g)) };
  };
  // A number matches a whole row number only: 14 does not find row 140.
  const containsWord = ({ text, locations, numbers }, word) =>
    text.includes(word) || (/^[0-9]+$/.test(word) ? numbers.has(word) : locations.includes(word));
  const cards = [...report.querySelectorAll(".column")].map((card) => ({
    card,
    name: getLowerCaseText(card.querySelector("h2")),
    link: card.id && report.querySelector(`nav a[href="#${card.id}"]`),
    rows: [...card.querySelectorAll("tbody tr")].map(indexRow),
  }));
  const scope = report.querySelector(".unlisted") ? " among those listed" : "";

  const filterRows = () => {
    const words = field.value.toLowerCase().split(/\s+/).filter(Boolean);
    const searching = words.length > 0 || kind.value !== "";
    let matchCount = 0;
    for (const { card, name, link, rows } of cards) {
      const rowTerms = words.filter((word) => !name.includes(word));
      const previousCount = matchCount;
      for (const entry of rows) {
        const { row } = entry;
        const matchesKind = !kind.value || row.classList.contains(kind.value);
        row.hidden = !(matchesKind && rowTerms.every((word) => containsWord(entry, word)));
        matchCount += !row.hidden;
      }
      card.hidden = matchCount === previousCount && (rowTerms.length > 0 || kind.value !== "");
      if (link) link.hidden = card.hidden;
    }
    report.classList.toggle("searching", searching);
    const matches = `${matchCount.toLocaleString("en")} ${matchCount === 1 ? "match" : "matches"}`;
    status.value = searching ? matches + scope : "";
  };

  bar.addEventListener("input", filterRows);
  bar.hidden = false;
  if (report.closest(".page")) {
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === field) return;
      event.preventDefault();
      field.focus();
    });
  }
}
