// Lay spans out in rows: for each subject its labels, and below them its proposals.

import { byStart, overlap } from "./spans.js";
import { state } from "./store.js";

const HEIGHTS = { alone: [40, 30], several: [26, 20] }; // Of a row of labels, and of one of proposals.
export const PADDING = 6;
const ROW_GAP = 3;

let grouped = { from: [] };

/** Each subject's spans, dealt into rows in which none overlap. It is worked out once for each change. */
function rowsBySubject() {
  const from = [state.spans, state.proposals];
  if (from.some((list, i) => list !== grouped.from[i])) {
    const [labels, proposals] = from.map((list) => Map.groupBy(list, (span) => span.subject));
    const dealt = (groups) => new Map([...groups].map(([subject, spans]) => [subject, deal(spans)]));
    grouped = { from, labels: dealt(labels), proposals: dealt(proposals) };
  }
  return grouped;
}

function deal(spans) {
  const rows = [];
  for (const span of spans.toSorted(byStart)) {
    const row = rows.find((each) => each.at(-1).end <= span.start + 1e-3);
    if (row) row.push(span);
    else rows.push([span]);
  }
  return rows;
}

/** With people, only those who are seen in the window get rows. */
export function subjects() {
  const seen = state.tracks.filter(
    (track) => track.subject === state.subject || overlap({ start: track.times[0], end: track.end }, state.window),
  );
  const tracked = new Set(state.tracks.map(({ subject }) => subject));
  const named = [...rowsBySubject().labels.keys()].filter((subject) => !tracked.has(subject));
  const scene = state.tracks.length ? [] : [""];
  return [...new Set([...scene, ...named, ...seen.map(({ subject }) => subject)])];
}

/** Gives lanes, each with its `subject`, `top`, `bottom` and `rows`. */
export function layOut() {
  const { labels, proposals } = rowsBySubject();
  const all = subjects();
  const heights = all.length > 1 ? HEIGHTS.several : HEIGHTS.alone;
  let y = 0;
  return all.map((subject) => {
    const [top, rows] = [y, []];
    const track = state.tracks.find((each) => each.subject === subject);
    const getsProposals = state.server.byPerson ? track : subject === "";
    y += PADDING;
    const kinds = [labels.get(subject) ?? [[]], getsProposals ? (proposals.get(subject) ?? [[]]) : []];
    kinds.forEach((kind, number) => {
      const height = kind.length > 1 ? HEIGHTS.several[number] : heights[number];
      kind.forEach((spans, place) => {
        rows.push({ spans, top: y, height, isProposals: number === 1, isFirst: place === 0 });
        y += height + ROW_GAP;
      });
    });
    y += PADDING - ROW_GAP;
    return { subject, track, top, bottom: y, rows };
  });
}
