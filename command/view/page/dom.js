export const byId = (id) => document.getElementById(id);

// Strings among the children become text, and never markup.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// Clears a canvas, and gives a context that draws in CSS pixels at the screen's own sharpness.
export function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  return context;
}
