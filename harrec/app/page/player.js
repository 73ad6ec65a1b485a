// Move the playhead: by hand, or with the clock. The clock waits for frames, so nothing is passed over unseen.

import { byId } from "./dom.js";
import { Frames } from "./frames.js";
import { keepInView } from "./scale.js";
import { state, update } from "./store.js";
import { clamp, frameAt, now } from "./time.js";

export const SPEEDS = [0.1, 0.25, 0.5, 1, 1.5, 2, 4, 8, 16];
const MOST_SHOWN_A_SECOND = 40;
const HEIGHTS = [360, 540, 720, 1080]; // Frames are fetched at the first that fills the stage.
const LONGEST_TICK_SECONDS = 0.1; // After a pause in drawing, such as in a hidden tab, it carries on where it was.

let frames = null;
let position = 0; // Seconds. It runs on between two frames.
let repeats = false; // Whether the selection is played over and over.
let ticking = null;

export function framesOfRecording() {
  const needed = byId("stage").clientHeight * devicePixelRatio;
  const height = Math.min(HEIGHTS.find((each) => each >= needed) ?? HEIGHTS.at(-1), state.recording.height);
  if (frames?.recording !== state.recording || frames.height < height) {
    frames = new Frames(state.recording, height, () => update({ arrivals: state.arrivals + 1 }));
  }
  return frames;
}

export function stride() {
  const passing = state.playing ? state.speed * state.recording.fps : 0;
  return 2 ** Math.max(0, Math.ceil(Math.log2(passing / MOST_SHOWN_A_SECOND)));
}

export function goToFrame(frame) {
  update({ frame: clamp(frame, 0, state.recording.times.length - 1) });
  position = now();
  repeats = false;
  keepInView(position);
}

export const goTo = (time) => goToFrame(frameAt(time));

export const pause = () => update({ playing: false });

export function play() {
  if (state.frame === state.recording.times.length - 1) goToFrame(0);
  [position, repeats] = [now(), false];
  update({ playing: true });
  cancelAnimationFrame(ticking);
  ticking = requestAnimationFrame((time) => tick(time, time));
}

export function replay() {
  goTo(state.selection.start);
  play();
  repeats = true;
}

/** Playing stops with the selection that it was repeating. Returns whether it was. */
export function stopRepeating() {
  const wasRepeating = repeats && state.playing;
  if (wasRepeating) pause();
  repeats = false;
  return wasRepeating;
}

function tick(time, before) {
  if (!state.playing) return;
  const { recording, selection } = state;
  let next = position + Math.min((time - before) / 1000, LONGEST_TICK_SECONDS) * state.speed;
  if (repeats && selection && next >= selection.end - 1e-3) next = selection.start;
  const [frame, step] = [frameAt(next), stride()];
  const shown = frame - (frame % step);
  if (next >= recording.end) {
    update({ playing: false, frame: recording.times.length - 1 });
  } else if (framesOfRecording().isDamaged(shown, step)) {
    update({ playing: false, frame });
  } else if (next < position || frames.has(shown, step)) {
    const wasInView = state.window.start <= position && position <= state.window.end;
    position = next;
    update({ frame });
    if (wasInView && !repeats) keepInView(position);
  } else {
    frames.get(shown, step, true);
  }
  ticking = requestAnimationFrame((later) => tick(later, time));
}
