// The pointer and the keys on the map. Places are shares of the picture, from its top left corner.
"use strict";

const ARROWS = {ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1]};
const SIDEWAYS_COST = 3; // an arrow prefers a cell straight ahead to a nearer one aside
const MARGIN = 0.01;
const LARGE_CELL = 16; // pixels
let cursor = null; // where the chosen setting lies
let isWalking = false; // a run of arrows is one step in the history

const theMap = () => document.getElementById("map");

function shareOf(side, value) {
  const [at, low, high] = [value, ...side.limits].map(side.isLog ? Math.log : Number);
  return side.span[0] + (side.span[1] - side.span[0]) * (at - low) / (high - low);
}

function placeOf(places, values) {
  const [x, y] = places.sides.map((side, which) => shareOf(side, values[which]));
  return [x, 1 - (y ?? (places.strip[0] + places.strip[1]) / 2)];
}

const levelsOf = (places, cell) => places.sides.map(side => side.levels[side.cells[cell]]);

// Of equals the last wins, since it is drawn on top.
function bestCell(places, costOf) {
  places.cells ??= places.values.map((_, cell) => placeOf(places, levelsOf(places, cell).map(level => level[1])));
  let best = null, least = Number.MAX_VALUE;
  places.cells.forEach((place, cell) => {
    const cost = costOf(place);
    if (cost <= least) [best, least] = [cell, cost];
  });
  return best;
}

function cellUnder(event) {
  const map = theMap();
  if (!map?.places || !map.contains(event.target) || map.classList.contains("outdated")) return null;
  const box = map.getBoundingClientRect(), {sides, strip} = map.places;
  const x = (event.clientX - box.left) / box.width, y = (event.clientY - box.top) / box.height;
  const isWithin = ([low, high], share) => low - MARGIN <= share && share <= high + MARGIN;
  if (!isWithin(sides[0].span, x) || !isWithin(strip, 1 - y)) return null;
  return bestCell(map.places, place => Math.hypot((place[0] - x) * box.width, (place[1] - y) * box.height));
}

function mark(className, place, text = "") {
  const element = Object.assign(document.createElement("span"), {className: `mark ${className}`, textContent: text});
  Object.assign(element.style, {left: `${100 * place[0]}%`, top: `${100 * place[1]}%`});
  theMap().append(element);
  return element;
}

function clearMarks(selector) {
  theMap()?.querySelectorAll(selector).forEach(element => element.remove());
}

function showMarks() {
  const map = theMap();
  clearMarks(".chosen, .pinned");
  if (!map?.places || map.classList.contains("outdated")) return;
  const {chosen, pins} = JSON.parse(map.dataset.marks);
  for (const [name, values] of Object.entries(pins)) mark("pinned", placeOf(map.places, values), name);
  cursor = chosen && placeOf(map.places, chosen);
  if (cursor) markChosen();
}

// A large cell gets a frame, which leaves its number in sight. Anything else gets a ring.
function markChosen() {
  const map = theMap(), {sides, strip, isScattered} = map.places, ring = mark("chosen", cursor);
  const [across, up] = sides.map((side, which) => {
    const own = which ? 1 - cursor[1] : cursor[0];
    const gaps = side.levels.map(level => Math.abs(shareOf(side, level[1]) - own)).filter(gap => gap > 1e-9);
    return Math.min(...gaps, (side.span[1] - side.span[0]) / side.count);
  });
  const height = up ?? strip[1] - strip[0];
  if (isScattered || across * map.clientWidth < LARGE_CELL || height * map.clientHeight < LARGE_CELL) return;
  Object.assign(ring.style, {width: `${100 * across}%`, height: `${100 * height}%`, borderRadius: "2px"});
}

// Its figures are asked for at once, so that the server need not wait for the page to be shown.
function chooseSetting(id, how) {
  const arrival = change({sweep: document.getElementById("menu-sweep").value, at: id}, how);
  for (const holder of document.querySelectorAll("#setting .picture")) {
    holder.dataset.source = holder.dataset.source.replace(/&at=\w+/, `&at=${id}`);
    loadPicture(holder);
  }
  return arrival;
}

function choose(cell, how) {
  const {places} = theMap();
  clearMarks(".chosen");
  cursor = places.cells[cell];
  markChosen();
  if (places.settings) return chooseSetting(places.settings[cell], how);
  const codes = levelsOf(places, cell).map((level, which) => [`set.${places.sides[which].name}`, level[0]]);
  return change(Object.fromEntries(codes), how);
}

document.addEventListener("pointermove", event => {
  const cell = cellUnder(event);
  clearMarks(".tip");
  theMap()?.classList.toggle("pointing", cell !== null);
  if (cell === null || event.pointerType === "touch") return;
  const {places} = theMap();
  const lines = levelsOf(places, cell).map((level, which) => `${places.sides[which].name} = ${level[2]}`);
  const tip = mark("tip", places.cells[cell], [...lines, places.values[cell]].join("\n"));
  tip.classList.toggle("leftwards", places.cells[cell][0] > 0.55);
});

document.addEventListener("click", event => {
  const cell = cellUnder(event);
  isWalking = false;
  if (cell !== null) choose(cell, "push");
  if (event.target.closest("#see-setting")) document.getElementById("setting").scrollIntoView();
});

document.addEventListener("keydown", async event => {
  const map = theMap();
  if (event.target !== map || !map.places || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in ARROWS) {
    event.preventDefault();
    const [along, sign] = ARROWS[event.key], from = cursor ?? [0.5, 0.5];
    const cell = bestCell(map.places, place => {
      const ahead = sign * (place[along] - from[along]);
      return ahead > 1e-9 ? ahead + SIDEWAYS_COST * Math.abs(place[1 - along] - from[1 - along]) : Infinity;
    });
    if (cell === null || map.classList.contains("outdated")) return;
    map.choosing = choose(cell, isWalking ? "replace" : "push");
    isWalking = true;
  } else if (event.key.toLowerCase() === "p") {
    await map.choosing; // so that it pins where the arrows have led
    document.getElementById("pin").click();
  }
});

document.addEventListener("focusout", () => isWalking = false);
addEventListener("popstate", () => isWalking = false);
document.addEventListener("shown", showMarks);
document.addEventListener("drawn", event => event.target === theMap() && showMarks());
