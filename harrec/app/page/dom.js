// Make elements. Text only ever becomes text nodes, so no label or file name can be taken for markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const shown = new WeakMap();

/** Fills an element anew only if `facts` differ from last time, so that a button does not vanish under a click. */
export function fill(element, facts, makeChildren) {
  const summary = JSON.stringify(facts);
  if (shown.get(element) === summary) return;
  shown.set(element, summary);
  element.replaceChildren(...makeChildren().filter(Boolean));
}

export function progressBar(share) {
  return make("progress", share === null ? {} : { value: share });
}

/** Sizes a canvas for the screen's pixels, clears it, and returns its context with its size in CSS pixels. */
export function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return { pen, width, height };
}

const TOAST_MS = 4000;
let toastTimer;

export function toast(text) {
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    byId("toast").hidden = true;
  }, TOAST_MS);
}
