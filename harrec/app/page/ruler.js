// The time scale, which moves the playhead, and the strip of the whole recording, which moves the window.

import { colourOf, INK, LINE, SOFT, WASH } from "./colours.js";
import { byId, prepare } from "./dom.js";
import { goTo } from "./player.js";
import { GUTTER, lengthOf, showWindow, timeAt, trackWidth, xOf } from "./scale.js";
import { state, watch } from "./store.js";
import { clamp, now } from "./time.js";
import { clock } from "./words.js";

const [ruler, overview] = [byId("ruler"), byId("overview")];
const TICK_SECONDS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const TICK_PIXELS = 76; // At least.

function drawRuler() {
  const { pen, height } = prepare(ruler);
  if (!state.recording) return;
  const { start, end } = state.window;
  const step = TICK_SECONDS.find((each) => (each / (end - start)) * trackWidth() >= TICK_PIXELS) ?? TICK_SECONDS.at(-1);
  pen.font = "11px system-ui, sans-serif";
  for (let tick = Math.ceil(start / step); tick * step <= end; tick++) {
    const [x, text] = [Math.round(xOf(tick * step)), clock(tick * step, step < 1 ? 2 : 0)];
    pen.fillStyle = LINE;
    pen.fillRect(x, 8, 1, height);
    pen.fillStyle = SOFT;
    if (x + pen.measureText(text).width < GUTTER + trackWidth() + 8) pen.fillText(text, x + 5, 15);
  }
  pen.fillStyle = INK;
  if (start <= now() && now() <= end) pen.fill(new Path2D(`M${xOf(now()) - 6} ${height - 9}h12l-6 9z`));
}

let strip = { from: [] }; // The spans are drawn once, and not at every move of the window.

function stripOfSpans(width, height) {
  const from = [state.spans, state.recording, width];
  if (from.every((each, i) => each === strip.from[i])) return strip.canvas;
  strip = { from, canvas: new OffscreenCanvas(width, height) };
  const pen = strip.canvas.getContext("2d");
  pen.fillStyle = WASH;
  pen.fillRect(GUTTER, 2, trackWidth(), height - 4);
  for (const { start, end, label } of state.spans) {
    const left = xOf(start, state.recording);
    pen.fillStyle = colourOf(label).fill;
    pen.fillRect(left, 7, Math.max(xOf(end, state.recording) - left, 1), height - 14);
  }
  return strip.canvas;
}

function drawOverview() {
  const { pen, width, height } = prepare(overview);
  if (!state.recording) return;
  pen.drawImage(stripOfSpans(width, height), 0, 0);
  pen.fillStyle = SOFT;
  pen.fillText("Overview", 12, height / 2);
  const [left, right] = [state.window.start, state.window.end].map((time) => xOf(time, state.recording));
  Object.assign(pen, { strokeStyle: SOFT, lineWidth: 1, fillStyle: "#16324f12" });
  pen.beginPath();
  pen.roundRect(left, 2.5, Math.max(right - left, 4), height - 5, 3);
  pen.fill();
  pen.stroke();
  pen.fillStyle = INK;
  pen.fillRect(xOf(now(), state.recording) - 0.5, 2, 1, height - 4);
}

function onDrag(canvas, move) {
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    if (state.recording) move(event.offsetX);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (state.recording && canvas.hasPointerCapture(event.pointerId)) move(event.offsetX);
  });
}

onDrag(ruler, (x) => goTo(clamp(timeAt(x), state.window.start, state.window.end)));
onDrag(overview, (x) => showWindow(timeAt(x, state.recording) - lengthOf(state.window) / 2));
watch(["recording", "window", "frame"], drawRuler);
watch(["recording", "window", "frame", "spans"], drawOverview);
