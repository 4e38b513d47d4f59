// The page's one state, and its buttons. Everything else works on a Run.

import { translateCamera } from "./camera.js";
import { translateFile } from "./file.js";
import { Problem } from "./connection.js";
import { offerToKeep } from "./keeping.js";
import { Transcript } from "./transcript.js";

const BUSY_STATES = ["starting", "translating", "finishing"]; // or ready, finished, stopped, failed

const element = (id) => document.getElementById(id);
const transcript = new Transcript(element("captions"), element("draft"), element("newest"));
let run = null;

function setState(state, text, isWarning = false) {
  const busy = BUSY_STATES.includes(state);
  const stopHadFocus = document.activeElement === element("stop");
  document.body.dataset.state = state;
  element("camera").disabled = busy;
  element("choose").disabled = busy;
  element("stop").disabled = !busy;
  element("status").classList.toggle("warning", isWarning);
  // A screen reader would repeat text that is set again.
  if (element("status").textContent !== text) element("status").textContent = text;
  if (!busy && stopHadFocus) run.startedBy.focus();
}

function describeHands(seen) {
  if (!seen.signer) return "Nobody in view";
  if (seen.left_hand && seen.right_hand) return "Both hands in view";
  if (seen.left_hand) return "Left hand in view";
  if (seen.right_hand) return "Right hand in view";
  return "No hands in view";
}

/** One use of the camera, or one file. Once it has ended, it can no longer change the page. */
class Run {
  video = element("video");
  ended = false;
  /** What the Stop button does. */
  stop = () => this.end("stopped", "Stopped before anything was translated.");
  #cleanUps = [];

  constructor(startedBy) {
    this.startedBy = startedBy;
  }

  get words() {
    return transcript.words.length;
  }

  say(state, text, isWarning = false) {
    if (!this.ended) setState(state, text, isWarning);
  }

  /** Show one of the server's answers. */
  show(answer, unspaced) {
    if (this.ended) return;
    transcript.add(answer, unspaced);
    if (!answer.seen) return;
    element("hands").hidden = false;
    element("hands").textContent = describeHands(answer.seen);
    element("hands").classList.toggle("both", answer.seen.left_hand && answer.seen.right_hand);
  }

  showLag(text) {
    if (!this.ended) element("lag").textContent = text;
  }

  /** Call this function when the run ends, however it ends, or now if it has. */
  atEnd(cleanUp) {
    if (this.ended) cleanUp();
    else this.#cleanUps.push(cleanUp);
  }

  every(milliseconds, action) {
    const timer = setInterval(action, milliseconds);
    this.atEnd(() => clearInterval(timer));
  }

  end(state, text, isWarning = false) {
    if (this.ended) return;
    this.ended = true;
    for (const cleanUp of this.#cleanUps) cleanUp();
    element("hands").hidden = true;
    element("lag").textContent = "";
    const isPartial = state === "failed" && this.words > 0;
    const showsEarlier = transcript.close();
    if (isPartial) text += " The captions above are incomplete.";
    if (showsEarlier) text += " The captions above are the earlier ones.";
    setState(state, text, isWarning);
  }
}

async function start(button, translate) {
  if (run && !run.ended) return;
  const started = new Run(button);
  run = started;
  transcript.open();
  started.say("starting", "Connecting…");
  element("stop").focus();
  try {
    await translate(started);
  } catch (error) {
    const advice = error instanceof Problem ? "" : ". Reload the page and try again.";
    started.end("failed", `Error: ${error.message}${advice}`);
  }
}

element("camera").onclick = () => start(element("camera"), translateCamera);
element("choose").onclick = () => element("file").click();
element("file").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = ""; // so that the same file can be chosen again
  if (file) start(element("choose"), (started) => translateFile(started, file));
};
// The second click of a double click lands on a disabled button, which would drop the focus.
document.querySelector("header").onmousedown = (event) => event.preventDefault();
element("stop").onclick = () => run.stop();
offerToKeep(transcript, element("keeping"), element("kept"));
