// All that the page knows, in one place. Whatever changes it calls `update`, and whatever shows it calls `watch`.

export const state = {
  server: null, // The session, as the server last described it.
  offline: false,
  recording: null, // The open one: its name, size, start, end and the `times` of its frames.
  opening: null, // The name of the recording that is open, or is being opened.
  stageNote: "",
  spans: [],
  proposals: [],
  tracks: [],
  quality: null,
  subject: "", // Whose spans are made. Empty for the whole picture.
  // A span with an `origin`: marked, accepted or imported for a label, and otherwise proposed, question or draft.
  selection: null,
  dragged: null, // The `span` that the pointer holds, and the one that it started `from`.
  growing: [], // Spans that have a start and a class, and end wherever the playhead has got to.
  asking: null, // While harrec leads from question to question: what they are to be like.
  waiting: false, // For a question.
  frame: 0,
  arrivals: 0, // It rises whenever a frame has come.
  playing: false,
  speed: 1,
  window: { start: 0, end: 1 }, // The seconds that the timeline shows.
  changing: 0, // While this many changes to the selected label are on their way, it stays selected.
  unsaved: 0,
  saveProblem: null,
};

const watchers = [];
const due = new Set();
let isRequested = false;

/** Calls `show` once before the next paint, whenever one of these keys has changed. */
export function watch(keys, show) {
  watchers.push({ keys, show });
  schedule(show);
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, show } of watchers) {
    if (keys.some((key) => changed.includes(key))) schedule(show);
  }
}

export function schedule(show) {
  if (!isRequested) requestAnimationFrame(showAll);
  isRequested = true;
  due.add(show);
}

function showAll() {
  isRequested = false;
  if (!state.server) return; // They stay due until it has been heard from.
  const shows = [...due];
  due.clear();
  for (const show of shows) show();
}
