// Between seconds and frames of the open recording.

import { state } from "./store.js";

const ROUNDING = 2e-4; // The server rounds times to four decimals.

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** The place of the last of these rising times that is not after `time`, or else 0. */
export function placeOf(time, times) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time + ROUNDING) low = middle;
    else high = middle - 1;
  }
  return low;
}

export const frameAt = (time) => placeOf(time, state.recording.times);

/** When a frame starts. The one after the last starts at the recording's end. */
export function startOf(frame) {
  const { times, end } = state.recording;
  return Number((frame < times.length ? times[Math.max(frame, 0)] : end).toFixed(4));
}

export const now = () => startOf(state.frame);

/** The number of the frame whose start is nearest, which may be the one after the last. */
export function nearestEdge(time) {
  const frame = frameAt(time);
  return time - startOf(frame) <= startOf(frame + 1) - time ? frame : frame + 1;
}

export const snapped = (time) => startOf(nearestEdge(time));

export const holds = (span, time) => span.start - ROUNDING <= time && time < span.end - ROUNDING;
