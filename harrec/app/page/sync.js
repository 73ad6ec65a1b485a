// Keep the page in step with the server, which holds the labels. So a reload or a second tab loses nothing.

import { get, getBytes } from "./api.js";
import { showWindow } from "./scale.js";
import { isLabel, overlap, samePlace } from "./spans.js";
import { state, update } from "./store.js";

const PAUSE_MS = 250; // Between two looks at the server's state.
const RETRY_MS = 1500;
const FOOTAGE_PAUSE_MS = 2000; // While footage is being read, the learner is fitted no more often than this.
const FIRST_WINDOW_SECONDS = 120;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function follow() {
  for (;;) {
    try {
      const server = await get("state", { version: state.offline ? "" : (state.server?.version ?? "") });
      update({ offline: false });
      if (server) await adopt(server);
    } catch {
      update({ offline: true });
    }
    await sleep(state.offline ? RETRY_MS : PAUSE_MS);
  }
}

let spansRevision = null;
let loadingSpans = Promise.resolve();
let isAdviceDue = false;

/** Takes in the server's state. It settles once the page shows the spans that belong to it. */
export async function adopt(server) {
  const before = state.server;
  if (before && server.version < before.version) return loadingSpans;
  update({ server });
  if (server.revision !== spansRevision) {
    spansRevision = server.revision;
    loadingSpans = loadSpans();
    loadAdvice();
  } else if (server.passages !== before.passages && !isAdviceDue) {
    isAdviceDue = true;
    sleep(before.passages ? FOOTAGE_PAUSE_MS : 0).then(() => {
      isAdviceDue = false;
      loadAdvice();
    });
  }
  const people = (each) => each?.recordings.find(({ name }) => name === state.recording?.name)?.people;
  if (people(server) !== people(before)) await loadTracks();
  return loadingSpans;
}

async function loadSpans() {
  const [{ recording }, revision] = [state, spansRevision];
  if (!recording) return;
  try {
    const spans = await get("spans", { name: recording.name });
    if (recording !== state.recording || revision !== spansRevision) return;
    const { selection } = state;
    const kept =
      isLabel(selection) && !state.changing ? (spans.find((span) => samePlace(span, selection)) ?? null) : selection;
    update({ spans, selection: kept, proposals: withoutCovered(state.proposals, spans) });
  } catch {
    spansRevision = null; // So they are asked for again.
  }
}

/** Until new proposals come, the old ones stay where no label has been put. */
function withoutCovered(proposals, spans) {
  const known = new Set(state.spans.map(({ subject, start, end }) => `${start} ${end} ${subject}`));
  const added = spans.filter(({ subject, start, end }) => !known.has(`${start} ${end} ${subject}`));
  return proposals.filter((each) => !added.some((span) => span.subject === each.subject && overlap(span, each)));
}

async function loadTracks() {
  const { recording } = state;
  if (!recording || !state.server.byPerson) return;
  const tracks = await get("tracks", { name: recording.name });
  if (recording === state.recording) update({ tracks, subject: state.subject || (tracks[0]?.subject ?? "") });
}

let advice = "idle"; // Or "loading", or "stale" if something has changed meanwhile.

async function loadAdvice() {
  if (advice !== "idle") {
    advice = "stale";
    return;
  }
  do {
    advice = "loading";
    try {
      const [{ recording }, revision] = [state, spansRevision];
      const proposals = recording ? await get("proposals", { name: recording.name }) : [];
      if (recording === state.recording && revision === spansRevision) update({ proposals });
      if (advice === "loading") update({ quality: await get("quality") });
    } catch {
      // `follow` shows that the server is away.
    }
  } while (advice === "stale");
  advice = "idle";
}

/** Returns whether the recording is open now. */
export async function openRecording(name) {
  if (state.recording?.name === name) return true;
  const empty = { recording: null, spans: [], proposals: [], tracks: [], selection: null, growing: [], subject: "" };
  update({ ...empty, opening: name, playing: false, frame: 0, stageNote: "Opening…" });
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  try {
    const about = await get("recording", { name });
    const times = new Float64Array(await getBytes("times", { name }));
    if (state.opening !== name) return false;
    update({ recording: { ...about, times }, stageNote: "" });
    showWindow(about.start, Math.min(about.end - about.start, FIRST_WINDOW_SECONDS));
    loadAdvice();
    await Promise.all([loadSpans(), loadTracks()]);
  } catch (error) {
    if (state.opening === name) update({ stageNote: error.message });
  }
  return state.recording?.name === name;
}
