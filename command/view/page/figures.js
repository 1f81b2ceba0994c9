// The frames, their rates and their losses, under the picture.

import { byId, make } from "./dom.js";
import { count, plain } from "./numbers.js";

const RATE_SECONDS = 2;
const LOSSES = [
  ["missing", "Missing", "Frames that never came", true],
  ["incomplete", "Incomplete", "Frames that lack a part", true],
  ["malformed", "Malformed", "Messages that were skipped"],
  ["left_out", "Left out of the view", "The view was too slow for these. A recording has them"],
];
const past = [];

function rates(now) {
  past.push(now);
  while (past.length > 2 && now.time - past[1].time >= RATE_SECONDS) past.shift();
  const seconds = now.time - past[0].time;
  const rate = (name) => (seconds > 0 ? (now[name] - past[0][name]) / seconds : 0);
  return { frames: rate("received"), pictures: rate("pictures") };
}

const perSecond = (rate) => `${rate >= 10 ? count(Math.round(rate)) : plain(rate, 2)} /s`;

// Returns the rate of the frames.
export function showFigures(facts, pictures) {
  const { input, is_live, received } = facts;
  const rate = rates({ time: facts.time, received, pictures });
  const figures = [];
  const add = (name, text, title = "", className = "") =>
    figures.push(make("div", { title, className }, make("dt", {}, name), make("dd", {}, text)));

  if (input) add("Input", `${input.width} × ${input.height} ${input.format}`);
  if (is_live) add("Frames", count(received), "Received since the start");
  else if (input?.number !== undefined) add("Frame", count(input.number));
  if (is_live) add("Arriving", perSecond(rate.frames));
  if (!facts.has_ended) add("Shown", perSecond(rate.pictures), "Pictures in this browser");
  for (const [key, name, title, isUsual] of LOSSES)
    if (facts[key] > 0 || (is_live && isUsual && key in facts))
      add(name, count(facts[key]), title, facts[key] > 0 ? "loss" : "");
  if (facts.device) add("Device", facts.device);

  const list = byId("figures");
  const text = figures.map((figure) => figure.textContent).join("");
  if (list.textContent !== text) list.replaceChildren(...figures);
  return rate.frames;
}
