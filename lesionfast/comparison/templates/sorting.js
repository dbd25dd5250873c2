for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => {
    const column = heading.cellIndex;
    const before = heading.getAttribute("aria-sort");
    const rising = before ? before === "descending" : column === 0;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((one, other) => {
      const [a, b] = [one.cells[column], other.cells[column]];
      const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
      const order = column
        ? x - y
        : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      return Number.isNaN(order) ? Number.isNaN(x) - Number.isNaN(y) : rising ? order : -order;
    });
    body.append(...rows);
  });
}
