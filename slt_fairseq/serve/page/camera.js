// Translating the camera: a picture is sent for each of the model's ticks.

import { Connection, Problem } from "./connection.js";

const MAX_WIDTH = 640;
const MAX_BACKLOG_MS = 500; // of unanswered pictures; further ones are skipped, so nothing queues
const SILENCE_MS = 2000; // without an answer, before the page says that it waits
const SLOW_NOTICE_MS = 3000; // how long a skipped picture is mentioned

const ONE_SENTENCE = "This model reads one sentence at a time: press Stop after signing it.";
const CAMERA_ADVICE = {
  NotAllowedError: "Allow the camera in the browser's settings for this site, then try again.",
  NotFoundError: "Connect a camera, or choose a video.",
  NotReadableError: "Close other programs that use the camera, then try again.",
};

export async function translateCamera(run) {
  run.say("starting", "Waiting for the camera…");
  const camera = await openCamera();
  const turnOff = () => camera.getTracks().forEach((track) => track.stop());
  run.atEnd(turnOff);
  if (run.ended) return;
  run.atEnd(() => (run.video.srcObject = null));
  run.video.controls = false;
  run.video.srcObject = camera;

  run.say("starting", "Connecting…");
  const connection = new Connection("video?draft");
  run.atEnd(() => connection.close());
  const settings = await connection.receive();
  await run.video.play();
  if (run.ended) return;

  const sender = new Sender(run.video, connection, settings.fps);
  let whyItEnded = "";
  function finish(reason) {
    if (sender.finished) return;
    whyItEnded = reason;
    turnOff();
    sender.finish();
    run.say("finishing", "The camera is off. Waiting for the last words…");
    run.stop = () => run.end("stopped", "Stopped without the last words.", true);
  }
  run.stop = () => finish("");
  camera.getVideoTracks()[0].onended = () => finish("The camera was disconnected.");
  run.every(10, () => {
    if (sender.finished) return;
    if (sender.elapsedMs() >= (settings.longest_ms ?? Infinity)) {
      finish(`The camera was turned off, since this model reads one sentence. ${settings.advice}`);
      return;
    }
    sender.sendIfDue();
    run.say("translating", ...describe(sender, settings));
  });

  for (;;) {
    const answer = await connection.receive();
    run.show(answer, settings.unspaced);
    if (answer.type === "done") {
      conclude(run, sender, [whyItEnded, answer.notice]);
      return;
    }
    run.showLag(`Lag behind the picture: ${(sender.answered(answer) / 1000).toFixed(2)} s`);
  }
}

async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Problem("the browser gives the camera only to localhost or HTTPS. Use one of those.");
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ video: true });
  } catch (error) {
    const advice = CAMERA_ADVICE[error.name] ?? "Try another camera, or choose a video.";
    throw new Problem(`the camera is not available (${error.message}). ${advice}`);
  }
}

/** The status while the camera runs, and whether it is a warning. */
function describe(sender, settings) {
  if (sender.waitedMs() > SILENCE_MS) return ["Waiting for the server to answer…", true];
  if (performance.now() - sender.slowAt < SLOW_NOTICE_MS) {
    return ["Translating, but too slowly: pictures are being skipped.", true];
  }
  return [settings.longest_ms ? `Translating. ${ONE_SENTENCE}` : "Translating.", false];
}

function conclude(run, sender, notices) {
  const remarks = notices.filter(Boolean);
  if (sender.skipped) {
    remarks.push(
      `${sender.skipped} of ${sender.ticks} pictures were skipped, so words may be wrong. ` +
        "Close other programs, or record a video and choose it: a file is read in full.",
    );
  }
  if (!run.words) {
    remarks.unshift("No words were found. Sign with your upper body and both hands in view.");
  } else {
    remarks.unshift(remarks.length ? "Finished, with a problem." : "Finished.");
  }
  run.end("finished", remarks.join(" "), remarks.length > 1 || !run.words);
}

class Sender {
  finished = false;
  ticks = 0; // that have passed
  skipped = 0;
  slowAt = -Infinity;
  #video;
  #connection;
  #tickMs;
  #startedAt = null;
  #unanswered = []; // when each picture on its way was taken
  #canvas = document.createElement("canvas");

  constructor(video, connection, fps) {
    this.#video = video;
    this.#connection = connection;
    this.#tickMs = 1000 / fps;
  }

  elapsedMs() {
    return this.#startedAt === null ? 0 : performance.now() - this.#startedAt;
  }

  waitedMs() {
    return this.#unanswered.length ? performance.now() - this.#unanswered[0] : 0;
  }

  /** A picture carries the exact time of its tick, so the timer's jitter cannot waste it. */
  sendIfDue() {
    const tick = Math.floor(this.elapsedMs() / this.#tickMs);
    const backlog = this.#unanswered.length;
    const isFull = backlog >= 2 && backlog * this.#tickMs >= MAX_BACKLOG_MS;
    if (tick < this.ticks || !this.#video.videoWidth) return;
    const missed = tick - this.ticks + (isFull ? 1 : 0);
    this.ticks = tick + 1;
    this.skipped += missed;
    if (missed) this.slowAt = performance.now();
    if (isFull) return;
    const picture = this.#snapshot();
    const message = new Uint8Array(8 + picture.length);
    new DataView(message.buffer).setFloat64(0, tick * this.#tickMs, true);
    message.set(picture, 8);
    this.#startedAt ??= performance.now();
    this.#unanswered.push(performance.now());
    this.#connection.send(message);
  }

  /** Returns how long ago the answered picture was taken. */
  answered(answer) {
    if (answer.behind) this.slowAt = performance.now();
    return performance.now() - this.#unanswered.shift();
  }

  finish() {
    this.finished = true;
    this.#connection.sendJson({ type: "finish" });
  }

  #snapshot() {
    const canvas = this.#canvas;
    const scale = Math.min(1, MAX_WIDTH / this.#video.videoWidth);
    canvas.width = Math.round(this.#video.videoWidth * scale);
    canvas.height = Math.round(this.#video.videoHeight * scale);
    canvas.getContext("2d").drawImage(this.#video, 0, 0, canvas.width, canvas.height);
    // Not toBlob: its callbacks may come late and out of order.
    const [, encoded] = canvas.toDataURL("image/jpeg", 0.9).split(",");
    return Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  }
}
