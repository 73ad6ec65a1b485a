// Okabe and Ito's colours, which colour-blind people can tell apart. Past seven classes they return with stripes.

import { make } from "./dom.js";
import { state } from "./store.js";

const [DARK, LIGHT] = ["#111820", "#ffffff"];
const BACKGROUND = { fill: "#c3cbd3", text: DARK, striped: false };
const PALETTE = [
  ["#0072b2", LIGHT],
  ["#e69f00", DARK],
  ["#009e73", DARK],
  ["#cc79a7", DARK],
  ["#56b4e9", DARK],
  ["#d55e00", DARK],
  ["#f0e442", DARK],
];
export const INK = "#1c2733";
export const SOFT = "#566574";
export const LINE = "#dde3e9";
export const WASH = "#f4f6f8";

const tables = new WeakMap();

export function colourOf(label) {
  const { classes } = state.server;
  if (!tables.has(classes)) {
    const entries = classes.slice(1).map(({ name }, i) => {
      const [fill, text] = PALETTE[i % PALETTE.length];
      return [name, { fill, text, striped: Math.floor(i / PALETTE.length) % 2 === 1 }];
    });
    tables.set(classes, new Map(entries));
  }
  return tables.get(classes).get(label) ?? BACKGROUND;
}

export function swatch(label) {
  const { fill, striped } = colourOf(label);
  const element = make("i", { className: striped ? "swatch striped" : "swatch" });
  element.style.backgroundColor = fill;
  return element;
}

const tile = new OffscreenCanvas(8, 8).getContext("2d");
tile.strokeStyle = "#ffffff66";
tile.lineWidth = 2;
tile.stroke(new Path2D("M-2 -2 10 10M-2 6 2 10M6 -2 10 2"));
export const STRIPES = tile.createPattern(tile.canvas, "repeat");
