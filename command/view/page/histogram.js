// One pixel's histogram, on a log scale, where rare photons show beside the pedestal.

import { colour, freshContext } from "./dom.js";
import { count, plain, roundStep } from "./numbers.js";

const FLOOR = 0.5;

export function drawHistogram(canvas, { counts, first, step }) {
  const context = freshContext(canvas);
  if (!counts) return;
  const ceiling = Math.max(...counts, 10) * 1.3;
  const left = 14 + context.measureText(count(10 ** Math.floor(Math.log10(ceiling)))).width;
  const [right, top, bottom] = [canvas.clientWidth - 18, 10, canvas.clientHeight - 24];
  const [low, high] = [first - step, first + (counts.length + 1) * step];
  const xOf = (value) => left + ((right - left) * (value - low)) / (high - low);
  const yOf = (n) => bottom - ((bottom - top) * Math.log(n / FLOOR)) / Math.log(ceiling / FLOOR);
  const mark = (text, line, x, y) => {
    context.fillStyle = colour("line");
    context.fillRect(...line);
    context.fillStyle = colour("faint");
    context.fillText(text, x, y);
  };

  Object.assign(context, { textAlign: "right", textBaseline: "middle" });
  for (let n = 1; n < ceiling; n *= 10)
    mark(count(n), [left, yOf(n), right - left, 1], left - 6, yOf(n));
  context.textAlign = "center";
  const tick = roundStep((high - low) / 3);
  const firstTick = Math.ceil(low / tick);
  for (let i = 0; i < 10 && (firstTick + i) * tick <= high; i++) {
    const value = (firstTick + i) * tick;
    mark(plain(value, 7), [xOf(value), top, 1, bottom - top + 3], xOf(value), bottom + 13);
  }

  context.fillStyle = colour("accent");
  const width = xOf(first + step) - xOf(first);
  const barWidth = width > 5 ? width - 1 : width;
  counts.forEach((n, bin) => {
    if (n > 0) context.fillRect(xOf(first + bin * step), yOf(n), barWidth, bottom - yOf(n));
  });
}

export function describeHistogram({ frames, no_data, last, mean, std }) {
  const parts = [frames === 1 ? "1 frame" : `${count(frames)} frames`];
  if (frames > 1 && mean !== undefined) parts.push(`mean ${plain(mean)}`, `σ ${plain(std, 3)}`);
  if (Number.isFinite(last)) parts.push(`${frames > 1 ? "last" : "value"} ${plain(last)}`);
  if (no_data > 0) parts.push(`${count(no_data)} with no data`);
  return parts.join(" · ");
}
