// Keeps the worklist up to date, without disturbing whoever is working in it.

import { all } from "./dom.js";
import * as drafts from "./drafts.js";

const rows = document.getElementById("rows");

const hasFocus = (element) => element.contains(document.activeElement);
const hasWork = (row) => row.querySelector("[open], [data-typed]");

function update(element, fresh) {
  if (hasFocus(element) || element.isEqualNode(fresh)) return;
  const { scrollLeft } = element;
  element.replaceWith(fresh);
  fresh.scrollLeft = scrollLeft;
}

// The row that is being worked in stays where it is on the screen, and the page moves around it.
function holdingStill(change) {
  const row = rows.querySelector(".row:has([open])");
  const top = () => row.getBoundingClientRect().top;
  const before = row && top();
  change();
  rows.style.paddingTop = "";
  if (!row) return;
  document.body.style.minHeight = `${scrollY + top() - before + innerHeight}px`;
  scrollBy(0, top() - before);
  rows.style.paddingTop = `${Math.max(before - top(), 0)}px`;
}

function merge(page) {
  for (const part of all("[data-live]")) update(part, page.getElementById(part.id));
  const present = new Map(all(".row", rows).map((row) => [row.dataset.id, row]));
  const wanted = all(".row", page).map((fresh) => {
    const row = present.get(fresh.dataset.id);
    if (!row) return fresh.classList.add("arrived"), fresh;
    row.classList.toggle("safety", fresh.classList.contains("safety"));
    update(row.querySelector(".facts"), fresh.querySelector(".facts"));
    if (!hasWork(row)) update(row.querySelector(".actions"), fresh.querySelector(".actions"));
    return row;
  });
  [...present.values()].forEach((row, place) => {
    if (wanted.includes(row)) return;
    if (hasWork(row) || hasFocus(row)) wanted.splice(place, 0, row);
    else row.remove();
  });
  // Moving an element takes its focus away, so the others move around the one that has it.
  let next = null;
  for (const row of wanted.reverse()) {
    const placed = row.parentNode === rows && row.nextElementSibling === next;
    if (hasFocus(row)) {
      while (row.nextElementSibling !== next) row.before(row.nextElementSibling);
    } else if (!placed) {
      rows.insertBefore(row, next);
    }
    next = row;
  }
  for (const form of all("[data-draft]:not([data-typed])", rows)) drafts.restore(form);
}

// The server answers 204 while nothing has changed. Its last page is merged again even then, for
// the parts that were left alone because someone was working in them.
let latest = { version: "none" };
let asked = 0;
let shown = 0;
async function refresh() {
  const mine = ++asked;
  const offline = document.getElementById("offline");
  try {
    const signal = AbortSignal.timeout(20_000);
    const response = await fetch(location.href, { headers: { "X-Live": latest.version }, signal });
    const html = (await response.text()) || latest.html;
    offline.hidden = response.ok;
    if (!response.ok || mine < shown) return;
    shown = mine;
    const page = new DOMParser().parseFromString(html, "text/html");
    latest = { html, version: page.getElementById("rows").dataset.version };
    holdingStill(() => merge(page));
  } catch {
    offline.hidden = false;
  }
}

// The keyboard stays where it was in the list, which is the next person if this one has left.
export async function answered(row) {
  const place = all(".row", rows).indexOf(row);
  const byKeyboard = !pointerIsFresh();
  document.activeElement.blur();
  await refresh();
  if (byKeyboard) (rows.children[place] ?? rows.lastElementChild)?.querySelector("summary").focus();
}

let pointedAt = -Infinity;
const pointerIsFresh = () => performance.now() - pointedAt < 1500;

if (rows) {
  sessionStorage.worklist = location.pathname + location.search;
  for (const name of ["pointermove", "pointerdown"]) {
    rows.addEventListener(name, () => (pointedAt = performance.now()));
  }
  (async function poll() {
    for (;;) {
      await new Promise((wake) => setTimeout(wake, rows.dataset.every));
      // Rows must not move under a pointer that is on its way to a button.
      if (!document.hidden && !pointerIsFresh()) await refresh();
    }
  })();
}
