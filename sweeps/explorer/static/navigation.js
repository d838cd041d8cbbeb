// The server makes every page from its address. This fetches the next one, and changes only what differs in it.
"use strict";

const POLL_MILLISECONDS = 2000;
let journey = null; // the request that is under way, with its address

function showTrouble(text) {
  const trouble = document.getElementById("trouble");
  trouble.textContent = text;
  trouble.hidden = !text;
}

function reasonFor(error) {
  return error instanceof TypeError ? "The explorer does not answer. Is `sweeps serve` still running?" : error.message;
}

async function fetched(address, signal, priority = "auto") {
  const response = await fetch(address, {signal, priority});
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// `how` is "push" for a new step in the history, "replace" for none, and "poll" if the user did not ask.
async function go(address, how = "push") {
  journey?.controller.abort();
  const own = journey = {address, how, controller: new AbortController()};
  document.documentElement.classList.toggle("busy", how !== "poll");
  try {
    const response = await fetch(address, {signal: own.controller.signal, headers: {Accept: "text/html"}});
    const text = await response.text();
    if (!response.headers.get("Content-Type").startsWith("text/html")) throw new Error(text);
    if (response.url !== location.href) history[how === "push" ? "pushState" : "replaceState"](null, "", response.url);
    show(new DOMParser().parseFromString(text, "text/html"), how, response.ok);
    showTrouble("");
  } catch (error) {
    if (own === journey) showTrouble(reasonFor(error));
  } finally {
    if (own === journey) {
      journey = null;
      document.documentElement.classList.remove("busy");
    }
  }
}

function show(page, how, isSound) {
  const before = document.querySelector("main");
  if (how === "poll" && !isSound) throw new Error(page.querySelector("main .warning").textContent);
  document.title = page.title;
  morph(document.body, page.body, how);
  const after = document.querySelector("main");
  if (after !== before && how === "push") {
    scrollTo(0, 0);
    after.focus({preventScroll: true});
  }
  document.dispatchEvent(new CustomEvent("shown"));
}

// Keeps the nodes that stay, and so the focus, what is open, and each picture until its successor has come.
function morph(old, next, how) {
  if (old.nodeName !== next.nodeName || old.id !== next.id) return old.replaceWith(next);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  const isOwn = old.hasAttribute("data-own") && next.hasAttribute("data-own"); // a script fills it
  const {value, checked} = next;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    if (name === "open" || (isOwn && !name.startsWith("data-"))) continue;
    if (!next.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== next.getAttribute(name)) old.setAttribute(name, next.getAttribute(name));
  }
  if (isOwn) return;
  const olds = [...old.childNodes], nexts = [...next.childNodes];
  nexts.forEach((child, place) => olds[place] ? morph(olds[place], child, how) : old.append(child));
  olds.slice(nexts.length).forEach(child => child.remove());
  if (old.matches("select, input, textarea") && !(how === "poll" && old === document.activeElement)) {
    if (old.value !== value) old.value = value;
    if (old.type === "checkbox") old.checked = checked;
  }
}

// A value of null is left out, and a list gives the name several times.
function change(values, how = "push") {
  const address = new URL(journey && journey.how !== "poll" ? journey.address : location.href);
  for (const [name, value] of Object.entries(values)) {
    address.searchParams.delete(name);
    for (const each of [value ?? []].flat()) address.searchParams.append(name, each);
  }
  return go(address.href, how);
}

function changeFor(field) {
  const {name, value} = field;
  if (field.type === "checkbox") {
    const boxes = [...document.getElementsByName(name)];
    const ticked = boxes.filter(box => box.checked).map(box => box.value);
    const unticked = boxes.filter(box => !box.checked).map(box => box.value);
    const kept = new URL(location.href).searchParams.getAll(name).filter(each => !unticked.includes(each));
    return {[name]: [...new Set([...kept, ...ticked])]};
  }
  if (name === "sweep") return {sweep: value, at: null, all: null};
  if (name !== "x" && name !== "y") return {[name]: value};
  // The other axis stays as it is shown, unless it is the one that was chosen: then the two change places.
  const other = document.getElementById(name === "x" ? "menu-y" : "menu-x");
  const earlier = [...field.options].find(option => option.defaultSelected).value;
  return {[name]: value, [other.name]: other.value === value ? earlier : other.value};
}

async function save(address, name, signal) {
  const response = await fetched(address, signal);
  const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(await response.blob()), download: name});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  return response;
}

document.addEventListener("click", event => {
  const link = event.target.closest("a[href]");
  if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.download) save(link.href, link.download).catch(error => showTrouble(reasonFor(error)));
  else go(link.href);
});

document.addEventListener("change", event => {
  if (event.target.matches("select[name], input[name]")) change(changeFor(event.target));
});

addEventListener("popstate", () => go(location.href, "replace"));
addEventListener("DOMContentLoaded", () => document.dispatchEvent(new CustomEvent("shown")));

setInterval(() => {
  // New results would overtake a picture that is slow to draw, again and again.
  const isFree = !journey && !document.hidden && !document.querySelector(".picture.loading");
  if (isFree && document.querySelector("main[data-live]")) go(location.href, "poll");
}, POLL_MILLISECONDS);
