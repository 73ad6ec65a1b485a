// Every command, with its keys. The keyboard, the buttons and the help all come from this one table.

import { ask, canAsk, findAlike } from "./asking.js";
import { byId, make } from "./dom.js";
import * as marking from "./marking.js";
import { goTo, goToFrame, pause, play, replay, SPEEDS } from "./player.js";
import { subjects } from "./rows.js";
import { save } from "./saving.js";
import { lengthOf, showWindow, zoom } from "./scale.js";
import { state, update } from "./store.js";
import { openRecording } from "./sync.js";
import { clamp, frameAt, now } from "./time.js";

const isOpen = () => Boolean(state.recording);
const hasSelection = () => Boolean(state.selection);
const mayAsk = () => canAsk() && state.growing.length === 0;
const always = () => true;

function step(frames) {
  pause();
  goToFrame(state.frame + frames);
}

function changeSpeed(steps) {
  update({ speed: SPEEDS[clamp(SPEEDS.indexOf(state.speed) + steps, 0, SPEEDS.length - 1)] });
}

export function goToRecording(name) {
  marking.endGrowing();
  marking.select(null);
  openRecording(name);
}

function turnPage(steps) {
  const names = state.server.recordings.map(({ name }) => name);
  goToRecording(names[clamp(names.indexOf(state.opening) + steps, 0, names.length - 1)]);
}

function nextSubject() {
  const all = subjects();
  marking.select(null);
  update({ subject: all[(all.indexOf(state.subject) + 1) % all.length] });
}

function travel(action) {
  marking.select(null);
  save({ action });
}

const command = (keys, words, run, isPossible = isOpen) => ({ keys, words, run, isPossible });

export const TOPICS = {
  Playing: {
    play: command(["Space"], "Play or pause", () => (state.playing ? pause() : play())),
    previousFrame: command(["←"], "Previous frame", () => step(-1)),
    nextFrame: command(["→"], "Next frame", () => step(1)),
    back: command(["Shift ←"], "A second back", () => goTo(now() - 1)),
    forth: command(["Shift →"], "A second on", () => goToFrame(Math.max(state.frame + 1, frameAt(now() + 1)))),
    slower: command([","], "Slower", () => changeSpeed(-1)),
    faster: command(["."], "Faster", () => changeSpeed(1)),
    replay: command(["R"], "Repeat the selection", replay, hasSelection),
    zoomIn: command(["+", "="], "Zoom in, or use the wheel", () => zoom(2)),
    zoomOut: command(["-"], "Zoom out", () => zoom(0.5)),
    fit: command(["F"], "Show the whole recording", () => showWindow(0, lengthOf(state.recording))),
    previousRecording: command(["PageUp"], "Previous recording", () => turnPage(-1), always),
    nextRecording: command(["PageDown"], "Next recording", () => turnPage(1), always),
  },
  Marking: {
    typeClass: command(["C"], "Type a class, new or known", () => byId("class-name").focus(), always),
    setStart: command(["I"], "Start at the playhead", marking.setStart),
    setEnd: command(["O"], "End at the playhead", marking.setEnd),
    earlier: command(["["], "Move a frame earlier", () => marking.nudge(-1), hasSelection),
    later: command(["]"], "Move a frame later", () => marking.nudge(1), hasSelection),
    split: command(["S"], "Split at the playhead", marking.split),
    previousSpan: command(["↑"], "Select the previous span", () => marking.selectNeighbour(-1)),
    nextSpan: command(["↓"], "Select the next span", () => marking.selectNeighbour(1)),
    cancel: command(["Esc"], "Cancel, or select nothing", marking.cancel, always),
    nextSubject: command(["P"], "Next person", nextSubject),
    undo: command(
      ["Ctrl Z"],
      "Undo",
      () => travel("undo"),
      () => state.server.canUndo || state.unsaved > 0,
    ),
    redo: command(
      ["Ctrl Y", "Ctrl Shift Z"],
      "Redo",
      () => travel("redo"),
      () => state.server.canRedo || state.unsaved > 0,
    ),
  },
  "With the recogniser": {
    ask: command(["N"], "Ask me, or skip a question", () => ask(), mayAsk),
    alike: command(["M"], "Find more like this", findAlike, () => hasSelection() && mayAsk()),
    accept: command(["Enter"], "Accept a proposal", marking.accept, marking.canAccept),
    remove: command(["X", "Delete", "Backspace"], "Reject it, or delete a label", marking.remove, hasSelection),
    acceptAll: command(
      ["Shift Enter"],
      "Accept all in view",
      marking.acceptAll,
      () => marking.proposalsInView().length > 0,
    ),
    results: command(["T"], "Train and export", () => byId("results").showModal(), always),
    help: command(["?"], "This help", () => byId("help").showModal(), always),
  },
};

export const COMMANDS = Object.assign({}, ...Object.values(TOPICS));

export function run(name) {
  if (state.server && COMMANDS[name].isPossible()) COMMANDS[name].run();
}

const IS_APPLE = /Mac|iPad/.test(navigator.platform);

export const keyCap = (key) => make("kbd", {}, IS_APPLE ? key.replace("Ctrl", "⌘") : key);

/** A button that runs a command, and shows its key. */
export function button(name, words, className = "") {
  const element = make("button", { type: "button", className }, words, keyCap(COMMANDS[name].keys[0]));
  element.dataset.do = name;
  return element;
}
