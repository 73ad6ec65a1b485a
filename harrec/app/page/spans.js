// What kind of thing a span is, and where one lies among the others.

import { state } from "./store.js";
import { placeOf } from "./time.js";

export const isLabel = (span) => ["marked", "accepted", "imported"].includes(span?.origin);

export const samePlace = (a, b) =>
  Boolean(a && b) && a.subject === b.subject && a.start === b.start && a.end === b.end && a.label === b.label;

export const overlap = (a, b) => a.start < b.end && b.start < a.end;

export const byStart = (a, b) => a.start - b.start;

export const background = () => state.server.classes[0].name;

export function draft(start, end, subject = state.subject) {
  return { recording: state.recording.name, subject, start, end, label: "", origin: "draft" };
}

/** A track's left, top, right and bottom at this time, or null while the person is not seen. */
export function boxAt({ times, boxes, end }, time) {
  if (time < times[0] - 1e-3 || time >= end - 1e-3) return null;
  const before = placeOf(time, times);
  const after = Math.min(before + 1, times.length - 1);
  const share = after > before ? (time - times[before]) / (times[after] - times[before]) : 0;
  return boxes[before].map((side, i) => side + share * (boxes[after][i] - side));
}
