// Start the page. Each of these modules draws one part of it, and watches the store for what that part shows.

import "./card.js";
import "./classes.js";
import "./controls.js";
import "./picture.js";
import "./pointer.js";
import "./recordings.js";
import "./ruler.js";
import "./status.js";
import "./timeline.js";
import { get } from "./api.js";
import { adopt, follow, openRecording } from "./sync.js";

const server = await get("state");
await adopt(server);
follow();
const wasOpen = server.recordings.find(({ name }) => `#${encodeURIComponent(name)}` === location.hash);
openRecording((wasOpen ?? server.recordings.find(({ problem }) => !problem) ?? server.recordings[0]).name);
