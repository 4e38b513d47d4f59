// Translating a chosen file. The server decodes it, asking for the bytes as it needs them, so the
// text is that of `slt translate` whatever this browser can play and however slow the server is.

import { Connection, Problem } from "./connection.js";

const AHEAD_MS = 300; // how far the video may play past what has been translated
const STALL_MS = 5000; // after which a video that does not move counts as one that cannot play

export async function translateFile(run, file) {
  const connection = new Connection("file?draft");
  run.atEnd(() => connection.close());
  const settings = await connection.receive();
  if (run.ended) return;
  connection.sendJson({ type: "file", name: file.name, size: file.size });

  const playback = new Playback(run, file, settings.unspaced);
  run.stop = () => playback.stop();
  run.every(50, () => playback.update());
  try {
    while (!playback.done) {
      const message = await connection.receive();
      if (message.type === "read") connection.send(await bytesOf(file, message));
      else playback.take(message);
    }
  } catch (error) {
    playback.showUntil(Infinity);
    throw error;
  }
  connection.close();
}

async function bytesOf(file, { offset, length }) {
  try {
    return await file.slice(offset, offset + length).arrayBuffer();
  } catch {
    throw new Problem(`${file.name} was changed or removed while it was read. Choose it again.`);
  }
}

/** Plays the video, shows each answer at its time, and holds the video while the server works. */
class Playback {
  done = null; // the server's last answer
  #run;
  #video;
  #unspaced;
  #answers = []; // not yet shown
  #readMs = 0;
  #held = true;
  #canPlay = true;
  #position = 0;
  #movedAt = performance.now();

  constructor(run, file, unspaced) {
    this.#run = run;
    this.#video = run.video;
    this.#unspaced = unspaced;
    URL.revokeObjectURL(this.#video.src);
    this.#video.src = URL.createObjectURL(file);
    this.#video.controls = true;
    run.atEnd(() => this.#video.pause());
  }

  take(answer) {
    this.#answers.push(answer);
    this.#readMs = answer.read_ms;
    if (answer.type === "done") this.done = answer;
  }

  update() {
    const video = this.#video;
    if (this.#canPlay && this.#hasFailed()) {
      this.#canPlay = false;
      video.pause();
    }
    const isOver = !this.#canPlay || video.ended;
    const playedMs = isOver ? Infinity : video.currentTime * 1000;
    this.showUntil(playedMs);
    if (this.done && isOver) {
      this.#conclude();
      return;
    }
    if (!isOver) this.#holdOrPlay(playedMs);
    this.#run.say("translating", this.#describe());
  }

  showUntil(timeMs) {
    const later = this.#answers.findIndex((answer) => answer.read_ms > timeMs);
    for (const answer of this.#answers.splice(0, later < 0 ? Infinity : later)) {
      this.#run.show(answer, this.#unspaced);
    }
  }

  stop() {
    this.showUntil(Infinity);
    if (this.done) {
      this.#conclude();
      return;
    }
    const seconds = (this.#readMs / 1000).toFixed(0);
    this.#run.end("stopped", `Stopped after ${seconds} s. The rest was not translated.`, true);
  }

  #hasFailed() {
    const video = this.#video;
    if (video.paused || video.currentTime !== this.#position) this.#movedAt = performance.now();
    this.#position = video.currentTime;
    const hasNoPicture = video.readyState >= video.HAVE_METADATA && !video.videoWidth;
    return Boolean(video.error) || hasNoPicture || performance.now() - this.#movedAt > STALL_MS;
  }

  /** It only starts a video that it stopped itself, so that the user can pause too. */
  #holdOrPlay(playedMs) {
    if (!this.done && playedMs > this.#readMs + AHEAD_MS) {
      this.#held = true;
      this.#video.pause();
    } else if (this.#held && (this.done || this.#readMs > playedMs)) {
      this.#held = false;
      this.#video.play().catch((error) => {
        if (error.name !== "AbortError") this.#canPlay = false; // that one is only a pause
      });
    }
  }

  #describe() {
    if (!this.#canPlay) return "Translating. This browser cannot show the video.";
    return this.done ? "Playing. Press Stop to get all the words at once." : "Translating.";
  }

  #conclude() {
    const run = this.#run;
    const notice = this.done.notice ?? "";
    if (!run.words) {
      const advice = "Choose a video that shows one signer's upper body and hands.";
      run.end("finished", ["No words were found.", notice, advice].filter(Boolean).join(" "), true);
    } else if (notice) {
      run.end("finished", `Finished, with a problem. ${notice}`, true);
    } else {
      const unseen = "Finished. This browser cannot show the video, but all of it was translated.";
      run.end("finished", this.#canPlay ? "Finished." : unseen);
    }
  }
}
