// The pages work without this script. It adds live updates, confirmations and the preview of next runs.
"use strict";

async function read(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15000) });
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// A part is not replaced under a pressed button, the keyboard's focus or selected text.
function inUse(part) {
  const selection = getSelection();
  return part.querySelector(":active, :focus-visible") || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

async function follow(seconds) {
  while (seconds > 0) {
    await new Promise((resume) => setTimeout(resume, seconds * 1000));
    if (document.hidden) continue;
    try {
      const fresh = await read(location.href);
      let behind = false;
      for (const part of document.querySelectorAll("[data-live]")) {
        const next = fresh.getElementById(part.id);
        if (next.isEqualNode(part)) continue;
        if (inUse(part)) behind = true;
        else part.replaceWith(next);
      }
      if (!behind) seconds = Number(fresh.body.dataset.refresh);
      document.getElementById("stale").hidden = true;
    } catch {
      document.getElementById("stale").hidden = false;
      seconds = Math.min(seconds * 2, 60);
    }
  }
}
follow(Number(document.body.dataset.refresh));

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-date]")) {
    const { date, note } = document.getElementById("day").elements;
    date.value = target.dataset.date;
    note.focus();
  }
});

let edits = 0;
document.querySelector("[data-next-times]")?.addEventListener("input", async ({ currentTarget: form }) => {
  const edit = ++edits;
  await new Promise((resume) => setTimeout(resume, 150));
  if (edit !== edits) return;
  const query = new URLSearchParams(["cron", "timezone", "calendar", "on_closed"].map((name) => [name, form.elements[name].value]));
  const times = await read(`${form.dataset.nextTimes}?${query}`).then((page) => page.body.childNodes, () => ["The scheduler did not answer."]);
  if (edit === edits) document.getElementById("next-times").replaceChildren(...times);
});
