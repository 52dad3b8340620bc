// What the model says of a recording, a channel or a segment, as words and bars.

import { element, withVariables } from "./dom.js";

const USUAL_COLOURS = new Map(Object.entries({
  anger: "#f08a86", happiness: "#f7cd57", sadness: "#8db4e6", neutral: "#c3c9d4", fear: "#c1a3ec",
  disgust: "#9ccf82", surprise: "#f5a8d2", calm: "#7fd4cd", boredom: "#d2b48f",
}));
const PLAIN = "#a9c6ea";
const MOST_BARS = 4;
let colours = new Map();

/** The usual emotions keep their colours. Other classes take those left over, then new hues. */
export function chooseColours(classes) {
  const spare = [...USUAL_COLOURS].filter(([name]) => !classes.includes(name)).map(([, colour]) => colour);
  colours = new Map(classes.map((name, index) =>
    [name, USUAL_COLOURS.get(name) ?? spare.shift() ?? `oklch(80% 0.11 ${index * 137.5})`]));
}

export const coloured = (target, label) => withVariables(target, { colour: colours.get(label) ?? PLAIN });

export const chip = label => coloured(element("span", "chip", label), label);

export const percent = share => `${Math.round(100 * share)}%`;

export function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals)), minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export const ratingsOf = answer => Object.entries(answer.ratings ?? {}).map(([name, value]) => {
  const [low, high] = answer.rating_intervals[name];
  return { name, value, low, high };
});

export const ratingText = ({ name, value, low, high }) =>
  element("span", "rating", `${name} `, element("strong", "", value.toFixed(2)),
    element("span", "quiet", ` (${low.toFixed(2)} to ${high.toFixed(2)})`));

export function summaryCard(title, answer) {
  const likeliest = Object.entries(answer.probabilities).sort(([, a], [, b]) => b - a).slice(0, MOST_BARS);
  const bars = likeliest.flatMap(([name, share]) => [
    element("span", "", name),
    coloured(withVariables(element("span", "bar"), { share }), name),
    element("span", "", percent(share)),
  ]);
  return element("article", "",
    element("p", "quiet", title),
    answer.label && element("p", "verdict", answer.label),
    bars.length && element("div", "bars", ...bars),
    ...ratingsOf(answer).map(rating => element("p", "", ratingText(rating))));
}
