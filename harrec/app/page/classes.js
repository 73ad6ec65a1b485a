// The list of classes with their keys and needs, the recogniser's score, and the dialog that renames or merges one.

import { ask, canAsk } from "./asking.js";
import { swatch } from "./colours.js";
import { keyCap } from "./commands.js";
import { byId, fill, make } from "./dom.js";
import { chooseClass, endGrowing, select } from "./marking.js";
import { save } from "./saving.js";
import { samePlace } from "./spans.js";
import { state, watch } from "./store.js";
import { counted, percent } from "./words.js";

const [nameField, editor] = [byId("class-name"), byId("class-editor")];
const qualityOf = (name) => state.quality?.classes.find((each) => each.name === name);
let edited = null;

function row({ name, spans }, number) {
  const { tested, right, needsMore } = qualityOf(name) ?? {};
  const key = keyCap(String(number % 10));
  key.classList.toggle("unused", number > 9);
  const verdict = tested ? `Right on ${right} of ${tested} that it was not fitted on` : "Too few to test yet";
  const pick = make(
    "button",
    { type: "button", className: "pick", title: `${name}: ${counted(spans, "span")}. ${verdict}.` },
    key,
    swatch(name),
    make("span", { className: "cut" }, name),
    needsMore && (number > 0 || spans > 0) && make("span", { className: "badge" }, "needs more"),
    make("small", {}, String(spans)),
  );
  pick.ariaPressed = state.growing.some(({ label }) => label === name);
  pick.addEventListener("click", () => state.recording && chooseClass(name));
  const edit = make("button", { type: "button", className: "edit", ariaLabel: `Rename or merge ${name}` }, "⋯");
  Object.assign(edit, { title: "Rename, merge or find more", onclick: () => openEditor(name) });
  edit.classList.toggle("unused", number === 0);
  return make("li", {}, pick, edit);
}

watch(["server", "quality", "growing", "selection"], () => {
  const { classes, mayOverlap } = state.server;
  fill(byId("classes"), [classes, state.quality, state.growing], () => classes.map(row));
  fill(byId("class-names"), classes, () => classes.map(({ name }) => make("option", { value: name })));
  nameField.placeholder = state.selection ? "Name the span (C)" : "New class (C)";
  byId("overlap").checked = mayOverlap;
});

byId("class-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const typed = nameField.value.normalize().trim().replace(/\s+/g, " ");
  if (!typed) return;
  const known = state.server.classes.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
  const { selection } = state;
  nameField.value = "";
  nameField.blur();
  if (!known && !(await save({ action: "add_class", name: typed }))) return;
  if (!known) requestAnimationFrame(() => byId("classes").lastChild.scrollIntoView({ block: "nearest" }));
  const isStillMeant = selection ? samePlace(selection, state.selection) : known;
  if (state.recording && isStillMeant) chooseClass(known?.name ?? typed);
});

byId("overlap").addEventListener("change", ({ target }) => save({ action: "allow_overlaps", allowed: target.checked }));

function openEditor(name) {
  const { classes } = state.server;
  const { spans } = classes.find((each) => each.name === name);
  endGrowing();
  edited = name;
  byId("class-title").replaceChildren(swatch(name), ` ${name}`);
  byId("new-name").value = name;
  const others = classes.filter((each) => each.name !== name);
  byId("merge-into").replaceChildren(
    make("option", { value: "" }, "Choose a class"),
    ...others.map((each) => make("option", { value: each.name }, each.name)),
  );
  byId("class-error").hidden = true;
  byId("class-more").disabled = !spans || !canAsk();
  byId("class-remove").hidden = spans > 0;
  editor.showModal();
  byId("new-name").select();
}

async function submit(event, edit) {
  event.preventDefault();
  select(null);
  editor.close();
  await save({ ...edit, name: edited }, (problem) => {
    Object.assign(byId("class-error"), { textContent: problem, hidden: false });
    editor.showModal();
  });
}

byId("rename").addEventListener("submit", (event) =>
  submit(event, { action: "rename_class", into: byId("new-name").value }),
);
byId("merge").addEventListener("submit", (event) =>
  submit(event, { action: "merge_class", into: byId("merge-into").value }),
);
byId("class-remove").addEventListener("click", (event) => submit(event, { action: "remove_class" }));
byId("class-more").addEventListener("click", () => {
  editor.close();
  ask({ likeClass: edited });
});

function score() {
  const { quality, server } = state;
  if (!quality || quality.accuracy === null) {
    return [
      make(
        "small",
        {},
        "A score appears once you have marked a few spans each of two classes, far apart or in different recordings.",
      ),
    ];
  }
  const tested = quality.classes.filter((each) => each.tested);
  const used = server.classes.filter(({ spans }) => spans).length;
  const spans = counted(
    tested.reduce((sum, each) => sum + each.tested, 0),
    "span",
  );
  const where = quality.acrossRecordings ? "other recordings" : "other parts of the recording";
  const classes = tested.length < used ? `${tested.length} of ${used} classes` : `${tested.length} classes`;
  const leftOut = [
    server.accepted > 0 && "Accepted spans do not count.",
    server.hasRun && "The earlier run has no part in it.",
  ];
  return [
    make("p", { className: "score" }, make("b", {}, percent(quality.accuracy)), `right, over ${classes}`),
    make(
      "small",
      {},
      [`Tested on ${spans} of yours, each after learning only from ${where}.`, ...leftOut].filter(Boolean).join(" "),
    ),
  ];
}

watch(["server", "quality"], () => {
  const facts = [state.quality, state.server.classes, state.server.accepted];
  fill(byId("quality"), facts, () => [make("h2", {}, "How good so far"), ...score()]);
});
