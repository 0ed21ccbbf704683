// A table that a reviewer corrects by keyboard. A cell goes by its path, such as lines[3].amount.
import { button, make } from "./elements.js";

const NOT_SHOWN = "not shown";
const HINT = "Tab goes to the next doubtful cell, and the arrows up and down. Alt+Enter adds a row below, and Alt+Backspace removes this one or brings it back.";

// `typed`, `changed` and `send` are those of the form's other boxes.
export function makeEditable(section, { name, columns }, typed, changed, send) {
  const table = section.querySelector("table");
  const rows = () => [...table.tBodies];
  const pathOf = (row, column) => `${name}[${row.dataset.row}]${column ? `.${column}` : ""}`;
  const isNew = (row) => row.matches(".added");

  function addBox(row, cell, column) {
    const [path, text] = [pathOf(row, column), cell.textContent];
    const own = Object.hasOwn(typed, path) && typed[path] !== NOT_SHOWN;
    const box = make("input", { id: `cell-${encodeURIComponent(path)}`, dir: "auto", ariaLabel: path, value: own ? typed[path] : text });
    if (own) box.dataset.isTyped = "yes";
    box.style.minWidth = `${Math.min(text.length, 60) + 2}ch`; // long names often differ only at their ends
    box.onfocus = () => box.scrollIntoView({ block: "nearest", inline: "nearest" });
    box.size = 1;
    box.classList.toggle("stop", isNew(row) || cell.matches(".doubtful"));
    box.oninput = () => changed(path, box.value === text ? undefined : box.value);
    cell.replaceChildren(box);
  }

  function fill(row) {
    row.querySelectorAll("tr:first-child td").forEach((cell, index) => addBox(row, cell, columns[index]));
    const remove = button("✕", () => toggle(row), { ariaLabel: `Remove ${pathOf(row)}`, tabIndex: -1, className: "link" });
    row.rows[0].append(make("td", {}, remove));
    row.classList.toggle("removed", typed[pathOf(row)] === NOT_SHOWN);
    if (Object.keys(typed).some((path) => path.startsWith(pathOf(row)))) row.hidden = false;
  }

  function addRow(number) {
    const row = make("tbody", { className: "added" }, make("tr", {}, make("th", {}, "+"), ...columns.map((_, index) => make("td", { className: table.rows[0].cells[index + 1].className }))));
    row.dataset.row = number;
    table.insertBefore(row, rows().find((each) => Number(each.dataset.row) > number) ?? null);
    fill(row);
    return row;
  }

  // A new row takes a number between those of its neighbours, so that no other row's path changes.
  function addAfter(row) {
    const after = Number(row?.dataset.row ?? 0);
    const next = Math.min(Math.floor(after) + 1, ...rows().map((each) => Number(each.dataset.row)).filter((number) => number > after));
    const number = Number((after + Math.min(0.01, (next - after) / 2)).toFixed(6));
    if (after < number && number < next) addRow(number).querySelector("input").focus();
  }

  function toggle(row) {
    if (!isNew(row)) {
      const isRemoved = row.classList.toggle("removed");
      changed(pathOf(row), isRemoved ? NOT_SHOWN : undefined);
      if (!isRemoved) row.querySelectorAll("input").forEach((box) => box.oninput());
      return;
    }
    for (const column of columns) changed(pathOf(row, column), undefined);
    (neighbour(row, -1) ?? section).querySelector("input, button").focus();
    row.remove();
  }

  function neighbour(row, step) {
    const shown = rows().filter((each) => !each.hidden);
    return shown[shown.indexOf(row) + step];
  }

  table.onkeydown = (event) => {
    const { key, altKey, target } = event;
    const row = target.closest("tbody");
    const step = { ArrowUp: -1, ArrowDown: 1 }[key];
    if (!target.matches("input")) return;
    if (key === "Enter") altKey ? addAfter(row) : send();
    else if (altKey && ["Backspace", "Delete"].includes(key)) toggle(row);
    else if (step) neighbour(row, step)?.rows[0].cells[target.parentElement.cellIndex].firstChild.select();
    else return;
    event.preventDefault();
  };

  rows().forEach(fill);
  const numbers = Object.keys(typed).filter((path) => path.startsWith(`${name}[`)).map((path) => parseFloat(path.slice(name.length + 1)));
  for (const number of new Set(numbers)) if (!rows().some((row) => Number(row.dataset.row) === number)) addRow(number);
  // A table with no doubtful cell is still a stop, at its first.
  if (!table.querySelector(".stop")) table.querySelector("tbody:not([hidden]) input")?.classList.add("stop");

  const count = rows().length;
  const showAll = button(`Show all ${count} rows`, () => (rows().forEach((row) => (row.hidden = false)), showAll.remove()), { className: "link" });
  section.append(
    make("p", { className: "row" }, button("Add a first row", () => addAfter(), { className: "link" }), button("Add a last row", () => addAfter(rows().at(-1)), { className: "link" }), rows().some((row) => row.hidden) ? showAll : ""),
    make("p", { className: "quiet" }, HINT),
  );
}
