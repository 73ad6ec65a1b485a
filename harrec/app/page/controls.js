// Turn keys and clicks into commands, and show the player's controls and the help.

import { COMMANDS, keyCap, run, TOPICS } from "./commands.js";
import { byId, make } from "./dom.js";
import { chooseClass } from "./marking.js";
import { SPEEDS } from "./player.js";
import { state, update, watch } from "./store.js";
import { now } from "./time.js";
import { clock } from "./words.js";

const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
const MAY_REPEAT = new Set(["←", "→", "↑", "↓", "Shift ←", "Shift →", "[", "]", "+", "=", "-"]);
const HINTS = { Space: "play", "← →": "frame", "I O": "start, end", "↑ ↓": "spans", Wheel: "zoom" };

function keyOf(event) {
  const hasCommandKey = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const name = KEY_NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  const showsShift = event.shiftKey && (hasCommandKey || event.key.length > 1); // Some layouts need Shift for "+".
  return [hasCommandKey && "Ctrl", showsShift && "Shift", name].filter(Boolean).join(" ");
}

addEventListener("keydown", (event) => {
  const { target } = event;
  if (!state.server || document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox]), select")) {
    if (event.key === "Escape") target.blur();
    return;
  }
  const key = keyOf(event);
  const pressesControl = target.matches("button, input") && ["Space", "Enter"].includes(key);
  if (pressesControl || (event.altKey && event.key.length > 1)) return;
  const name = Object.keys(COMMANDS).find((each) => COMMANDS[each].keys.includes(key));
  const chosen = /^\d$/.test(key) && state.recording && state.server.classes[Number(key)];
  if (!name && !chosen) return;
  event.preventDefault();
  if (event.repeat && !MAY_REPEAT.has(key)) return;
  if (chosen) chooseClass(chosen.name);
  else run(name);
});

addEventListener("click", (event) => {
  const control = event.target.closest("button, input[type=checkbox]");
  if (event.detail) control?.blur(); // After a click with the mouse, Space must play and not press it again.
  if (control?.dataset.do) run(control.dataset.do);
});

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", () => dialog.open || document.activeElement.blur());
}

const fixedButtons = [...document.querySelectorAll("[data-do]")];
for (const element of fixedButtons) {
  const { words, keys } = COMMANDS[element.dataset.do];
  element.title = `${words} (${keys[0]})`;
  if (!element.closest("#transport")) element.append(keyCap(keys[0]));
}

watch(["server", "recording", "proposals", "window", "unsaved"], () => {
  for (const element of fixedButtons) element.disabled = !COMMANDS[element.dataset.do].isPossible();
});

const speed = byId("speed");
speed.append(...SPEEDS.map((value) => make("option", { value }, `${value}×`)));
speed.addEventListener("change", () => {
  update({ speed: Number(speed.value) });
  speed.blur();
});

watch(["recording", "frame", "playing", "speed"], () => {
  const { recording, playing } = state;
  const decimals = recording?.fps > 100 ? 3 : 2;
  byId("time").textContent = recording ? clock(now(), decimals) : "";
  byId("length").textContent = recording ? `/ ${clock(recording.end, decimals)}` : "";
  byId("frame").textContent = recording ? `frame ${state.frame}` : "";
  const toggle = document.querySelector("[data-do=play]");
  Object.assign(toggle, { className: playing ? "icon pause" : "icon play", ariaLabel: playing ? "Pause" : "Play" });
  speed.value = state.speed;
});

const keyRow = (words, key) => make("li", {}, make("span", {}, words), make("span", {}, keyCap(key)));
for (const [topic, commands] of Object.entries(TOPICS)) {
  const rows = Object.values(commands).map(({ words, keys }) => keyRow(words, keys[0]));
  if (topic === "Marking") rows.unshift(keyRow("Give a class", "0 … 9"));
  byId("keys").append(make("section", {}, make("h3", {}, topic), make("ul", {}, ...rows)));
}
byId("hints").append(...Object.entries(HINTS).map(([key, words]) => make("span", {}, keyCap(key), ` ${words}`)));
