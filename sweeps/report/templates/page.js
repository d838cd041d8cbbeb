// The address holds every choice, and both the menus and the figures are set from it alone.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const state = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
const choicesOf = figure => JSON.parse(figure.dataset.choices);
const groups = document.getElementById("group");

function show() {
  const wanted = state();
  if (groups) groups.selectedIndex = Math.max(0, [...groups.options].findIndex(each => each.value === wanted.get("group")));
  const isShown = element => !groups || [undefined, groups.value].includes(element.dataset.group);
  for (const prose of all(".prose")) prose.classList.toggle("other", !isShown(prose));
  for (const section of all(".figures")) {
    let left = all("figure", section).filter(isShown);
    // Each menu offers what goes with those before it.
    for (const menu of all("select", section)) {
      const options = [...new Set(left.map(figure => choicesOf(figure)[menu.name]))];
      menu.replaceChildren(...options.map(option => new Option(option, option)));
      menu.selectedIndex = Math.max(0, options.indexOf(wanted.get(`${section.id}.${menu.name}`)));
      menu.parentElement.hidden = options.length < 2;
      left = left.filter(figure => choicesOf(figure)[menu.name] === menu.value);
    }
    for (const figure of all("figure", section)) figure.hidden = figure !== left[0];
    section.querySelector(".absent").hidden = left.length > 0;
  }
  for (const figure of all("figure:not([hidden])")) figure.querySelector(".save").href = figure.querySelector("img").src;
  markWide();
}

function markWide() {
  for (const frame of all(".wide")) frame.classList.toggle("scrolls", frame.scrollWidth > frame.clientWidth + 1);
}

function choose(key, value) {
  const wanted = state();
  wanted.set(key, value);
  history.pushState(null, "", `#${wanted}`);
  show();
}

document.addEventListener("change", ({target}) =>
  choose(target === groups ? "group" : `${target.closest("section").id}.${target.name}`, target.value));
for (const link of all("nav a")) link.addEventListener("click", event => {
  event.preventDefault();
  choose("at", link.hash.slice(1));
  document.getElementById(link.hash.slice(1)).scrollIntoView();
});
for (const event of ["popstate", "pageshow"]) addEventListener(event, show);
addEventListener("resize", markWide);
if (groups) document.getElementById("chooser").hidden = false;
show();
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  addEventListener("load", () => document.getElementById(state().get("at"))?.scrollIntoView());
}
