// Draw the frame, with the people's boxes and the labels that hold now.

import { colourOf, INK } from "./colours.js";
import { byId, prepare } from "./dom.js";
import { framesOfRecording, stride } from "./player.js";
import { boxAt } from "./spans.js";
import { schedule, state, update, watch } from "./store.js";
import { holds, startOf } from "./time.js";

const canvas = byId("picture");
const TAG_HEIGHT = 22;
let last = null; // What was drawn last. It stays until the next frame has come.
let boxes = []; // Each person's place on the canvas.

function draw() {
  const { pen, width, height } = prepare(canvas);
  const { recording } = state;
  let note = state.stageNote;
  if (recording) {
    const [frames, step] = [framesOfRecording(), stride()];
    const frame = state.frame - (state.frame % step);
    const bitmap = frames.get(frame, step, state.playing);
    if (bitmap) last = { recording, bitmap, frame };
    if (frames.isDamaged(frame, step)) note = frames.problem;
  }
  Object.assign(byId("stage-note"), { textContent: note, hidden: !note });
  boxes = [];
  canvas.dataset.frame = last?.recording === recording ? last.frame : "";
  if (last?.recording !== recording) return;
  const scale = Math.min(width / (recording.width * recording.stretch), height / recording.height);
  const [across, down] = [scale * recording.width * recording.stretch, scale * recording.height];
  const [left, top] = [(width - across) / 2, (height - down) / 2];
  pen.drawImage(last.bitmap, left, top, across, down);
  const time = startOf(last.frame);
  for (const track of state.tracks) {
    const box = boxAt(track, time);
    if (!box) continue;
    const [x, y, right, bottom] = box.map((side, i) =>
      i % 2 ? top + side * scale : left + (side * across) / recording.width,
    );
    boxes.push({ subject: track.subject, x, y, right, bottom });
  }
  const present = state.spans.filter((span) => holds(span, time));
  for (const box of boxes) drawPerson(pen, box, present);
  const unboxed = present.filter(({ subject }) => !boxes.some((box) => box.subject === subject));
  unboxed.forEach(({ subject, label }, row) => {
    tag(pen, subject ? `${subject}: ${label}` : label, left + 10, top + 10 + row * (TAG_HEIGHT + 4), colourOf(label));
  });
}

function drawPerson(pen, { subject, x, y, right, bottom }, present) {
  const isChosen = subject === state.subject;
  const labels = present.filter((span) => span.subject === subject).map(({ label }) => label);
  pen.globalAlpha = isChosen ? 1 : 0.85;
  for (const [colour, extra] of [
    ["#000000aa", 2],
    ["#ffffff", 0],
  ]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: (isChosen ? 4 : 1.5) + extra });
    pen.strokeRect(x, y, right - x, bottom - y);
  }
  const colour = labels.length ? colourOf(labels[0]) : { fill: "#ffffff", text: INK };
  tag(pen, [subject, ...labels].join(" · "), x - 2, Math.max(y - TAG_HEIGHT - 3, 0), colour);
  pen.globalAlpha = 1;
}

function tag(pen, text, x, y, colour) {
  pen.fillStyle = colour.fill;
  pen.beginPath();
  pen.roundRect(x, y, pen.measureText(text).width + 14, TAG_HEIGHT, 4);
  pen.fill();
  pen.fillStyle = colour.text;
  pen.fillText(text, x + 7, y + TAG_HEIGHT / 2 + 1);
}

/** Where boxes overlap, the smaller one is meant. */
function personAt({ offsetX: x, offsetY: y }) {
  const area = (box) => (box.right - box.x) * (box.bottom - box.y);
  const under = boxes.filter((box) => box.x <= x && x <= box.right && box.y <= y && y <= box.bottom);
  return under.sort((a, b) => area(a) - area(b))[0]?.subject;
}

canvas.addEventListener("click", (event) => {
  const subject = personAt(event);
  if (subject && subject !== state.subject) update({ subject, selection: null, asking: null });
});
canvas.addEventListener("pointermove", (event) => {
  canvas.style.cursor = personAt(event) ? "pointer" : "";
});
new ResizeObserver(() => schedule(draw)).observe(canvas);
watch(["recording", "frame", "arrivals", "playing", "stageNote", "spans", "tracks", "subject"], draw);
