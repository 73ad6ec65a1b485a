// Lead the user from question to question: those that teach most, or those most like something.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { replay, stopRepeating } from "./player.js";
import { reveal } from "./scale.js";
import { state, update } from "./store.js";
import { openRecording } from "./sync.js";

const skipped = [];

export const canAsk = () => state.server.passages > 0;

/** With no argument, it carries on as before, and skips the question that is open. */
export function ask(kind = state.asking ?? {}) {
  if (state.selection?.origin === "question") skipped.push(state.selection);
  update({ asking: { like: [], likeClass: "", ...kind } });
  return askNext();
}

export function findAlike() {
  const span = state.selection;
  if (span.origin !== "question") skipped.push(span); // Or it would be the first to be found.
  ask({ like: [span] });
}

export async function askNext() {
  const { asking } = state;
  stopRepeating();
  update({ selection: null, waiting: true });
  let span = null;
  try {
    span = await post("question", { ...asking, skipped });
    if (!span)
      toast(
        skipped.splice(0).length
          ? "That was the last. Asking again brings back those that you skipped."
          : "All the footage that has been read is labelled.",
      );
  } catch (error) {
    toast(error.message);
  }
  if (state.asking !== asking) return;
  const isOpen = span && (await openRecording(span.recording));
  if (state.asking !== asking) return;
  if (!isOpen) return update({ asking: null, waiting: false });
  update({ selection: { ...span, origin: "question" }, subject: span.subject, waiting: false });
  reveal(span);
  replay();
}
