// Sort a table by any of its columns, and keep its labels in view.

const collator = new Intl.Collator("en", { numeric: true });

function startTable(table) {
  const headers = [...table.tHead.querySelectorAll("th[scope=col]")];
  const body = table.tBodies[0];
  const givenOrder = [...body.rows];

  // Clicks go from descending (ascending for words) to the reverse, and then to the given order.
  function sortBy(header) {
    const isLabel = header.classList.contains("label");
    const orders = isLabel ? ["ascending", "descending"] : ["descending", "ascending"];
    const order = orders[orders.indexOf(header.getAttribute("aria-sort")) + 1];
    for (const other of headers) other.removeAttribute("aria-sort");
    if (!order) return body.append(...givenOrder);
    header.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    const text = (row) => row.cells[header.cellIndex].textContent;
    const value = (row) => Number(row.cells[header.cellIndex].dataset.value);
    const byText = (a, b) => sign * collator.compare(text(a), text(b));
    const byValue = (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b));
    body.append(...givenOrder.toSorted(isLabel ? byText : byValue));
  }

  // The labels stick to the left edge, each after the one before it.
  function placeLabels() {
    let left = 0;
    for (const header of headers.filter((one) => one.classList.contains("label"))) {
      for (const cell of [header, ...givenOrder.map((row) => row.cells[header.cellIndex])])
        cell.style.left = `${left}px`;
      left += header.getBoundingClientRect().width;
    }
  }

  new ResizeObserver(placeLabels).observe(table);
  for (const header of headers) header.addEventListener("click", () => sortBy(header));
}

export function startTables(container) {
  container.querySelectorAll("table.grid").forEach(startTable);
}
