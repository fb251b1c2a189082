// The attendance sheet.

import { all, make } from "./dom.js";
import * as drafts from "./drafts.js";

const sheet = document.getElementById("sheet");

export function flag(field, message) {
  const row = field.closest(".sheet li");
  if (row && !row.querySelector(".error")) row.append(make("p", { className: "error" }, message));
}

// Entries that were typed under another date: often that date was the slip.
function offer(name) {
  const on = new URL(name, location).searchParams.get("on");
  const day = new Date(`${on}T12:00`).toLocaleDateString("en-GB", { dateStyle: "medium" });
  const move = make("button", { type: "button" }, "Move them to this day");
  const back = make("a", { href: name }, `Back to ${day}`);
  const banner = make("p", { className: "banner offer" }, `Your entries for ${day} are not saved.`, move, back);
  move.onclick = () => (drafts.move(name, sheet), banner.remove());
  sheet.before(banner);
}

if (sheet) {
  const groupOf = (name) => name.split("&on=")[0];
  const own = sheet.dataset.draft;
  drafts.names().filter((name) => name !== own && groupOf(name) === groupOf(own)).forEach(offer);

  // Marks made now would go to the day that is still on the screen, not the one just chosen.
  document.querySelector(".finder").addEventListener("input", () => (sheet.inert = true));

  sheet.querySelector("[data-tick]").addEventListener("click", ({ target }) => {
    for (const set of all("fieldset:not([data-paused], :has(:checked))", sheet)) {
      set.querySelector(`[value=${target.dataset.tick}]`).click();
    }
  });

  // Enter would send half a sheet.
  sheet.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    const row = event.target.closest("li");
    const next = event.target.type === "radio" ? row : row.nextElementSibling;
    const box = next?.querySelector("[type=number]");
    (box ?? sheet.querySelector(".primary")).focus();
    box?.select();
  });
}
