// What a slider spans. Most properties take any number, so it is a window round the value.

import { roundStep } from "./numbers.js";

export const STEPS = 1000;

// These are known to a few percent, and other positive numbers only by their size.
const WELL_KNOWN = ["wavelength", "energy", "pixel-size", "pixel-size-y", "refractive-index"];

function linear(low, high, isWhole) {
  const step = Math.max(roundStep((high - low) / STEPS), isWhole ? 1 : 0);
  const first = Math.ceil(low / step);
  return {
    low,
    high,
    steps: Math.floor(high / step) - first,
    placeOf: (value) => value / step - first,
    valueAt: (place) => Number(((first + place) * step).toPrecision(12)),
  };
}

function logarithmic(low, high) {
  return {
    low,
    high,
    steps: STEPS,
    placeOf: (value) => (STEPS * Math.log(value / low)) / Math.log(high / low),
    valueAt: (place) => Number((low * (high / low) ** (place / STEPS)).toPrecision(4)),
  };
}

// `reach` is how far it should go to either side, where that is known.
export function scaleAround(value, control, reach) {
  const [min, max] = [control.min ?? -Infinity, control.max ?? Infinity];
  if (control.whole) return linear(min, Math.min(max, Math.max(2 * value, 16)), true);
  if (max - min <= 1) return linear(min, max);
  if (min >= 0 && value > 0 && !reach) {
    const factor = WELL_KNOWN.includes(control.name) ? 1.5 : 30;
    return logarithmic(Math.max(min, value / factor), Math.min(max, value * factor));
  }
  reach ||= Math.abs(value) || (control.unit === "m" ? 0.02 : 10);
  return linear(Math.max(min, value - reach), Math.min(max, value + reach));
}
