// All that can be done to the selection, whether by key, button or mouse.

import { askNext } from "./asking.js";
import { toast } from "./dom.js";
import { goTo, replay, stopRepeating } from "./player.js";
import { save } from "./saving.js";
import { reveal } from "./scale.js";
import { background, byStart, draft, isLabel, overlap, samePlace } from "./spans.js";
import { state, update } from "./store.js";
import { holds, nearestEdge, now, startOf } from "./time.js";
import { counted } from "./words.js";

export function select(span) {
  stopRepeating();
  update({ selection: span, subject: span?.subject ?? state.subject, asking: null, waiting: false });
}

/** Drops the selection or, if there is none, the growing spans. */
export function cancel() {
  if (!state.selection) update({ growing: [] });
  select(null);
}

/** Gives the selection a class. With nothing selected, it starts a span at the playhead, or ends that span. */
export async function chooseClass(label) {
  const { selection, growing } = state;
  if (state.waiting) return; // The key was meant for a question that has not come yet.
  if (isLabel(selection)) return changeLabel({ ...selection, label });
  if (selection) return settle({ action: "mark", span: { ...selection, label } });
  const own = growing.filter(({ subject }) => subject === state.subject);
  const same = own.filter((span) => span.label === label);
  if (same.length) return endGrowing(same);
  const givesWay = (span) => !state.server.mayOverlap || [label, span.label].includes(background());
  endGrowing(own.filter(givesWay), now());
  update({ growing: [...state.growing, { ...draft(now(), now()), label }] });
}

/** Saves growing spans. By default they all end with the frame that is shown. */
export function endGrowing(spans = state.growing, end = undefined) {
  update({ growing: state.growing.filter((span) => !spans.includes(span)) });
  for (const span of spans) {
    const ended = { ...span, end: end ?? startOf(state.frame + 1) };
    if (ended.end > span.start) save({ action: "mark", span: ended });
    if (ended.end < span.start) toast(`The playhead is before the start of ${span.label}, so that was not marked.`);
  }
}

/** Saves an answer about the selection, and leads on to the next question or proposal. */
async function settle(edit) {
  const { selection, asking } = state;
  const wasRepeating = stopRepeating();
  update({ selection: null, waiting: Boolean(asking) });
  const isSaved = await save(edit);
  if (state.selection || state.recording?.name !== selection.recording) return;
  if (!isSaved) update({ selection, waiting: false });
  else if (asking && state.asking === asking) await askNext();
  else if (selection.origin === "proposed") moveOn(selection, wasRepeating);
}

function moveOn(done, repeats) {
  const later = state.proposals.filter((span) => span.subject === done.subject && span.start >= done.end - 1e-3);
  const [next] = later.sort(byStart);
  if (!next) return;
  show(next);
  if (repeats) replay();
}

async function changeLabel(into) {
  const span = state.selection;
  const changed = { ...into, origin: "marked" };
  update({ selection: changed, changing: state.changing + 1 });
  const isSaved = await save({ action: "change", span, into });
  update({ changing: state.changing - 1 });
  if (state.selection !== changed) return;
  update({ selection: state.spans.find((each) => samePlace(each, isSaved ? changed : span)) ?? null });
}

/** Gives the selection other edges. A label is saved; anything else still waits for its answer. */
export async function reshape(span) {
  if (isLabel(span)) await changeLabel(span);
  else update({ selection: { ...span, isReshaped: true } });
}

export function setStart() {
  const { selection } = state;
  if (selection && now() < selection.end) reshape({ ...selection, start: now() });
  else select(draft(now(), startOf(state.frame + 1)));
}

export function setEnd() {
  const [{ selection, growing }, end] = [state, startOf(state.frame + 1)];
  if (growing.length && !selection) endGrowing();
  else if (selection && end > selection.start) reshape({ ...selection, end });
  else toast("Set the start first, with I, and then move on to the end.");
}

export function nudge(frames) {
  const { selection } = state;
  const [first, stop] = [selection.start, selection.end].map((time) => nearestEdge(time) + frames);
  if (first < 0 || stop > state.recording.times.length) return;
  reshape({ ...selection, start: startOf(first), end: startOf(stop) });
  goTo(startOf(first));
}

export function split() {
  const candidates = [state.selection, ...state.spans.filter(({ subject }) => subject === state.subject)];
  const span = candidates.find((each) => isLabel(each) && holds(each, now()) && each.start < now());
  if (!span) return toast("Put the playhead inside a label to split it.");
  const time = now();
  save({ action: "split", span, time }).then((isSaved) => {
    if (isSaved) select(state.spans.find((each) => samePlace(each, { ...span, start: time })) ?? null);
  });
}

export const canAccept = () => Boolean(state.selection?.label) && !isLabel(state.selection);

export function accept() {
  const span = state.selection;
  settle(span.isReshaped ? { action: "mark", span } : { action: "accept", spans: [span] });
}

/** Background is never accepted in bulk: footage that nobody has looked at stays unknown. */
export const proposalsInView = () =>
  state.proposals.filter((span) => span.label !== background() && overlap(span, state.window));

export async function acceptAll() {
  const spans = proposalsInView();
  select(null);
  if (await save({ action: "accept", spans })) {
    toast(`Accepted ${counted(spans.length, "proposal")}. Background is only accepted one span at a time.`);
  }
}

/** Deletes a label, rejects a proposal or a guess, or drops a draft. */
export function remove() {
  const span = state.selection;
  if (canAccept()) return settle({ action: "reject", span });
  select(null);
  if (isLabel(span)) save({ action: "delete", span });
}

function show(span) {
  select(span);
  reveal(span);
  goTo(span.start);
}

/** Selects the label or proposal after the selection or the playhead, or with a `direction` of -1 the one before. */
export function selectNeighbour(direction) {
  const all = [...state.spans, ...state.proposals].filter(({ subject }) => subject === state.subject).sort(byStart);
  const place = all.findIndex((span) => samePlace(span, state.selection));
  const fromPlayhead = direction > 0 ? all.find(({ end }) => end > now()) : all.findLast(({ start }) => start < now());
  const next = place < 0 ? fromPlayhead : all[place + direction];
  if (next) show(next);
}
