// Runs the query of the address. Giving up the request is what cancels it.
"use strict";

let querying = null;

// `work` takes the signal, and returns what is then to be said.
async function whileCancellable(doing, work) {
  querying?.abort();
  const own = querying = new AbortController();
  const cancel = document.getElementById("cancel"), running = document.getElementById("running"), started = Date.now();
  const tick = () => running.textContent = `${doing}: ${Math.floor((Date.now() - started) / 1000)} s`;
  const timer = setInterval(tick, 250);
  let outcome = "";
  cancel.disabled = false;
  tick();
  try {
    outcome = await work(own.signal) ?? "";
  } catch (error) {
    if (own.signal.aborted) outcome = "Cancelled.";
    else document.getElementById("rows")?.replaceChildren(textOf(reasonFor(error), "warning"));
  }
  clearInterval(timer);
  if (own !== querying) return;
  if (document.activeElement === cancel) document.getElementById("q").focus();
  running.textContent = outcome;
  cancel.disabled = true;
  querying = null;
}

function showRows() {
  const rows = document.getElementById("rows");
  querying?.abort();
  if (!rows) return;
  rows.replaceChildren();
  if (rows.dataset.source) whileCancellable("Running", async signal => {
    const text = await (await fetched(rows.dataset.source, signal)).text();
    rows.replaceChildren(...new DOMParser().parseFromString(text, "text/html").body.childNodes);
  });
}

function download(button) {
  const address = new URL(button.dataset.file, location.href);
  address.searchParams.set("q", document.getElementById("q").value);
  whileCancellable("Saving", async signal => {
    const guarded = Number((await save(address, button.dataset.name, signal)).headers.get("X-Guarded-Cells"));
    if (guarded) return `Saved. Cells that a spreadsheet could run got an apostrophe: ${guarded}. Other formats keep them as they are.`;
    return "Saved.";
  });
}

document.addEventListener("shown", showRows);

document.addEventListener("submit", event => {
  event.preventDefault();
  change({q: document.getElementById("q").value});
});

document.addEventListener("keydown", event => {
  if (event.key === "Escape") querying?.abort();
  if (event.target.id === "q" && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

document.addEventListener("click", ({target}) => {
  if (target.id === "cancel") querying?.abort();
  if (target.dataset.file) download(target);
  if (target.dataset.word) {
    const query = document.getElementById("q");
    query.setRangeText(target.dataset.word, query.selectionStart, query.selectionEnd, "end");
    query.focus();
  }
});
