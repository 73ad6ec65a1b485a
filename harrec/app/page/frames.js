// Fetch frames in short runs, a little ahead of the playhead, and keep the latest ones.

import { getBytes } from "./api.js";

const RUN = 12; // Frames in a request.
const RUNS_AHEAD = 3;
const RUNS_KEPT = 80;
const BITMAPS_KEPT = 24;
const BITMAPS_AHEAD = 3;

export class Frames {
  #runs = new Map(); // From a run's key to its JPEGs.
  #bitmaps = new Map(); // From a frame's number to its picture, or to null while that is decoded.
  #wanted = [];
  #isFetching = false;
  problem = null;

  /** `onChange` is called when a frame has come, or has failed to. */
  constructor(recording, height, onChange) {
    Object.assign(this, { recording, height, onChange });
  }

  /** The frame's picture, or null if it is still on its way. With a `stride`, only its multiples are fetched. */
  get(frame, stride, isPlaying) {
    const first = frame - (frame % (RUN * stride));
    const offsets = isPlaying ? Array.from({ length: RUNS_AHEAD + 1 }, (_, i) => i) : [0, 1, -1];
    const firsts = offsets.map((offset) => first + offset * RUN * stride);
    this.#wanted = firsts
      .filter((each) => each >= 0 && each < this.recording.times.length)
      .map((each) => [each, stride]);
    this.#fetch();
    for (let i = 0; i <= BITMAPS_AHEAD; i++) this.#decode(frame + i * stride, stride);
    return this.#bitmaps.get(frame) ?? null;
  }

  has(frame, stride) {
    return Boolean(this.#jpeg(frame, stride));
  }

  #jpeg(frame, stride) {
    const within = frame % (RUN * stride);
    return this.#runs.get(`${frame - within} ${stride}`)?.[within / stride];
  }

  /** One request at a time, so that dragging the playhead does not queue up runs that nobody will see. */
  async #fetch() {
    const next = this.#wanted.find(([first, stride]) => !this.#runs.has(`${first} ${stride}`));
    if (this.#isFetching || !next) return;
    const [first, stride] = next;
    const query = { name: this.recording.name, first, stride, count: RUN, height: this.height };
    this.#isFetching = true;
    try {
      this.#runs.set(`${first} ${stride}`, split(await getBytes("frames", query)));
    } catch (error) {
      if (error.mayPass !== false) return; // It is asked for again at the next move.
      this.problem = error.message;
      this.#runs.set(`${first} ${stride}`, []);
    } finally {
      this.#isFetching = false;
    }
    if (this.#runs.size > RUNS_KEPT) this.#runs.delete(this.#runs.keys().next().value);
    this.onChange();
    this.#fetch();
  }

  isDamaged(frame, stride) {
    return this.#runs.get(`${frame - (frame % (RUN * stride))} ${stride}`)?.length === 0;
  }

  async #decode(frame, stride) {
    const jpeg = this.#jpeg(frame, stride);
    if (!jpeg || this.#bitmaps.has(frame)) return;
    this.#bitmaps.set(frame, null);
    this.#bitmaps.set(frame, await createImageBitmap(jpeg));
    if (this.#bitmaps.size > BITMAPS_KEPT) this.#bitmaps.delete(this.#bitmaps.keys().next().value);
    this.onChange();
  }
}

function split(bytes) {
  const [view, jpegs] = [new DataView(bytes), []];
  for (let place = 0; place < bytes.byteLength; ) {
    const length = view.getUint32(place, true);
    jpegs.push(new Blob([new Uint8Array(bytes, place + 4, length)], { type: "image/jpeg" }));
    place += 4 + length;
  }
  return jpegs;
}
