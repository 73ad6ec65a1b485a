// The header's word on saving and reading, and the bars below it for what must not be missed.

import { byId, fill, make, progressBar } from "./dom.js";
import { jobButton } from "./jobs.js";
import { giveUp, send } from "./saving.js";
import { schedule, state, watch } from "./store.js";
import { counted, percent } from "./words.js";

let showsNotes = true;

const plainButton = (words, onclick) => make("button", { type: "button", onclick }, words);

function bar(className, lead, text, ...buttons) {
  return make("div", { className }, make("p", {}, lead && make("b", {}, `${lead} `), text), ...buttons);
}

function dismissNotes() {
  showsNotes = false;
  schedule(showAlerts);
}

function showAlerts() {
  const { saveProblem, unsaved, offline, server } = state;
  const readProblem = server.jobs.read.state === "failed" && server.jobs.read.text;
  fill(byId("alerts"), [saveProblem, saveProblem && unsaved, offline, readProblem, showsNotes], () => [
    saveProblem &&
      bar(
        "alert bad",
        `Not saved: ${counted(unsaved, "change")}.`,
        saveProblem,
        plainButton("Try again", send),
        plainButton("Discard", giveUp),
      ),
    offline &&
      bar(
        "alert bad",
        "No connection.",
        "All that was saved is safe. If harrec label has stopped, start it again and open the new address.",
      ),
    readProblem &&
      bar(
        "alert bad",
        "The footage cannot be analysed. You can still mark it.",
        readProblem,
        jobButton("read", "Try again"),
      ),
    showsNotes &&
      server.notes.length > 0 &&
      bar("alert", "", server.notes.join("\n"), plainButton("Dismiss", dismissNotes)),
  ]);
}

function showSaved() {
  const { saveProblem, unsaved, server } = state;
  const pending = saveProblem ? "Not saved" : "Saving…";
  const resting = server.revision ? "✓ Saved" : "Every change is saved at once";
  Object.assign(byId("saved"), { textContent: unsaved ? pending : resting, title: server.file });
  byId("saved").classList.toggle("failed", Boolean(saveProblem));
}

function showProgress() {
  const { recordings, jobs, folder, file } = state.server;
  byId("folder").textContent = folder;
  byId("file").textContent = file.split(/[\\/]/).at(-1);
  document.title = `${folder} · harrec label`;
  const known = recordings.filter(({ seconds }) => seconds !== null);
  const total = known.reduce((sum, { seconds }) => sum + seconds, 0);
  const read = known.reduce((sum, each) => sum + each.read * each.seconds, 0);
  const share = total ? ((read / total) * known.length) / recordings.length : 0;
  const steps = [
    jobs.train.state === "running" && ["Training a run", jobs.train.share],
    jobs.read.state === "running" && [`Analysing footage, ${percent(share)}`, share],
  ];
  const step = steps.find(Boolean);
  byId("reading").title = step ? jobs[step === steps[0] ? "train" : "read"].text : "";
  fill(byId("reading"), step ?? null, () =>
    step ? [make("span", { className: "cut" }, step[0]), progressBar(step[1])] : [],
  );
}

watch(["server", "saveProblem", "unsaved", "offline"], showAlerts);
watch(["server", "saveProblem", "unsaved"], showSaved);
watch(["server"], showProgress);
