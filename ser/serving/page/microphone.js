// Sends the microphone to /listen, and keeps each segment's sound so that it can be played.

import { openStream } from "./api.js";

// A browser's clean-up for calls changes the very cues that the model hears.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const KEPT_SECONDS = 120;
const CAUSES = {
  NotAllowedError: "The browser did not allow the microphone. Allow it for this page, and try again.",
  NotFoundError: "The browser finds no microphone.",
};

/** Resolves, once the microphone is open, to a function that stops it. */
export async function listen({ onSound, onSegment, onEnd }) {
  const media = await openMicrophone();
  const context = new AudioContext(), rate = context.sampleRate;
  const release = () => {
    media.getTracks().forEach(track => track.stop());
    if (context.state !== "closed") context.close();
  };
  await context.audioWorklet.addModule("page/capture.js").catch(error => { release(); throw error; });
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  const socket = openStream(rate), recent = new RecentSound(rate);

  function stop() {
    capture.port.onmessage = null;
    release();
    if (socket.readyState === WebSocket.OPEN) socket.send("end");
    else socket.close();
  }

  capture.port.onmessage = ({ data: samples }) => {
    socket.send(samples);
    recent.add(samples);
    onSound(recent.seconds, samples.reduce((peak, each) => Math.max(peak, Math.abs(each)), 0) / 32768);
  };
  media.getTracks()[0].onended = stop;
  socket.onopen = () => context.createMediaStreamSource(media).connect(capture);
  socket.onmessage = ({ data }) => {
    const segment = JSON.parse(data);
    onSegment(segment, recent.wav(segment.start, segment.end));
  };
  socket.onclose = ({ code, reason }) => {
    stop();
    onEnd(code === 1000 ? "" : reason || "The server ended the stream. It may be busy, or have stopped.");
  };
  return stop;
}

async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error("Browsers offer the microphone only on localhost or over HTTPS.");
  return navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch(error => {
    throw new Error(CAUSES[error.name] ?? `The microphone cannot be opened: ${error.message}`);
  });
}

class RecentSound {
  chunks = [];
  first = 0;
  count = 0;

  constructor(rate) {
    this.rate = rate;
  }

  get seconds() {
    return this.count / this.rate;
  }

  add(samples) {
    this.chunks.push(samples);
    this.count += samples.length;
    if (this.count - this.first > KEPT_SECONDS * this.rate) this.first += this.chunks.shift().length;
  }

  wav(start, end) {
    const [from, to] = [start, end].map(time => 2 * Math.max(0, Math.round(time * this.rate) - this.first));
    const chunkBytes = this.chunks[0].byteLength;
    const parts = this.chunks.slice(Math.floor(from / chunkBytes), Math.ceil(to / chunkBytes));
    const data = new Blob(parts).slice(from % chunkBytes).slice(0, to - from);
    const header = [
      "RIFF", Uint32Array.of(36 + data.size), "WAVEfmt ", Uint32Array.of(16), Uint16Array.of(1, 1),
      Uint32Array.of(this.rate, 2 * this.rate), Uint16Array.of(2, 16), "data", Uint32Array.of(data.size),
    ];
    return new Blob([...header, data], { type: "audio/wav" });
  }
}
