// Every page works without this script. It adds live updates, and sends forms in the background
// so that a refusal, or an answer in one row, never costs what is typed elsewhere.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rows = document.getElementById("rows");
const toast = document.getElementById("toast");

let toastTimer;
function announce(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 5000);
}
announce(toast.textContent);

// Forms

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.ask;
  if (question && !confirm(question)) {
    event.preventDefault();
  } else if (event.target.matches("[data-send]")) {
    event.preventDefault();
    if (!event.target.ariaBusy) send(event.target, event.submitter);
  }
});

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  // Kept until something is retyped, so that trying again after a lost answer acts once.
  form.requestId ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  body.set("request_id", form.requestId);
  const row = form.closest(".row");
  const headers = { Accept: "application/json", ...(row && { "X-Stay": "1" }) };
  form.ariaBusy = "true";
  form.querySelector(".error")?.remove();
  try {
    // A field named "action" hides the form's own property.
    const response = await fetch(form.getAttribute("action"), { method: "POST", headers, body });
    const answer = await response.json();
    if (!response.ok) return complain(form, answer.detail);
    if (!row) return leaveFor(answer.then, form);
    form.reset();
    form.requestId = form.typed = undefined;
    form.closest("details")?.removeAttribute("open");
    announce(`${row.querySelector("h2 a").textContent}: ${answer.message}`);
    await answered(row);
  } catch {
    complain(form, "The server did not answer. Nothing you typed is lost; try again.");
  } finally {
    form.ariaBusy = null;
  }
}

function complain(form, message) {
  if (!form.matches(".fields, .card")) return announce(message);
  const error = Object.assign(document.createElement("p"), { className: "error wide", role: "alert" });
  error.textContent = message;
  form.append(error);
}

// A half-written note outlives the reload that another form on the page causes.
const draft = document.querySelector(".card > form textarea");
function leaveFor(url, form) {
  if (draft?.value && !form.contains(draft)) history.replaceState({ draft: draft.value }, "");
  form.reset();
  if (new URL(url, location).href === location.href.replace(/(&all=1)?(#.*)?$/, "")) location.reload();
  else location.assign(url);
}
if (draft && history.state?.draft) {
  draft.value = history.state.draft;
  history.replaceState(null, "");
}

document.addEventListener("input", ({ target }) => {
  if (target.form) Object.assign(target.form, { typed: true, requestId: undefined });
  // Marks made now would go to the day that is still on the screen, not the one just chosen.
  if (target.form?.dataset.chooses) {
    document.getElementById(target.form.dataset.chooses)?.setAttribute("inert", "");
  }
  if (target.dataset.mostBytes) {
    const tooLarge = target.files[0]?.size > target.dataset.mostBytes;
    target.setCustomValidity(tooLarge ? "This file is too large. Use `weighpoint import`." : "");
  }
});

document.addEventListener("click", ({ target }) => {
  for (const pop of all(".pop[open]")) pop.open = pop.contains(target);
  if (!target.dataset.tick) return;
  for (const set of all("fieldset:not([data-paused], :has(:checked))", target.form)) {
    set.querySelector(`[value=${target.dataset.tick}]`).click();
  }
});

document.addEventListener("keydown", (event) => {
  const pop = event.target.closest(".pop[open]");
  if (event.key === "Escape" && pop) {
    pop.open = false;
    pop.querySelector("summary").focus();
  }
});

document.getElementById("secret")?.select();

// The live worklist

const hasFocus = (element) => element.contains(document.activeElement);
const hasWork = (row) =>
  row.querySelector("[open]") || all("form", row).some((form) => form.typed);

function update(element, fresh) {
  if (hasFocus(element) || element.isEqualNode(fresh)) return;
  element.replaceWith(fresh);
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
}

let asked = 0;
async function refresh() {
  const mine = ++asked;
  const offline = document.getElementById("offline");
  try {
    const signal = AbortSignal.timeout(20_000);
    const response = await fetch(location.href, { headers: { "X-Live": "1" }, signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    offline.hidden = response.ok;
    if (response.ok && mine === asked) merge(page);
  } catch {
    offline.hidden = false;
  }
}

// The keyboard stays where it was in the list, which is the next person if this one has left.
async function answered(row) {
  const place = all(".row", rows).indexOf(row);
  const byKeyboard = !pointerIsFresh();
  document.activeElement.blur();
  await refresh();
  if (byKeyboard) (rows.children[place] ?? rows.lastElementChild)?.querySelector("summary").focus();
}

let pointedAt = -Infinity;
const pointerIsFresh = () => performance.now() - pointedAt < 1500;

if (rows) {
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
