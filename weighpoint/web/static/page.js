// Every page works without scripts. They add drafts and live updates, and send forms in the
// background, so that a refusal never costs what is typed.

import { all, announce, make } from "./dom.js";
import * as drafts from "./drafts.js";
import { flag } from "./sheet.js";
import { answered } from "./worklist.js";

for (const form of all("[data-draft]")) {
  form.autocomplete = "off"; // after Back, a browser refills fields by place and not by person
  for (const field of drafts.restore(form)) flag(field, "Someone changed this after you typed it.");
}
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.ask;
  const { role, coach, new_coach: unlisted } = event.target.elements;
  if (question && !confirm(question)) {
    event.preventDefault();
  } else if (role?.value === "coach" && !coach.value && !unlisted.value.trim()) {
    event.preventDefault();
    withdrawComplaint(event.target);
    complain(event.target, { detail: "Choose which coach this is for." });
  } else if (event.target.matches("[data-send]")) {
    event.preventDefault();
    if (!event.target.ariaBusy) send(event.target, event.submitter);
  } else if (event.target.matches(".account")) {
    drafts.signOut();
  }
});

// The same request keeps its id, so that trying again after a lost answer acts once.
function requestId(form, body) {
  const said = JSON.stringify([...body].filter(([name]) => name !== "csrf_token"));
  if (form.attempt?.said !== said) {
    form.attempt = { said, id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  }
  drafts.keep(form);
  return form.attempt.id;
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  body.set("request_id", requestId(form, body));
  const row = form.closest(".row");
  const headers = { Accept: "application/json", ...(row && { "X-Stay": "1" }) };
  let isLeaving = false;
  form.ariaBusy = "true";
  withdrawComplaint(form);
  try {
    // A field named "action" hides the form's own property.
    const response = await fetch(form.getAttribute("action"), { method: "POST", headers, body });
    const answer = await response.json();
    if (!response.ok) return complain(form, answer, response.status);
    form.reset();
    isLeaving = !row;
    if (isLeaving) return leaveFor(answer.then);
    form.closest("details")?.removeAttribute("open");
    announce(`${row.querySelector("h2 a").textContent}: ${answer.message}`);
    await answered(row);
  } catch {
    complain(form, { detail: "The server did not answer. Nothing you typed is lost; try again." });
  } finally {
    if (!isLeaving) form.ariaBusy = null;
  }
}

function complain(form, { detail, rows = {}, doubt }, status) {
  if (!form.matches(".fields, .card, .ask")) return announce(detail);
  const error = make("p", { className: "error wide", role: "alert" }, detail, " ");
  if (status === 401) {
    const href = `/login?${new URLSearchParams({ next: location.pathname + location.search })}`;
    error.append(make("a", { href }, "Sign in again"), ". What you typed is kept.");
  }
  if (doubt) error.append(make("button", { name: "anyway", value: "true" }, "Save anyway"));
  form.append(error);
  error.scrollIntoView({ block: "nearest" });
  for (const field of all(".sheet [name=id]", form)) {
    if (Object.hasOwn(rows, field.value)) flag(field, rows[field.value]);
  }
}

function withdrawComplaint(form) {
  for (const error of all(".error", form)) error.remove();
}

function leaveFor(url) {
  if (new URL(url, location).href === location.href.replace(/(&all=1(&page=\d+)?)?(#.*)?$/, "")) location.reload();
  else location.assign(url);
}

document.addEventListener("reset", ({ target: form }) => {
  form.attempt = undefined;
  drafts.forget(form);
  withdrawComplaint(form);
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches("[data-send]")) drafts.keep(target.form);
  target.form?.querySelector("[name=anyway]")?.remove(); // it answered a doubt about other values
  if (target.dataset.mostBytes) {
    const tooLarge = target.files[0]?.size > target.dataset.mostBytes;
    target.setCustomValidity(tooLarge ? "This file is too large. Split it, or ask whoever runs the server to import it." : "");
  }
});

document.addEventListener("click", (event) => {
  const { target } = event;
  // By a double click's second half, the button may be an emptied form's, or the next person's.
  if (event.detail > 1 && target.closest("button")?.type === "submit") event.preventDefault();
  for (const pop of all(".pop[open]")) pop.open = pop.contains(target);
});

document.addEventListener("keydown", (event) => {
  const pop = event.target.closest(".pop[open]");
  if (event.key === "Escape" && pop) {
    pop.open = false;
    pop.querySelector("summary").focus();
  }
});

document.getElementById("secret")?.select();
document.getElementById("back")?.setAttribute("href", sessionStorage.worklist ?? "/");

// On a phone the chosen filter or session may lie beyond the edge.
document.querySelector(".chips [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
