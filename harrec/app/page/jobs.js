// Start, stop and show the server's long jobs: exporting and training.

import { post } from "./api.js";
import { byId, fill, make, progressBar } from "./dom.js";
import { state, watch } from "./store.js";
import { adopt } from "./sync.js";

const START_WORDS = { export: ["Export the labels", "Export again"], train: ["Train a run", "Train again"] };

export function jobButton(name, words, { stop = false, className = "" } = {}) {
  // If it is refused, the job was started from another tab or the server is away, and the page soon shows either.
  const onclick = () => post("job", { name, stop }).then(adopt, () => {});
  return make("button", { type: "button", className, onclick }, words);
}

function link(job, name) {
  const opening = name.endsWith(".html") ? { target: "_blank", rel: "noreferrer" } : { download: name };
  return make("a", { href: `results/${job}/${encodeURIComponent(name)}`, ...opening }, name);
}

function made(name, { lines, files, folder }) {
  return [
    ...lines.map((line, i) => make(i ? "small" : "b", {}, line)),
    make("div", { className: "actions" }, ...files.map((file) => link(name, file))),
    make("small", {}, "Saved in ", make("code", {}, folder)),
  ];
}

function showJob(name) {
  const { state: stage, text, share, result, remarks } = state.server.jobs[name];
  const hasLabels = state.server.classes.some(({ spans }) => spans);
  const frame = byId(`job-${name}`);
  fill(frame, [stage, result, remarks, hasLabels, stage === "failed" && text], () => {
    const start = jobButton(name, START_WORDS[name][stage === "idle" ? 0 : 1], { className: result ? "" : "strong" });
    start.disabled = !hasLabels;
    return [
      ...(result ? made(name, result) : []),
      stage === "failed" && make("p", { className: "problem" }, text),
      remarks.length > 0 && make("ul", { className: "remarks" }, ...remarks.map((remark) => make("li", {}, remark))),
      stage === "running" && make("div", { className: "step" }),
      stage === "running" ? jobButton(name, "Stop", { stop: true }) : start,
      !hasLabels && make("small", {}, "Mark some spans first."),
    ];
  });
  frame.querySelector(".step")?.replaceChildren(make("small", {}, text), progressBar(share));
}

watch(["server"], () => Object.keys(START_WORDS).forEach(showJob));
