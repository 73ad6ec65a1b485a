// The list of recordings, with how much of each is labelled.

import { goToRecording } from "./commands.js";
import { byId, fill, make, progressBar } from "./dom.js";
import { state, watch } from "./store.js";
import { clock, percent } from "./words.js";

const MANY = 12; // From here on the list can be filtered.
const items = new Map();
let scrolledTo = null;

function facts({ seconds, labelled, problem }) {
  if (problem) return [make("small", { className: "problem" }, "Cannot be read")];
  if (seconds === null) return [make("small", {}, "…"), progressBar(0)];
  const share = Math.min(labelled / seconds, 1);
  const done = share > 0 && share < 0.01 ? "under 1%" : percent(share);
  return [
    make("small", { className: "cut" }, `${clock(seconds, 0)}${share ? ` · ${done} done` : ""}`),
    progressBar(share),
  ];
}

function show() {
  const { recordings } = state.server;
  byId("recording-count").textContent = recordings.length.toLocaleString("en");
  byId("filter").hidden = recordings.length < MANY;
  for (const recording of recordings) {
    const { name, seconds, labelled, problem } = recording;
    if (!items.has(name)) {
      items.set(name, make("button", { type: "button", onclick: () => goToRecording(name) }));
      byId("recordings").append(make("li", {}, items.get(name)));
    }
    const item = items.get(name);
    fill(item, [seconds, labelled, problem], () => {
      item.title = problem ?? name;
      return [make("span", { className: "name" }, name), ...facts(recording)];
    });
  }
  if (scrolledTo !== state.opening) {
    items.get(scrolledTo)?.removeAttribute("aria-current");
    items.get(state.opening)?.setAttribute("aria-current", "true");
    items.get(state.opening)?.scrollIntoView({ block: "nearest" });
    scrolledTo = state.opening;
  }
}

byId("filter").addEventListener("input", ({ target }) => {
  for (const [name, item] of items) item.parentNode.hidden = !name.toLowerCase().includes(target.value.toLowerCase());
});

watch(["server", "opening"], show);
