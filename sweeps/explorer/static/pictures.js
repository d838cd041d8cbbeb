// Fills each figure with a picture that is drawn for its width, so that text has one size on every screen.
"use strict";

const WIDTH_STEP = 20, LEAST_WIDTH = 200, MOST_WIDTH = 1600;

async function loadPicture(holder) {
  const width = Math.min(Math.max(holder.clientWidth - holder.clientWidth % WIDTH_STEP, LEAST_WIDTH), MOST_WIDTH);
  const address = `${holder.dataset.source}&width=${width}`;
  if (address === holder.address) return holder.querySelector("img")?.setAttribute("alt", holder.dataset.alt);
  holder.controller?.abort();
  const controller = holder.controller = new AbortController();
  // While only the results change, the old picture is still one of the same thing.
  const subject = text => text?.replace(/&(revision|width)=\d+/g, "");
  holder.classList.toggle("outdated", subject(address) !== subject(holder.shownAddress));
  holder.classList.add("loading");
  holder.address = address;
  let content, places = null;
  try {
    const picture = await (await fetched(address, controller.signal, "low")).json();
    content = picture.svg ? await imageOf(picture.svg) : textOf("Nothing is stored for this yet.", "note");
    places = picture.places;
  } catch (error) {
    content = textOf(reasonFor(error), "warning");
    if (!controller.signal.aborted) holder.address = null;
  }
  if (controller.signal.aborted) return;
  Object.assign(holder, {places, shownAddress: address});
  holder.replaceChildren(Object.assign(content, {alt: holder.dataset.alt}));
  holder.classList.remove("loading", "outdated");
  holder.dispatchEvent(new CustomEvent("drawn", {bubbles: true}));
}

async function imageOf(svg) {
  const image = Object.assign(new Image(), {src: URL.createObjectURL(new Blob([svg], {type: "image/svg+xml"}))});
  await image.decode();
  URL.revokeObjectURL(image.src);
  return image;
}

function textOf(textContent, className) {
  return Object.assign(document.createElement("p"), {textContent, className});
}

let holders = [];

function loadPictures() {
  holders.filter(holder => !holder.isConnected).forEach(holder => holder.controller?.abort());
  holders = [...document.querySelectorAll(".picture")];
  holders.forEach(loadPicture);
}

let resizing;
document.addEventListener("shown", loadPictures);
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(loadPictures, 200);
});
