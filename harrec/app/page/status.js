// The header's word on saving and reading, and the bars below it for what must not be missed.

import { byId, fill, make, progressBar } from "./dom.js";
import { jobButton } from "./jobs.js";
import { giveUp, send } from "./saving.js";
import { schedule, state, watch } from "./store.js";
import { counted, percent } from "./words.js";

const dismissed = new Set();

const plainButton = (words, onclick) => make("button", { type: "button", onclick }, words);

function bar(className, lead, text, ...buttons) {
  return make("div", { className }, make("p", {}, lead && make("b", {}, `${lead} `), text), ...buttons);
}

function dismissButton(text) {
  return plainButton("Dismiss", () => {
    dismissed.add(text);
    schedule(showAlerts);
  });
}

function showAlerts() {
  const { saveProblem, unsaved, offline, server } = state;
  const told = [server.jobs.read.state === "failed" && server.jobs.read.text, server.notes.join("\n")];
  const [readProblem, notes] = told.map((text) => !dismissed.has(text) && text);
  fill(byId("alerts"), [saveProblem, saveProblem && unsaved, offline, readProblem, notes], () => [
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
        dismissButton(readProblem),
      ),
    notes && bar("alert", "", notes, dismissButton(notes)),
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
    jobs.read.state === "running" && [
      share ? `Analysing footage, ${percent(share)}` : "Analysing footage…",
      share || jobs.read.share,
    ],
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
