// Each table sorts by a click on a heading, filters by its first column or any text, and starts short.
const FIRST_ROWS = 20;

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody");
  const section = box.querySelector("select");
  const search = box.querySelector("input");
  const more = box.querySelector(".more");
  let most = FIRST_ROWS;

  const matches = row =>
    (!section?.value || row.cells[0].textContent.trim() === section.value) &&
    (!search?.value || row.textContent.toLowerCase().includes(search.value.toLowerCase()));

  const refresh = () => {
    const found = [...body.rows].filter(matches);
    const shown = new Set(found.slice(0, most));
    for (const row of body.rows) row.hidden = !shown.has(row);
    more.hidden = found.length <= most;
    more.textContent = `Show all ${found.length} rows`;
  };

  const sortBy = header => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.children) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const keyed = [...body.rows].map(row => {
      const text = row.cells[header.cellIndex].textContent;
      return { row, text, number: parseFloat(text) };
    });
    // Cells without a number come last, in either direction.
    keyed.sort((a, b) => isNaN(a.number) - isNaN(b.number) || sign * (a.number - b.number || a.text.localeCompare(b.text)));
    body.replaceChildren(...keyed.map(each => each.row));
    refresh();
  };

  for (const header of box.querySelectorAll("th")) header.addEventListener("click", () => sortBy(header));
  box.addEventListener("input", refresh);
  more.addEventListener("click", () => {
    most = Infinity;
    refresh();
  });
  refresh();
}
