// Numbers as people read them. The program reads what they type.

const PREFIXES = {
  m: { p: 1e-12, n: 1e-9, µ: 1e-6, m: 1e-3, "": 1 },
  eV: { "": 1, k: 1e3 },
  Hz: { "": 1, k: 1e3, M: 1e6 },
};

export function plain(value, digits = 5) {
  const rounded = Number(value.toPrecision(digits));
  const isLong = rounded !== 0 && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e7);
  return isLong ? rounded.toExponential() : String(rounded);
}

// The unit, with the prefix that suits the value, and its size: ["mm", 1e-3].
export function unitFor(value, unit) {
  const prefixes = Object.entries(PREFIXES[unit] ?? { "": 1 });
  const size = Math.abs(Number(value.toPrecision(5))) || (unit === "m" ? 1e-3 : 1);
  const [prefix, factor] = prefixes.findLast(([, factor]) => factor <= size) ?? prefixes[0];
  return [prefix + (unit ?? ""), factor];
}

export function withUnit(value, unit) {
  const [name, factor] = unitFor(value, unit);
  return `${plain(value / factor)} ${name}`.trim();
}

export const count = (value) => value.toLocaleString("en");

// The greatest of 1, 2, 5, 10, 20... that is at most `most`.
export function roundStep(most) {
  const decade = 10 ** Math.floor(Math.log10(most));
  return decade * ([5, 2].find((factor) => factor * decade <= most) ?? 1);
}
