// This script only adds conveniences. Every page works without it.
"use strict";

const SCROLL_KEY = "qcdoc-mem scroll";

// Submit a form only once, even after a double click, and save the scroll position for the page that follows.
let submittedForm;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (submittedForm === event.target) return event.preventDefault();
  submittedForm = event.target;
  sessionStorage.setItem(SCROLL_KEY, scrollY);
});
addEventListener("pageshow", () => (submittedForm = undefined));

// Ask before leaving the page if that would lose something that was typed.
addEventListener("beforeunload", (event) => {
  const textareas = [...document.querySelectorAll("[open] textarea")];
  const edited = textareas.filter((textarea) => textarea.value !== textarea.defaultValue);
  if (edited.some((textarea) => textarea.form !== submittedForm)) {
    event.preventDefault();
    submittedForm = undefined;
  }
});

// After an action, go back to the saved scroll position, and put the focus on the notice.
const notice = document.querySelector(".notice");
if (notice) {
  scrollTo(0, Number(sessionStorage.getItem(SCROLL_KEY)));
  notice.focus({ preventScroll: true });
  notice.querySelector(".close").addEventListener("click", (event) => {
    event.preventDefault();
    notice.remove();
  });
}

// "/" goes to the search box. Escape closes the open drawer, or else the notice.
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  const drawer = event.target.closest("details[open]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape" && drawer && !event.isComposing) {
    drawer.open = false;
    drawer.querySelector("summary").focus();
  } else if (event.key === "Escape") {
    notice?.remove();
  }
});

// Opening a drawer puts the cursor in its text box.
for (const summary of document.querySelectorAll("summary")) {
  summary.addEventListener("click", () => setTimeout(() => summary.parentNode.querySelector("textarea")?.focus()));
}

// Agents belong to a user, so choosing another user clears the agent. If the focus leaves the picker before the choice
// is applied, reset the picker, so that it never shows one user on another user's page.
const picker = document.querySelector(".picker");
picker.elements.user.addEventListener("change", () => (picker.elements.agent.value = ""));
document.addEventListener("focusin", (event) => picker.contains(event.target) || picker.reset());

// Apply a choice at once if it was made with a pointer. With the arrow keys, that would reload the page at every step.
for (const select of document.querySelectorAll(".picker select, .filters:not(#preview) select")) {
  let byPointer = false;
  select.addEventListener("pointerdown", () => (byPointer = true));
  select.addEventListener("keydown", () => (byPointer = false));
  select.addEventListener("change", () => byPointer && select.form.requestSubmit());
}

// On the Context page, update the preview while the question or the budget is being changed.
const preview = document.getElementById("preview");
if (preview) {
  const slider = preview.querySelector("[type=range]");
  const budget = preview.elements.budget;
  let timer;
  let latestRequest = 0;
  const refresh = async () => {
    const thisRequest = ++latestRequest;
    const address = `${preview.action}?${new URLSearchParams(new FormData(preview))}`;
    const html = await fetch(address).then((response) => response.text(), () => "");
    if (thisRequest !== latestRequest) return;
    const result = new DOMParser().parseFromString(html, "text/html").getElementById("result");
    if (!result) return location.assign(address); // That page says what went wrong.
    document.getElementById("result").replaceWith(result);
    history.replaceState(null, "", address);
    for (const name of ["q", "budget"]) picker.elements[name].value = preview.elements[name].value;
  };
  slider.hidden = false;
  preview.addEventListener("input", (event) => {
    if (event.target === slider) budget.value = slider.value;
    else slider.value = budget.value;
    clearTimeout(timer);
    if (preview.checkValidity()) timer = setTimeout(refresh, event.target.name === "q" ? 500 : 200);
  });
}
