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

const savedIn = (page) => all(".sheet [type=hidden]", page).map((field) => field.value).join("\n");

async function lookForChanges() {
  const response = await fetch(sheet.dataset.draft, { headers: { "X-Live": "1" } }).catch(() => null);
  if (!response?.ok || response.redirected) return;
  const now = new DOMParser().parseFromString(await response.text(), "text/html");
  document.getElementById("changed").hidden = savedIn(now) === savedIn(document);
}

if (sheet) {
  const groupOf = (name) => name.split("&on=")[0];
  const own = sheet.dataset.draft;
  drafts.names().filter((name) => name !== own && groupOf(name) === groupOf(own)).forEach(offer);

  // Marks made now would go to the day that is still on the screen, not the one just chosen.
  const finder = document.querySelector(".finder");
  finder.addEventListener("input", () => (sheet.inert = true));
  // Another class has its own dates, so the server chooses one unless a date was typed too.
  finder.addEventListener("formdata", ({ formData }) => {
    const { group, on } = finder.elements;
    if (!group.selectedOptions[0].defaultSelected && on.value === on.defaultValue) formData.delete("on");
  });

  for (const button of all("[data-tick]", sheet)) {
    button.onclick = () => {
      for (const set of all("fieldset:not([data-paused], :has(:checked))", sheet)) {
        const came = all("[type=number]", set.parentNode).some((box) => box.value !== box.defaultValue);
        set.querySelector(`[value=${came ? "attended" : button.dataset.tick}]`).click();
      }
    };
  }

  addEventListener("focus", lookForChanges);

  // Enter would send half a sheet.
  sheet.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    const row = event.target.closest("li");
    const column = all("[type=number]", row).indexOf(event.target);
    const next = column < 0 ? row : row.nextElementSibling;
    const box = next?.querySelectorAll("[type=number]")[Math.max(column, 0)];
    (box ?? sheet.querySelector(".primary")).focus();
    box?.select();
  });
}
