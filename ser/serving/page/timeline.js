// The segments, as a lane for each channel and as a list. Both play them.

import { chip, clock, coloured, percent, ratingsOf, ratingText } from "./answers.js";
import { byId, element, withVariables } from "./dom.js";
import * as player from "./player.js";

const TICK_SECONDS = [1, 2, 5];
const TICK_PIXELS = 64;

export class Timeline {
  lanes = new Map();
  scales = new Map();
  seconds = 0;

  constructor(onError, isLive) {
    Object.assign(this, { onError, isLive });
    window.onresize = () => this.drawClock();
    player.stop();
    for (const id of ["lanes", "clock", "segments"]) byId(id).replaceChildren();
  }

  /** Draw the clock up to this time. It never shrinks. */
  reach(seconds) {
    if (seconds <= this.seconds) return;
    this.seconds = seconds;
    this.keepingToTheEnd(byId("scroller"), () => withVariables(byId("chart"), { seconds }));
    this.drawClock();
  }

  drawClock() {
    const { seconds } = this;
    if (!seconds) return;
    const pixels = byId("chart").clientWidth / seconds;
    const step = TICK_SECONDS.find(each => each * pixels >= TICK_PIXELS) ?? TICK_SECONDS.at(-1);
    const count = Math.max(1, Math.floor((seconds - TICK_PIXELS / 2 / pixels) / step) + 1);
    byId("clock").replaceChildren(...Array.from({ length: count }, (_, index) =>
      withVariables(element("span", "", clock(index * step, 0)), { start: index * step })));
  }

  /** `sound` is what `player.play` takes. */
  add(segment, sound) {
    const { start, end, label, channel } = segment;
    const lane = this.lane(channel), button = row(segment);
    const block = coloured(withVariables(element("div", "block", label), { start, end }), label);
    const mark = isPlaying => {
      block.classList.toggle("playing", isPlaying);
      button.ariaPressed = isPlaying;
    };
    block.title = button.textContent;
    block.onclick = () => { button.focus(); button.click(); };
    button.onclick = () => {
      if (button.ariaPressed === "true") return player.stop();
      player.play(sound, () => mark(false)).catch(this.onError);
      mark(true);
      byId("scroller").scrollLeft = block.offsetLeft - byId("scroller").clientWidth / 3;
    };
    mark(false);
    button.tabIndex = byId("segments").firstChild ? -1 : 0;
    lane.track.append(block);
    ratingsOf(segment).forEach(rating => this.addRating(lane, segment, rating));
    this.keepingToTheEnd(byId("segments"), () => byId("segments").append(element("li", "", button)));
  }

  /** Live audio scrolls along, unless the reader has scrolled back. */
  keepingToTheEnd(box, change) {
    const isAtEnd = this.isLive && box.scrollLeft + box.clientWidth > box.scrollWidth - 8
      && box.scrollTop + box.clientHeight > box.scrollHeight - 8;
    change();
    if (isAtEnd) box.scrollTo(box.scrollWidth, box.scrollHeight);
  }

  lane(channel) {
    if (!this.lanes.has(channel)) {
      const track = element("div", "track");
      const box = element("div", "lane", channel && element("p", "lane-name", `Channel ${channel}`), track);
      byId("lanes").append(withVariables(box, { order: channel ?? 0 }));
      this.lanes.set(channel, { box, track, ratings: new Map() });
    }
    return this.lanes.get(channel);
  }

  /** A rating's scale is the same in every lane, and grows to hold all its intervals. */
  addRating(lane, { start, end }, { name, value, low, high }) {
    if (!lane.ratings.has(name)) {
      lane.ratings.set(name, { title: element("p", "rating-name"), track: element("div", "track rated") });
      lane.box.append(...Object.values(lane.ratings.get(name)));
    }
    const interval = withVariables(element("div", "interval"), { start, end, low, high });
    const line = withVariables(element("div", "interval value"), { start, end, low: value, high: value });
    lane.ratings.get(name).track.append(interval, line);
    const before = this.scales.get(name) ?? { least: low, most: high };
    const scale = { least: Math.min(before.least, low), most: Math.max(before.most, high) };
    this.scales.set(name, scale);
    for (const { title, track } of [...this.lanes.values()].flatMap(each => each.ratings.get(name) ?? [])) {
      title.textContent = `${name}, ${scale.least.toFixed(2)} to ${scale.most.toFixed(2)}, with 90% intervals`;
      withVariables(track, scale);
    }
  }
}

function row(segment) {
  const { start, end, label, channel, probabilities, unfamiliar } = segment;
  const parts = [
    element("span", "time", `${clock(start)}–${clock(end)}`),
    channel && element("span", "quiet", `Channel ${channel}`),
    label && chip(label),
    Object.hasOwn(probabilities, label) && element("span", "", percent(probabilities[label])),
    ...ratingsOf(segment).map(ratingText),
    unfamiliar && element("mark", "", "unfamiliar audio"),
  ];
  return element("button", "segment", ...parts.flatMap(part => (part ? [part, " "] : [])));
}

// However long the list, it is one stop for Tab, and the arrows move within it.
byId("segments").addEventListener("focusin", ({ target }) => {
  if (!target.matches("button")) return;
  byId("segments").querySelector("[tabindex='0']").tabIndex = -1;
  target.tabIndex = 0;
});
byId("segments").addEventListener("keydown", event => {
  const item = event.target.parentElement, list = event.currentTarget;
  const next = { ArrowDown: item.nextSibling, ArrowUp: item.previousSibling, Home: list.firstChild, End: list.lastChild }[event.key];
  if (!next) return;
  event.preventDefault();
  next.firstChild.focus();
});
