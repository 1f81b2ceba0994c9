// The frames, their rates and their losses, under the picture.

import { byId, make } from "./dom.js";
import { count, plain } from "./numbers.js";

const RATE_SECONDS = 2;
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
  const { input, is_live, received, left_out } = facts;
  const rate = rates({ time: facts.time, received, pictures });
  const figures = [];
  const add = (name, text, title = "", className = "") =>
    figures.push(make("div", { title, className }, make("dt", {}, name), make("dd", {}, text)));
  const addLoss = (name, number, title) => add(name, count(number), title, number > 0 ? "loss" : "");

  if (input) add("Input", `${input.width} × ${input.height} ${input.format}`);
  if (is_live) add("Frames", count(received), "Received since the start");
  else if (input?.number !== undefined) add("Frame", count(input.number));
  if (is_live) add("Arriving", perSecond(rate.frames));
  if (!facts.has_ended) add("Shown", perSecond(rate.pictures), "Pictures in this browser");
  if (facts.missing > 0 || (is_live && "missing" in facts)) addLoss("Missing", facts.missing, "Frames that never came");
  if (facts.incomplete > 0 || (is_live && "incomplete" in facts)) addLoss("Incomplete", facts.incomplete, "Frames that lack a part");
  if (facts.malformed > 0) addLoss("Malformed", facts.malformed, "Messages that were skipped");
  if (left_out > 0) addLoss("Left out of the view", left_out, "The view was too slow for these. A recording has them");
  if (facts.device) add("Device", facts.device);

  const list = byId("figures");
  if (list.textContent !== figures.map((figure) => figure.textContent).join("")) list.replaceChildren(...figures);
  return rate.frames;
}
