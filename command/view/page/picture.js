// The picture, which the wheel zooms and a drag pans, with a scale bar and the picked pixel.

import { byId, colour, freshContext } from "./dom.js";
import { roundStep, withUnit } from "./numbers.js";

const LEAST_DRAG = 4;
const MOST_ZOOM = 64;

export class Picture {
  canvas = byId("picture");
  image = null;
  facts = {};
  view = null; // `zoom`, and the place `x`, `y` of the frame's corner; null: the whole frame

  constructor(onPick) {
    const { canvas } = this;
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const zoom = this.placement.zoom * 2 ** -Math.max(-0.5, Math.min(event.deltaY / 300, 0.5));
      if (zoom <= this.whole.zoom) this.fit();
      else this.zoomTo(Math.min(zoom, MOST_ZOOM), event.offsetX, event.offsetY);
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.drag = { x: event.offsetX, y: event.offsetY, from: this.placement };
    };
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerleave = () => (byId("pointer").textContent = "");
    canvas.onpointerup = (event) => {
      const pixel = this.drag && !this.drag.hasMoved && this.pixelAt(event);
      this.drag = null;
      if (pixel) onPick(pixel);
    };
  }

  // In the frame's pixels, of which a large one has more than its picture.
  get size() {
    return this.facts.shown ?? this.image ?? { width: 1, height: 1 };
  }

  get whole() {
    const { clientWidth, clientHeight } = this.canvas;
    const { width, height } = this.size;
    const zoom = Math.min(clientWidth / width, clientHeight / height);
    return { zoom, x: (clientWidth - zoom * width) / 2, y: (clientHeight - zoom * height) / 2 };
  }

  get placement() {
    return this.view ?? this.whole;
  }

  fit() {
    this.view = null;
    this.draw();
  }

  // What lies at `x`, `y` of the canvas stays there.
  zoomTo(zoom, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const from = this.placement;
    const factor = zoom / from.zoom;
    this.view = { zoom, x: x + (from.x - x) * factor, y: y + (from.y - y) * factor };
    this.draw();
  }

  pixelAt({ offsetX, offsetY }) {
    const { zoom, x: left, y: top } = this.placement;
    const [x, y] = [Math.floor((offsetX - left) / zoom), Math.floor((offsetY - top) / zoom)];
    const { shown } = this.facts;
    return shown && x >= 0 && y >= 0 && x < shown.width && y < shown.height ? { x, y } : null;
  }

  move(event) {
    const pixel = this.pixelAt(event);
    byId("pointer").textContent = pixel ? `x ${pixel.x}, y ${pixel.y}` : "";
    const { drag } = this;
    if (!drag) return;
    const [dx, dy] = [event.offsetX - drag.x, event.offsetY - drag.y];
    drag.hasMoved ||= Math.hypot(dx, dy) > LEAST_DRAG;
    if (!drag.hasMoved) return;
    this.view = { zoom: drag.from.zoom, x: drag.from.x + dx, y: drag.from.y + dy };
    this.draw();
  }

  showImage(image) {
    this.image?.close();
    this.image = image;
    this.draw();
  }

  showFacts({ shown, pixel_x, pixel_y }, mayHaveBar) {
    const barPixel = mayHaveBar && shown && !shown.is_spectrum ? shown.pixel_size : 0;
    const size = shown && { width: shown.width, height: shown.height };
    const facts = { shown: size, pixel_x, pixel_y, barPixel };
    if (JSON.stringify(facts) === JSON.stringify(this.facts)) return;
    this.facts = facts;
    this.draw();
  }

  draw() {
    if (!this.image) return;
    const context = freshContext(this.canvas);
    const { zoom, x, y } = this.placement;
    const { width, height } = this.size;
    context.imageSmoothingEnabled = (zoom * width) / this.image.width < 3;
    context.imageSmoothingQuality = "medium";
    context.drawImage(this.image, x, y, zoom * width, zoom * height);
    const { barPixel, pixel_x, pixel_y } = this.facts;
    const [left, bottom] = [Math.max(x, 0), Math.min(y + zoom * height, this.canvas.clientHeight)];
    if (barPixel) drawScaleBar(context, left + 20, bottom - 19, barPixel / zoom);
    if (pixel_x !== undefined)
      drawMark(context, x + (pixel_x + 0.5) * zoom, y + (pixel_y + 0.5) * zoom, zoom);
  }
}

function drawScaleBar(context, left, bottom, metresPerPixel) {
  const metres = roundStep(150 * metresPerPixel);
  const length = metres / metresPerPixel;
  context.fillStyle = "#000a";
  context.fillRect(left - 8, bottom - 24, length + 16, 31);
  context.fillStyle = "#fff";
  context.fillRect(left, bottom - 3, length, 3);
  context.textAlign = "center";
  context.fillText(withUnit(metres, "m"), left + length / 2, bottom - 9);
}

function drawMark(context, x, y, zoom) {
  const side = Math.max(zoom + 4, 14);
  for (const [style, width] of [["#000", 4], [colour("accent"), 2]]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width });
    context.strokeRect(x - side / 2, y - side / 2, side, side);
  }
}
