// Shows an expert's earlier answer as soon as the form knows who and what. Saving keeps it without this script.

const form = document.querySelector("form.assessment");
const touched = new Set();
let asked = subject();

function subject() {
  return String(new URLSearchParams(["expert", "risk", "new_risk"].map((name) => [name, form.elements[name].value])));
}

async function showEarlier() {
  const query = (asked = subject());
  const sets = [...form.querySelectorAll("fieldset")];
  // At once, so that one risk's answer is never saved for another.
  for (const set of sets) {
    set.querySelector(".earlier").replaceChildren();
    if (!touched.has(set.id)) set.querySelectorAll(":checked").forEach((box) => (box.checked = false));
  }
  const { origin, pathname, search } = new URL(form.action);
  const answer = await fetch(`${origin}${pathname}${search}&${query}`);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!answer.ok || query !== asked) return;
  for (const set of sets) {
    const fresh = page.getElementById(set.id);
    set.querySelector(".earlier").replaceChildren(...fresh.querySelector(".earlier").childNodes);
    if (touched.has(set.id)) continue;
    const inputs = fresh.querySelectorAll("input");
    set.querySelectorAll("input").forEach((input, index) => {
      const { checked, value } = inputs[index];
      Object.assign(input, { checked, value });
    });
  }
}

form.addEventListener("input", ({ target }) => {
  const set = target.closest("fieldset");
  if (!set) return;
  touched.add(set.id);
  // "No view" and a level rule each other out.
  for (const box of target.checked ? set.querySelectorAll(":checked") : []) {
    if ((box.value === "none") !== (target.value === "none")) box.checked = false;
  }
});

form.addEventListener("change", () => subject() !== asked && showEarlier());

// Enter saves only from the last field, where the answer is whole.
form.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key !== "Enter" || !target.matches("input")) return;
  event.preventDefault();
  if (target.type === "checkbox") target.click();
  if (target.name === "severity_sure") form.requestSubmit();
});

// What a refused form brings back was typed by the expert.
if (document.querySelector(".notice.wrong")) form.querySelectorAll("fieldset").forEach((set) => touched.add(set.id));
