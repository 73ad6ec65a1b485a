// Draw the lanes of labels and proposals. Only what lies in the window is drawn.

import { colourOf, INK, LINE, SOFT, STRIPES, WASH } from "./colours.js";
import { byId, prepare } from "./dom.js";
import { layOut } from "./rows.js";
import { GUTTER, trackWidth, xOf } from "./scale.js";
import { isLabel, overlap, samePlace } from "./spans.js";
import { state, watch } from "./store.js";
import { clamp, now, startOf } from "./time.js";

const canvas = byId("lanes");
const NARROW = 5; // Pixels. Thousands of such spans may be in view, so they are plain rectangles.
const EMPTY_HEIGHT = 85;
let shownSubject = null;

function draw() {
  const lanes = state.recording ? layOut() : [];
  canvas.style.height = `${lanes.at(-1)?.bottom ?? EMPTY_HEIGHT}px`;
  const { pen, width, height } = prepare(canvas);
  if (!state.recording) return;
  for (const lane of lanes) drawNames(pen, lane, width, lanes.length > 1);
  pen.save();
  pen.clip(new Path2D(`M${GUTTER - 4} 0h${trackWidth() + 8}v${height}H${GUTTER - 4}z`));
  for (const lane of lanes) drawLane(pen, lane);
  pen.fillStyle = INK;
  pen.fillRect(xOf(now()) - 0.75, 0, 1.5, height);
  pen.restore();
  scrollToSubject(lanes);
}

function drawNames(pen, lane, width, isOneOfSeveral) {
  const isChosen = isOneOfSeveral && lane.subject === state.subject;
  pen.fillStyle = isChosen ? "#e8eff6" : "transparent";
  pen.fillRect(0, lane.top, width, lane.bottom - lane.top);
  pen.fillStyle = LINE;
  pen.fillRect(0, lane.top, width, 1);
  for (const row of lane.rows.filter(({ isFirst }) => isFirst)) {
    pen.fillStyle = row.isProposals ? SOFT : INK;
    const name = row.isProposals ? "Proposals" : lane.subject || "Labels";
    pen.fillText(fitted(pen, name, GUTTER - 18), 12, row.top + row.height / 2);
  }
}

function drawLane(pen, lane) {
  const { selection, growing, dragged } = state;
  const seen = lane.track ? { start: lane.track.times[0], end: lane.track.end } : state.recording;
  for (const row of lane.rows) {
    pen.fillStyle = WASH;
    if (overlap(seen, state.window)) pen.fillRect(...placeOf(seen, row));
    for (const span of row.spans) {
      if (overlap(span, state.window) && span !== dragged?.from) drawSpan(pen, span, row);
    }
  }
  const own = growing.filter(({ subject }) => subject === lane.subject);
  own.forEach((span, place) => {
    const height = lane.rows[0].height / own.length;
    const end = Math.max(startOf(state.frame + 1), span.start);
    drawSpan(pen, { ...span, end }, { top: lane.rows[0].top + place * height, height });
    outline(pen, INK, 1, []);
  });
  const chosen = dragged?.span ?? selection;
  if (chosen?.subject !== lane.subject || !overlap(chosen, state.window)) return;
  const original = dragged?.from ?? chosen;
  const isOwn = (row) => row.isProposals !== isLabel(original) && row.spans.some((span) => samePlace(span, original));
  const row = (chosen.origin !== "question" && lane.rows.find(isOwn)) || lane.rows[0];
  if (isLabel(chosen)) drawSpan(pen, chosen, row);
  drawSelection(pen, chosen, row);
}

/** x, y, width and height. A span that reaches far out of the window is cut, as canvases lose precision there. */
function placeOf(span, row) {
  const [left, right] = [span.start, span.end].map((time) => clamp(xOf(time), 0, GUTTER + trackWidth() + 20));
  return [left, row.top, Math.max(right - left, 1), row.height];
}

function drawSpan(pen, span, row) {
  const [x, y, width, height] = placeOf(span, row);
  const { fill, text, striped } = colourOf(span.label);
  const opacity = { accepted: 0.4, proposed: 0.1 + 0.2 * span.sureness }[span.origin] ?? 1;
  pen.fillStyle = fill;
  pen.beginPath();
  if (width < NARROW) {
    pen.globalAlpha = Math.max(opacity, 0.5);
    pen.fillRect(x, y, width, height);
    pen.globalAlpha = 1;
    return;
  }
  pen.roundRect(x + 0.5, y + 0.5, width - 1, height - 1, 4);
  pen.globalAlpha = opacity;
  pen.fill();
  pen.globalAlpha = 1;
  if (span.origin === "accepted") pen.fillRect(x + 0.5, y + height - 6, width - 1, 6);
  if (striped) {
    pen.fillStyle = STRIPES;
    pen.fill();
  }
  if (span.origin === "proposed") outline(pen, fill, 1.5, [4, 2]);
  const left = Math.max(x, GUTTER) + 6;
  const room = Math.min(x + width, GUTTER + trackWidth()) - left - 3;
  pen.fillStyle = opacity === 1 ? text : INK;
  if (room > 14) pen.fillText(fitted(pen, span.label, room), left, y + height / 2);
}

function drawSelection(pen, span, row) {
  const [x, y, width, height] = placeOf(span, row);
  pen.beginPath();
  pen.roundRect(x, y - 1, width, height + 2, 4);
  if (["draft", "question"].includes(span.origin)) {
    pen.fillStyle = "#dbe7f3cc";
    pen.fill();
    pen.fillStyle = INK;
    if (width > 16) pen.fillText("?", x + width / 2 - 3, y + height / 2);
  }
  outline(pen, INK, 2, []);
  pen.fillStyle = INK;
  for (const edge of [x, x + width]) pen.fillRect(edge - 2.5, y + height / 2 - 6, 5, 12);
}

function outline(pen, colour, lineWidth, dashes) {
  Object.assign(pen, { strokeStyle: colour, lineWidth });
  pen.setLineDash(dashes);
  pen.stroke();
}

function fitted(pen, text, room) {
  const { width } = pen.measureText(text);
  if (width <= room) return text;
  const letters = [...text];
  return `${letters.slice(0, Math.max(1, Math.floor((letters.length * (room - 10)) / width))).join("")}…`;
}

function scrollToSubject(lanes) {
  const [lane, frame] = [lanes.find(({ subject }) => subject === state.subject), byId("lanes-frame")];
  if (lane && shownSubject !== state.subject) {
    frame.scrollTop = clamp(frame.scrollTop, lane.bottom - frame.clientHeight, lane.top);
  }
  shownSubject = state.subject;
}

watch(
  ["recording", "window", "frame", "spans", "proposals", "tracks", "subject", "selection", "growing", "dragged"],
  draw,
);
