// What is typed and not yet sent. A draft belongs to its person and form, wherever that is shown.
// It lasts through Back, a reload and an expired sign-in, and ends with the tab or on signing out.

const PREFIX = "draft ";
const user = document.body.dataset.user;

// A sitting runs from signing in to signing out. Every tab knows it, even one that is reopened.
if (user && localStorage.user !== user) {
  Object.assign(localStorage, { user, sitting: crypto.getRandomValues(new Uint32Array(2)).join("-") });
}
if (sessionStorage.sitting !== (localStorage.sitting ?? "")) sessionStorage.clear();
sessionStorage.sitting = localStorage.sitting ?? "";

const isOver = () => sessionStorage.sitting !== localStorage.sitting;

addEventListener("storage", () => {
  if (!user || !isOver()) return;
  sessionStorage.clear();
  location.replace("/login");
});

export function signOut() {
  sessionStorage.clear();
  localStorage.clear();
}

// A form's `data-draft` names its draft. A field's `data-cell` stands in for a name that is only
// its place on the page.
const keyOf = (form) => PREFIX + form.dataset.draft;
const nameOf = (field) => field.dataset.cell ?? field.name;
const fieldsOf = (form) =>
  [...form.elements].filter((field) => field.matches("[name]:not([type=hidden], button)"));
const isBox = (field) => field.type === "radio" || field.type === "checkbox";

function shownAtFirst(field) {
  if (field.type === "radio") return field.form.querySelector(`[name="${field.name}"][checked]`)?.value ?? "";
  if (field.type === "checkbox") return field.defaultChecked ? field.value : "";
  if (field.options) return (field.querySelector("[selected]") ?? field.options[0]).value;
  return field.defaultValue;
}

export const read = (name) => JSON.parse(sessionStorage.getItem(PREFIX + name));

export function keep(form) {
  const typed = {};
  for (const field of fieldsOf(form)) {
    if (field.type === "radio" && !field.checked) continue;
    const value = isBox(field) && !field.checked ? "" : field.value;
    const was = shownAtFirst(field);
    if (value !== was) typed[nameOf(field)] = { value, was };
  }
  if (!Object.keys(typed).length) return forget(form);
  form.dataset.typed = "";
  if (form.dataset.draft && !isOver()) {
    sessionStorage.setItem(keyOf(form), JSON.stringify({ typed, attempt: form.attempt }));
  }
}

export function forget(form) {
  delete form.dataset.typed;
  sessionStorage.removeItem(keyOf(form));
}

// Returns the fields whose saved value has changed since the draft was typed over it.
export function restore(form, draft = read(form.dataset.draft)) {
  if (!draft) return [];
  const fields = fieldsOf(form).filter((field) => Object.hasOwn(draft.typed, nameOf(field)));
  for (const field of fields) {
    const { value } = draft.typed[nameOf(field)];
    if (isBox(field)) field.checked = field.value === value;
    else field.value = value;
  }
  form.attempt = draft.attempt;
  keep(form);
  return fields.filter((field) => {
    const { value, was } = draft.typed[nameOf(field)];
    return ![value, was].includes(shownAtFirst(field));
  });
}

export function names() {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => key.slice(PREFIX.length));
}

export function move(name, form) {
  restore(form, { typed: read(name).typed });
  sessionStorage.removeItem(PREFIX + name);
}
