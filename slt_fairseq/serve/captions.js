"use strict";

const MAX_UNANSWERED = 2; // further frames are skipped, so that nothing queues
const MAX_SENTENCES = 200;
const MAX_WIDTH = 640;

const element = (id) => document.getElementById(id);
const video = element("video");
const canvas = document.createElement("canvas");
let stopSending = null;

function say(text) {
  if (element("status").textContent !== text) element("status").textContent = text;
}

function show(words, unspaced) {
  const captions = element("captions");
  for (const word of words) {
    let line = captions.lastElementChild;
    if (line?.dataset.since !== String(word.sentence_ms)) {
      line = captions.appendChild(document.createElement("p"));
      line.dataset.since = word.sentence_ms;
      line.dir = "auto";
    }
    line.append((unspaced || !line.firstChild ? "" : " ") + word.text);
  }
  while (captions.children.length > MAX_SENTENCES) captions.firstElementChild.remove();
  if (words.length) captions.scrollTop = captions.scrollHeight;
}

function setRunning(running) {
  element("camera").disabled = element("choose").disabled = running;
  element("stop").disabled = !running;
}

function releaseVideo() {
  video.pause();
  video.srcObject?.getTracks().forEach((track) => track.stop());
}

function snapshot() {
  const scale = Math.min(1, MAX_WIDTH / video.videoWidth);
  canvas.width = Math.round(video.videoWidth * scale);
  canvas.height = Math.round(video.videoHeight * scale);
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  // Not toBlob: its callbacks may come late and out of order.
  return Uint8Array.from(atob(canvas.toDataURL("image/jpeg", 0.9).split(",")[1]), (c) => c.charCodeAt(0));
}

function connect() {
  const socket = new WebSocket(`${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/video`);
  const unanswered = []; // when each frame on its way was taken
  let settings, timer, failed = false, done = false, skippedAt = -Infinity;

  function sendFrame() {
    if (video.paused || !video.videoWidth) return;
    if (unanswered.length >= MAX_UNANSWERED) {
      skippedAt = performance.now();
      return;
    }
    const picture = snapshot();
    const message = new Uint8Array(8 + picture.length);
    new DataView(message.buffer).setFloat64(0, video.currentTime * 1000, true);
    message.set(picture, 8);
    unanswered.push(performance.now());
    socket.send(message);
  }

  stopSending = () => {
    stopSending = null;
    clearInterval(timer);
    releaseVideo();
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type: "finish" }));
    else socket.close();
  };

  socket.onmessage = (event) => {
    const message = JSON.parse(event.data);
    if (message.type === "ready") {
      settings = message;
      video.play().catch((error) => fail(`The video cannot be played: ${error.message}`));
      timer = setInterval(sendFrame, 1000 / settings.fps);
      say("Translating.");
    } else if (message.type === "error") {
      fail(`Error: ${message.message}`);
    } else {
      show(message.words, settings.unspaced);
      done = message.type === "done";
      if (done || failed) return;
      element("lag").textContent = `Lag behind the picture: ${((performance.now() - unanswered.shift()) / 1000).toFixed(2)} s`;
      const slow = message.behind || performance.now() - skippedAt < 3000;
      say(slow ? "The server cannot keep up: frames are being skipped." : "Translating.");
    }
  };

  function fail(text) {
    failed = true;
    say(text);
    stopSending?.();
  }

  socket.onclose = () => {
    stopSending?.();
    setRunning(false);
    element("lag").textContent = "";
    if (!failed) say(done ? "Finished." : "The connection was lost.");
  };
}

function start(stream, url) {
  URL.revokeObjectURL(video.src);
  video.srcObject = stream;
  if (url) video.src = url;
  element("captions").replaceChildren();
  setRunning(true);
  say("Connecting…");
  connect();
}

element("camera").onclick = async () => {
  try {
    start(await navigator.mediaDevices.getUserMedia({ video: true }), null);
  } catch (error) {
    say(`The camera is not available: ${error.message}`);
  }
};
element("choose").onclick = () => element("file").click();
element("file").onchange = ({ target }) => {
  if (target.files.length) start(null, URL.createObjectURL(target.files[0]));
  target.value = "";
};
element("stop").onclick = video.onended = () => stopSending?.();
