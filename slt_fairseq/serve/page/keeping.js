// Copying and saving the transcript.

import { Connection } from "./connection.js";

/** Wire the buttons in `group`. What happened is told in `note`. */
export function offerToKeep(transcript, group, note) {
  const buttons = group.querySelectorAll("button");
  transcript.addEventListener("change", () => {
    for (const button of buttons) button.disabled = !transcript.words.length;
    if (!transcript.words.length) note.textContent = "";
  });
  for (const button of buttons) {
    const format = button.dataset.format;
    button.onclick = async () => {
      note.textContent = "";
      note.textContent = await (format ? save(transcript, format) : copy(transcript));
    };
  }
}

async function copy(transcript) {
  try {
    await navigator.clipboard.writeText(transcript.text());
    return "Copied.";
  } catch {
    return "Not copied: the browser does not allow it here. Use Save text.";
  }
}

async function save(transcript, format) {
  let text;
  try {
    text = format === "txt" ? transcript.text() : await subtitles(transcript, format);
  } catch (error) {
    return `Not saved: ${error.message} Save text works without the server.`;
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = `captions.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return `${link.download} went to the browser's downloads.`;
}

/** The server writes them, as `slt translate` does. */
async function subtitles(transcript, format) {
  const sentences = transcript.sentences();
  const connection = new Connection("subtitles");
  try {
    await connection.receive();
    for (const sentence of sentences) connection.sendJson({ type: "sentence", ...sentence });
    connection.sendJson({ type: "finish", format });
    return (await connection.receive()).text;
  } finally {
    connection.close();
  }
}
