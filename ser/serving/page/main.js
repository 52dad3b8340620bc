// The page's controls: the token, a file and the microphone.

import { chip, chooseColours, clock, summaryCard } from "./answers.js";
import { call, useToken } from "./api.js";
import { byId, fill } from "./dom.js";
import { listen } from "./microphone.js";
import { Timeline } from "./timeline.js";

const LIVE_STEP_SECONDS = 10;
let model, lastFile, request, stopMicrophone;

const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`;
const say = text => { byId("status").textContent = text; };

function complain(error) {
  if (error.name === "AbortError") return;
  say("");
  byId("error").textContent = error.message;
  if (error.status === 401) askForToken("That is not the server's token.");
}

function askForToken(complaint) {
  byId("error").textContent = complaint;
  byId("sign-in").hidden = false;
  byId("token").select();
}

async function showModel() {
  model = await call("model");
  chooseColours(model.classes);
  const corpora = model.corpora.length ? `, trained on ${model.corpora.join(", ")}` : "";
  byId("origin").textContent = `The system “${model.system}”${corpora}.`;
  const { megabytes, minutes } = model.server;
  byId("takes").textContent = `Audio or video, up to ${megabytes} MB and ${minutes} min. The server keeps none of it.`;
  fill("model-marks", "p", "warning", model.marks);
  fill("vocabulary", "li", "", [...model.classes, ...model.ratings].map(chip));
  for (const id of ["limits", "licences", "scores"]) fill(id, "li", "", model[id]);
  byId("error").textContent = "";
  byId("sign-in").hidden = true;
  byId("input").hidden = byId("model").hidden = false;
}

/** Clear the last result, and let the server drop its work on it. */
function begin(title, status, isLive = false) {
  request?.abort();
  request = new AbortController();
  say(status);
  byId("title").textContent = title;
  for (const id of ["error", "summaries", "marks"]) byId(id).replaceChildren();
  byId("result").hidden = true;
  return new Timeline(complain, isLive);
}

async function label(file) {
  const timeline = begin(file.name, `Labelling ${file.name}…`);
  lastFile = file;
  if (file.size > model.server.megabytes * 1e6)
    throw new Error(`${file.name} is over ${model.server.megabytes} MB. Compress or cut it.`);
  const body = new FormData();
  body.append("file", file);
  const query = new URLSearchParams({ timeline: true, channels: byId("channels").value });
  const prediction = await call(`predict?${query}`, { method: "POST", body, signal: request.signal });
  const { segments = [], summaries = [], marks = [] } = prediction;
  byId("summaries").append(
    summaryCard(`Overall, ${clock(prediction.duration)}`, prediction),
    ...summaries.map(each => summaryCard(`Channel ${each.channel}, ${clock(each.seconds)} of speech`, each)));
  fill("marks", "p", "warning", marks.map(mark => (mark.startsWith(file.name) ? `${mark}.` : sentence(mark))));
  byId("result").hidden = false;
  byId("timeline").hidden = !segments.length;
  if (segments.length) timeline.reach(prediction.duration);
  for (const segment of segments) timeline.add(segment, { file, ...segment });
  say(`Labelled ${file.name}.`);
}

async function startMicrophone() {
  const timeline = begin("Microphone", "Waiting for the microphone…", true);
  lastFile = null;
  showListening(true);
  stopMicrophone = await listen({
    onSound(seconds, peak) {
      byId("level").value = Math.sqrt(peak);
      timeline.reach(LIVE_STEP_SECONDS * Math.ceil(seconds / LIVE_STEP_SECONDS));
    },
    onSegment: (segment, file) => timeline.add(segment, { file, start: 0, end: segment.end - segment.start }),
    onEnd(fault) {
      showListening(false);
      if (fault) complain(new Error(fault));
      else say(byId("segments").firstChild ? "Stopped." : "Stopped. There was no speech.");
    },
  }).catch(error => { showListening(false); throw error; });
  byId("result").hidden = byId("timeline").hidden = false;
  timeline.lane();
  say("Listening. A segment appears after each pause.");
}

function showListening(isOn) {
  stopMicrophone = null;
  byId("microphone").textContent = isOn ? "Stop the microphone" : "Use the microphone";
  byId("microphone").classList.toggle("recording", isOn);
  byId("choose").disabled = byId("channels").disabled = isOn;
  byId("level").hidden = !isOn;
}

const isListening = () => byId("choose").disabled;

function take(files) {
  if (!model || !files.length) return;
  if (isListening()) complain(new Error("Stop the microphone first."));
  else if (files.length > 1) complain(new Error("Drop one recording at a time."));
  else label(files[0]).catch(complain);
}

byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  take([...target.files]);
  target.value = "";  // So that the same file can be chosen again.
};
byId("channels").onchange = () => lastFile && take([lastFile]);
byId("microphone").onclick = () => (isListening() ? stopMicrophone?.() : startMicrophone().catch(complain));
byId("sign-in").onsubmit = event => {
  event.preventDefault();
  useToken(byId("token").value);
  showModel().then(() => byId("choose").focus(), complain);
};
// A file dropped anywhere counts, as the browser would otherwise leave the page to open it.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, event => {
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") take([...event.dataTransfer.files]);
  });
}

showModel().catch(error => (error.status === 401 ? askForToken("") : complain(error)));
