// The card that says what is selected, and what to do next.

import { canAsk } from "./asking.js";
import { swatch } from "./colours.js";
import { button, keyCap } from "./commands.js";
import { byId, fill, make } from "./dom.js";
import { isLabel } from "./spans.js";
import { state, watch } from "./store.js";
import { clock } from "./words.js";

const ORIGINS = { marked: "Marked by you", accepted: "Accepted from the recogniser", imported: "Imported label" };

const heading = (text) => make("h2", {}, text);
const title = (...parts) => make("h3", {}, ...parts);
const text = (...parts) => make("p", {}, ...parts);
const actions = (...buttons) => make("div", { className: "actions" }, ...buttons);
const alike = () => canAsk() && button("alike", "More like this");

function place({ subject, start, end }) {
  const words = [subject, `${clock(start)} to ${clock(end)}`, `${(end - start).toFixed(2)} s`];
  return make("small", {}, words.filter(Boolean).join(" · "));
}

function howToName() {
  const hasClasses = state.server.classes.length > 1;
  if (hasClasses) return text("Press its class's key, or ", keyCap("C"), " to type a new one.");
  return text("Press ", keyCap("C"), " and type a name, or ", keyCap("0"), " if nothing goes on.");
}

function question(span) {
  const { like, likeClass } = state.asking ?? {};
  return [
    heading(like?.length || likeClass ? "One that looks alike" : "Question"),
    span.label ? title(swatch(span.label), `Is this ${span.label}?`) : title("What is this?"),
    place(span),
    span.label ? text("Answer with a class's key. Drag the edges if they are off.") : howToName(),
    actions(span.label && button("accept", "Accept", "strong"), button("ask", "Skip"), button("cancel", "Stop")),
  ];
}

function proposal(span) {
  const sureness = ["unsure", "fairly sure", "sure"][Math.min(Math.floor(3 * span.sureness), 2)];
  return [
    heading(`Proposal · ${sureness}`),
    title(swatch(span.label), `${span.label}?`),
    place(span),
    text("Or press the right class's key."),
    actions(button("accept", "Accept", "strong"), button("remove", "Reject"), button("replay", "Play"), alike()),
  ];
}

function label(span) {
  return [
    heading(ORIGINS[span.origin]),
    title(swatch(span.label), span.label),
    place(span),
    text("Drag it, or press another class's key."),
    actions(button("replay", "Play"), button("split", "Split"), button("remove", "Delete"), alike()),
  ];
}

function newSpan(span) {
  return [
    heading("New span"),
    title("What is this?"),
    place(span),
    howToName(),
    actions(button("setEnd", "End here"), button("replay", "Play"), button("cancel", "Cancel"), alike()),
  ];
}

function inProgress(spans) {
  const since = ({ subject, start }) => make("small", {}, ` ${subject} from ${clock(start)}`);
  return [
    heading("Marking"),
    ...spans.map((span) => title(swatch(span.label), span.label, since(span))),
    text("Play on to the end, and press the class's key again."),
    actions(button("setEnd", "End here", "strong"), button("cancel", "Cancel")),
  ];
}

function invitation() {
  const { classes, byPerson, jobs, recordings } = state.server;
  const byHand = byPerson ? "click a person and drag across their row" : "drag across the timeline";
  if (!state.recording) return [heading("Next"), text("No recording is open.")];
  if (byPerson && !state.tracks.length) {
    const { people } = recordings.find(({ name }) => name === state.recording.name);
    if (people === 0) return [heading("People"), title("Nobody was found here"), text("Choose another recording.")];
    return [
      heading("People"),
      title("Still to be tracked"),
      text("A span belongs to a person, so marking here starts once the people are found. You can watch meanwhile."),
    ];
  }
  if (!canAsk()) {
    const later = jobs.read.state === "failed" ? "" : " harrec can ask you about spans once it has read some footage.";
    return [heading("Next"), title("Mark a span"), text(`You can ${byHand}, and then name the span.${later}`)];
  }
  const isNew = classes.every(({ spans }) => spans === 0) && !state.server.hasRun;
  return [
    heading(isNew ? "Start" : "Next"),
    title(isNew ? "Name what you see" : "Teach it more"),
    text(`harrec shows you ${isNew ? "varied spans to name" : "the span that would teach it most"}. Or ${byHand}.`),
    actions(button("ask", "Ask me", "strong"), state.proposals.length > 0 && button("nextSpan", "Review")),
  ];
}

function contents() {
  const { selection, growing, waiting } = state;
  if (waiting) return [heading("Question"), title(state.saveProblem ? "Waiting for the save" : "Learning…")];
  if (isLabel(selection)) return label(selection);
  if (selection) return { question, proposed: proposal, draft: newSpan }[selection.origin](selection);
  return growing.length ? inProgress(growing) : invitation();
}

watch(["server", "selection", "growing", "waiting", "proposals", "saveProblem", "tracks", "recording"], () => {
  const { selection, growing, waiting, server, saveProblem } = state;
  const facts = [selection, growing, waiting, saveProblem, server.classes, server.jobs.read.state, canAsk()];
  const people = server.recordings.find(({ name }) => name === state.recording?.name)?.people;
  fill(
    byId("card"),
    [...facts, state.proposals.length > 0, state.tracks.length, state.recording?.name, people],
    contents,
  );
});
