// Send edits in order. One that cannot be saved waits, with all that follow it, until it is tried again or given up.

import { post } from "./api.js";
import { toast } from "./dom.js";
import { state, update } from "./store.js";
import { adopt } from "./sync.js";

const queue = [];
let isSending = false;

/** Resolves to whether the edit was saved. `onRefusal` gets the server's reason for turning it down. */
export function save(edit, onRefusal = toast) {
  return new Promise((resolve) => {
    queue.push({ edit, onRefusal, resolve });
    update({ unsaved: queue.length });
    send();
  });
}

export async function send() {
  if (isSending) return;
  isSending = true;
  while (queue.length) {
    const { edit, onRefusal, resolve } = queue[0];
    try {
      const server = await post("edit", { ...edit, revision: state.server.revision });
      await adopt(server).catch(() => update({ offline: true }));
      resolve(true);
    } catch (error) {
      if (error.mayPass !== false) {
        update({ saveProblem: error.message });
        break;
      }
      onRefusal(error.message);
      resolve(false);
    }
    queue.shift();
    update({ unsaved: queue.length, saveProblem: null });
  }
  isSending = false;
}

export function giveUp() {
  if (isSending) return;
  for (const { resolve } of queue.splice(0)) resolve(false);
  update({ unsaved: 0, saveProblem: null });
}

addEventListener("beforeunload", (event) => {
  if (queue.length || state.growing.length) event.preventDefault();
});
