// What every part of the page uses. These are classic scripts, since a page opened from a disk cannot import modules.
"use strict";

const $ = (id) => document.getElementById(id);
const film = JSON.parse($("film").textContent);
const RED = "#ff6b6b", PURPLE = "#c792ff", AMBER = "#ffc24b"; // For who is there, for the right eye, and for the matte.
const REASON_COLOURS = { m: RED, t: RED, i: RED, f: RED, e: PURPLE, r: PURPLE, l: AMBER, b: AMBER, a: AMBER, h: AMBER, s: AMBER }; // By initial.
const STATE_COLOURS = { approved: "#3ddc97", "sent back": "#ff9d5c", recomputing: "#5cc8ff", stale: "#8b93a3", waiting: "#8b93a3" };
const STOPPED = "The server has stopped. Start it again with stereoroto review --serve; your fixes are kept.";

/** An element. Strings among its children become text, so nothing that a user typed is ever parsed. */
function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style ?? {})) made.style.setProperty(name, value);
  made.append(...children);
  return made;
}

function chip(word) {
  const tint = STATE_COLOURS[word] ?? REASON_COLOURS[word[0]];
  return element("span", { className: "chip", title: film.meanings[word] ?? "", style: { "--tint": tint } }, word);
}

function swatch(person) {
  return element("i", { className: "swatch", style: { background: person.colour } });
}

function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

function frameSpan(first, last) {
  return first === last ? `${first}` : `${first}–${last}`;
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** Asks the server. What it refuses is thrown in its own words. */
async function request(path, body) {
  const response = await fetch(path, body === undefined ? {} : { method: "POST", body }).catch(() => {
    throw new Error(STOPPED);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** An element does not tell why its file failed to load, so the server is asked. */
async function whyNot(src, otherwise) {
  if (!film.served) return new Error(otherwise ?? `This folder lacks ${src}; write it again with stereoroto review -o.`);
  return request(src).then(() => new Error(otherwise ?? "The picture could not be loaded; try again."), (error) => error);
}

/** The data of one of a shot's scripts. */
function load(src) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src });
    script.onload = () => (script.remove(), resolve(script.data));
    script.onerror = () => (script.remove(), whyNot(src).then(reject));
    document.head.append(script);
  });
}

function loadImage(src) {
  return new Promise((resolve, reject) => {
    const image = element("img", { onload: () => resolve(image), onerror: () => whyNot(src).then(reject), src });
  });
}

/** Marks one button of a group. */
function press(group, value) {
  for (const button of $(group).children) button.ariaPressed = button.value === String(value);
}
