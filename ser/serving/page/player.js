// Plays a stretch of a file, or of one of its channels. The browser reads only that much of it.

const MOST_CHANNELS = 32;
const audio = Object.assign(new Audio(), { id: "player" });
let context, source, splitter, loaded, current, timer;

document.body.append(audio);
audio.onended = stop;
audio.onplaying = () => {
  clearTimeout(timer);
  if (current) timer = setTimeout(stop, 1000 * (current.end - audio.currentTime));
};

/** `onStop` runs when the stretch ends, fails or is replaced. */
export async function play({ file, start, end, channel }, onStop) {
  stop();
  const own = current = { end, onStop };
  if (file !== loaded) {
    URL.revokeObjectURL(audio.src);
    audio.src = URL.createObjectURL(loaded = file);
  }
  route(channel);
  audio.currentTime = start;
  try {
    await audio.play();
  } catch (error) {
    if (current !== own) return;
    stop();
    throw new Error("This browser cannot play that file's format. Convert it to WAV or FLAC to listen.");
  }
}

export function stop() {
  clearTimeout(timer);
  audio.pause();
  current?.onStop();
  current = null;
}

function route(channel) {
  context ??= new AudioContext();
  source ??= context.createMediaElementSource(audio);
  splitter ??= context.createChannelSplitter(MOST_CHANNELS);
  source.disconnect();
  splitter.disconnect();
  if (channel <= MOST_CHANNELS) source.connect(splitter).connect(context.destination, channel - 1);
  else source.connect(context.destination);
  context.resume();
}
