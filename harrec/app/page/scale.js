// Which seconds the timeline shows, and where on it a time lies.

import { byId } from "./dom.js";
import { state, update } from "./store.js";
import { clamp, now } from "./time.js";

export const GUTTER = 84; // Pixels at the left, for the rows' names.
const MARGIN = 14;
const FEWEST_FRAMES = 10;

let canvasWidth = 0;
new ResizeObserver(([{ contentRect }]) => {
  canvasWidth = contentRect.width;
  update({ window: { ...state.window } });
}).observe(byId("ruler"));

export const trackWidth = () => canvasWidth - GUTTER - MARGIN;
export const lengthOf = ({ start, end }) => end - start;
export const xOf = (time, range = state.window) => GUTTER + ((time - range.start) / lengthOf(range)) * trackWidth();
export const timeAt = (x, range = state.window) => range.start + ((x - GUTTER) / trackWidth()) * lengthOf(range);

function allowed(seconds) {
  return Math.min(Math.max(seconds, FEWEST_FRAMES / state.recording.fps), lengthOf(state.recording));
}

export function showWindow(start, seconds = lengthOf(state.window)) {
  const length = allowed(seconds);
  const first = clamp(start, state.recording.start, state.recording.end - length);
  update({ window: { start: first, end: first + length } });
}

/** The time `around` stays where it is. */
export function zoom(factor, around = clamp(now(), state.window.start, state.window.end)) {
  const length = allowed(lengthOf(state.window) / factor);
  showWindow(around - ((around - state.window.start) * length) / lengthOf(state.window), length);
}

export function keepInView(time) {
  const { start, end } = state.window;
  if (time < start || time > end) showWindow(time - (time < start ? 0.9 : 0.1) * (end - start));
}

/** Brings a span into view, at a size at which its edges can be taken hold of. */
export function reveal(span) {
  const length = clamp(lengthOf(state.window), 1.2 * lengthOf(span), Math.max(12 * lengthOf(span), 20));
  if (length !== lengthOf(state.window) || span.start < state.window.start || span.end > state.window.end) {
    showWindow((span.start + span.end - length) / 2, length);
  }
}
