// A heading sorts its table. The first click puts the best first, and the next one the worst.
function sortBy(heading) {
  const column = heading.cellIndex;
  const before = heading.getAttribute("aria-sort");
  const rising = before ? before === "descending" : "lowestFirst" in heading.dataset;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((one, other) => {
    const [a, b] = [one.cells[column], other.cells[column]];
    const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
    const order = column
      ? x - y
      : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    // A cell without a number comes last in both directions.
    if (Number.isNaN(order)) return Number.isNaN(x) - Number.isNaN(y);
    return rising ? order : -order;
  });
  body.append(...rows);
}

for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

// A table that is wider than the page says so.
const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth;
  }
});
for (const frame of document.querySelectorAll(".wide")) widths.observe(frame);

const picker = document.querySelector("#picker");
function showPickedMethod() {
  for (const [index, tiles] of document.querySelectorAll(".own-worst").entries()) {
    tiles.hidden = index !== picker.selectedIndex;
  }
}
picker?.addEventListener("change", showPickedMethod);
// After a reload, the browser may restore the choice.
window.addEventListener("pageshow", showPickedMethod);

const dialog = document.querySelector("dialog");
for (const button of document.querySelectorAll("figure button")) {
  button.addEventListener("click", () => {
    const caption = document.createElement("figcaption");
    caption.textContent = button.getAttribute("aria-label");
    const picture = button.querySelector("svg").cloneNode(true);
    dialog.querySelector("figure").replaceChildren(picture, caption);
    dialog.showModal();
  });
}
dialog.addEventListener("click", () => dialog.close());
