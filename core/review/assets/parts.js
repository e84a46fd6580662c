// What every part of the page uses. These are classic scripts, since a page opened from a disk cannot import modules.
"use strict";

const $ = (id) => document.getElementById(id);
const film = JSON.parse($("film").textContent);
const RED = "#ff6b6b", PURPLE = "#c792ff", AMBER = "#ffc24b"; // For who is there, for the right eye, and for the matte.
const REASON_COLOURS = { m: RED, t: RED, i: RED, f: RED, e: PURPLE, r: PURPLE, l: AMBER, b: AMBER, a: AMBER, h: AMBER }; // By initial.

/** An element. Strings among its children become text, so nothing that a user typed is ever parsed. */
function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style ?? {})) made.style.setProperty(name, value);
  made.append(...children);
  return made;
}

function chip(reason) {
  return element("span", { className: "chip", style: { "--tint": REASON_COLOURS[reason[0]] ?? "#8b93a3" } }, reason);
}

function swatch(person) {
  return element("i", { className: "swatch", style: { background: person.colour } });
}

function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** The data of one of a shot's scripts. */
function load(src) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src });
    script.onload = () => (script.remove(), resolve(script.data));
    script.onerror = () => (script.remove(), reject(new Error(`${src} could not be loaded.`)));
    document.head.append(script);
  });
}

/** Marks one button of a group. */
function press(group, value) {
  for (const button of $(group).children) button.ariaPressed = button.value === String(value);
}
