// The mouse on the timeline: click to select, drag to make, move or trim a span, and the wheel to scroll and zoom.

import { byId } from "./dom.js";
import { reshape, select } from "./marking.js";
import { goTo, goToFrame, pause } from "./player.js";
import { layOut } from "./rows.js";
import { GUTTER, lengthOf, showWindow, timeAt, trackWidth, xOf, zoom } from "./scale.js";
import { draft, isLabel, samePlace } from "./spans.js";
import { state, update } from "./store.js";
import { clamp, nearestEdge, now, snapped, startOf } from "./time.js";

const canvas = byId("lanes");
const GRIP = 6; // Pixels within which an edge is taken hold of, or draws another edge to it.
const CLICK = 4; // A shorter drag is a click.
let grip = null;

/** The lane under the pointer, and any span there with the `part` of it: start, end or body. */
function under({ offsetX: x, offsetY: y }) {
  const lanes = layOut();
  const lane = lanes.find(({ bottom }) => y < bottom) ?? lanes.at(-1);
  const row = lane.rows.find(({ top, height }) => y < top + height) ?? lane.rows.at(-1);
  const { selection } = state;
  const floats = selection?.subject === lane.subject && !isLabel(selection) && row === rowOfFloating(lane);
  const near = [...(floats ? [selection] : []), ...row.spans].filter(
    (span) => xOf(span.start) - GRIP <= x && x <= xOf(span.end) + GRIP,
  );
  const inside = near.find((span) => xOf(span.start) <= x && x < xOf(span.end));
  const span = near.find((each) => samePlace(each, selection)) ?? inside ?? near[0];
  if (!span || x < GUTTER - GRIP) return { lane };
  const reach = Math.min(GRIP, (xOf(span.end) - xOf(span.start)) / 3);
  if (x < xOf(span.start) + reach) return { lane, span, part: "start" };
  return { lane, span, part: x > xOf(span.end) - reach ? "end" : "body" };
}

/** A selection that is no label lies in the first row, unless it is a proposal as it was made. */
function rowOfFloating(lane) {
  const isOwn = (row) => row.isProposals && row.spans.some((span) => samePlace(span, state.selection));
  return (state.selection.origin === "proposed" && lane.rows.find(isOwn)) || lane.rows[0];
}

/** The time at x: on a frame, or on the edge of a neighbouring label if there is one within reach. */
function timeFor(x) {
  const neighbours = state.spans.filter((span) => span.subject === grip.lane.subject && span !== grip.span);
  const edges = [grip.playhead, ...neighbours.flatMap(({ start, end }) => [start, end])];
  return edges.find((edge) => Math.abs(xOf(edge) - x) < GRIP) ?? snapped(timeAt(x));
}

function draggedTo(x) {
  const { span, part, lane } = grip;
  if (!span) {
    const [first, second] = [timeFor(grip.x), timeFor(x)].sort((a, b) => a - b);
    return draft(first, second > first ? second : startOf(nearestEdge(first) + 1), lane.subject);
  }
  if (part === "start") return { ...span, start: Math.min(timeFor(x), startOf(nearestEdge(span.end) - 1)) };
  if (part === "end") return { ...span, end: Math.max(timeFor(x), startOf(nearestEdge(span.start) + 1)) };
  const { recording } = state;
  const shift = clamp(timeAt(x) - timeAt(grip.x), recording.start - span.start, recording.end - span.end);
  return { ...span, start: snapped(span.start + shift), end: snapped(span.end + shift) };
}

canvas.addEventListener("pointerdown", (event) => {
  if (!state.recording || event.button !== 0) return;
  canvas.setPointerCapture(event.pointerId);
  grip = { ...under(event), x: event.offsetX, playhead: now(), hasMoved: false };
  if (event.shiftKey) grip.span = null;
});

canvas.addEventListener("pointermove", (event) => {
  if (!state.recording) return;
  if (!grip) {
    const { span, part } = under(event);
    canvas.style.cursor = { start: "ew-resize", end: "ew-resize", body: "pointer" }[part] ?? "crosshair";
    canvas.title = span?.label ?? "";
    return;
  }
  grip.hasMoved ||= Math.abs(event.offsetX - grip.x) >= CLICK;
  if (!grip.hasMoved) return;
  const span = draggedTo(clamp(event.offsetX, GUTTER, GUTTER + trackWidth()));
  const showsEnd = grip.span ? grip.part === "end" : event.offsetX > grip.x;
  const { window } = state;
  pause();
  goToFrame(showsEnd ? nearestEdge(span.end) - 1 : nearestEdge(span.start));
  update({ dragged: { span, from: grip.span }, window });
});

canvas.addEventListener("pointerup", async (event) => {
  if (!grip) return;
  const [{ lane, span, hasMoved }, { dragged }] = [grip, state];
  grip = null;
  update({ subject: lane.subject });
  if (!samePlace(span, state.selection)) select(span ?? null);
  if (!hasMoved) {
    if (event.offsetX >= GUTTER) goTo(timeAt(event.offsetX));
  } else if (span) {
    await reshape(dragged.span);
  } else {
    select(dragged.span);
  }
  if (state.dragged === dragged) update({ dragged: null });
});

canvas.addEventListener("pointercancel", () => {
  grip = null;
  update({ dragged: null });
});

function onWheel(event) {
  const frame = byId("lanes-frame");
  const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
  const scrollsLanes = event.target === canvas && frame.scrollHeight > frame.clientHeight + 1;
  if (!state.recording || (scrollsLanes && !isSideways && !event.ctrlKey)) return;
  event.preventDefault();
  const pixels = (isSideways ? event.deltaX || event.deltaY : event.deltaY) * (event.deltaMode ? 30 : 1);
  if (isSideways) showWindow(state.window.start + (pixels / trackWidth()) * lengthOf(state.window));
  else zoom(Math.exp(-pixels / 300), event.target === byId("overview") ? undefined : timeAt(event.offsetX));
}

for (const id of ["lanes", "ruler", "overview"]) byId(id).addEventListener("wheel", onWheel, { passive: false });
