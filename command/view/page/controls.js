// A slider, a menu or a switch for each property that the program offers.

import { byId, make } from "./dom.js";
import { plain, unitFor, withUnit } from "./numbers.js";
import { scaleAround } from "./scales.js";
import { order } from "./server.js";

// Shown first, in this order. The others are folded away, unless they have been set.
const FOREMOST = {
  gpufresnel: ["distance", "output", "wavelength", "pixel-size"],
  gpuretrieve: ["distance", "output", "object", "iterations", "regularization"],
  gpusideband: ["radius", "edge", "conjugate"],
  gpucorrect: ["background"],
  gpurender: ["colormap", "stretch", "min", "max", "color-bar"],
  gpufft: ["window"],
  gpusvd: ["remove"],
  gpuband: ["low", "high", "moment"],
  gpuintegrate: ["bins", "min", "max"],
  pixelhist: ["bins", "min", "max"],
  pixelstats: ["statistic"],
  pixelclusters: ["threshold", "sigmas", "size"],
};

class Row {
  constructor(name, help, ...inputs) {
    this.refusal = make("p", { className: "refusal", role: "alert", hidden: true });
    const label = make("label", { title: help, htmlFor: inputs.at(-1).id }, name);
    this.element = make("div", { className: "control" }, label, ...inputs, this.refusal);
    this.settledAt = 0;
  }

  // One order is under way at a time, and only the newest waits for it.
  async send(action, query) {
    this.next = query;
    if (this.settledAt === Infinity) return;
    this.settledAt = Infinity;
    while (this.next) {
      const sent = order(action, this.next);
      this.next = null;
      this.refusal.textContent = await sent.then(() => "").catch((error) => error.message);
      this.refusal.hidden = !this.refusal.textContent;
    }
    this.settledAt = performance.now();
  }
}

class ControlRow extends Row {
  constructor(control, ...inputs) {
    inputs.at(-1).id = control.id;
    super(control.name, control.help, ...inputs);
    this.control = control;
  }

  set(value) {
    return this.send("set", { control: this.control.id, value });
  }

  // A state that was asked for before the last order had been carried out is stale.
  update(control, askedAt, hints) {
    if (askedAt <= this.settledAt) return;
    this.control = control;
    this.element.classList.toggle("changed", !control.is_default);
    this.show(hints);
  }
}

const newMenu = (choices) => make("select", {}, ...choices.map((choice) => new Option(choice)));

class ChoiceRow extends ControlRow {
  constructor(control) {
    const menu = newMenu(control.choices);
    super(control, menu);
    this.menu = menu;
    menu.onchange = () => this.set(menu.value);
  }

  show() {
    if (this.menu.value !== this.control.value) this.menu.value = this.control.value;
  }
}

class SwitchRow extends ControlRow {
  constructor(control) {
    const box = make("input", { type: "checkbox" });
    super(control, box);
    this.box = box;
    box.onchange = () => this.set(box.checked);
  }

  show() {
    this.box.checked = this.control.value;
  }
}

class NumberRow extends ControlRow {
  constructor(control) {
    const slider = make("input", { type: "range", ariaLabel: control.name });
    slider.id = `${control.id}.slider`;
    const field = make("input", { type: "text", spellcheck: false, autocomplete: "off" });
    super(control, slider, field);
    Object.assign(this, { slider, field });
    field.title = "Type a value and press Enter. An empty field gives the default";
    slider.oninput = () => this.slide();
    slider.onpointerdown = () => (this.isHeld = true);
    slider.onpointerup = slider.onpointercancel = () => (this.isHeld = false);
    field.onfocus = () => field.select();
    field.oninput = () => (this.isEdited = true);
    field.onblur = () => (this.isEdited = false);
    field.onchange = () => this.enter();
  }

  slide() {
    const value = this.scale.valueAt(this.slider.valueAsNumber);
    this.field.value = this.format(value);
    this.set(value);
  }

  // A bare number has the unit that the field showed.
  enter() {
    const text = this.field.value.replaceAll(/\s/g, "");
    const isBare = text !== "" && Number.isFinite(Number(text));
    this.isEdited = false;
    this.set(isBare ? text + this.shownUnit : text);
  }

  format(value) {
    [this.shownUnit] = unitFor(value, this.control.unit);
    return this.control.whole ? String(value) : withUnit(value, this.control.unit);
  }

  show(hints) {
    const { id, name, value, min, is_default } = this.control;
    const hint = hints[id] ?? hints[name] ?? {};
    const isUnset = value === null || (min !== null && value < min) || (is_default && !!hint.value);
    this.element.classList.toggle("unset", isUnset);
    if (!this.isEdited) {
      const text = this.format(isUnset ? hint.value || 0 : value);
      const shown = isUnset ? "" : text;
      if (this.field.value !== shown) this.field.value = shown;
      if (!hint.value) this.field.placeholder = "auto";
      else this.field.placeholder = this.control.unit ? text : plain(hint.value, 4);
    }
    if (!this.isHeld) this.placeSlider(isUnset ? hint.value : value, hint.reach, isUnset);
  }

  // A slider that has been let go at its end gets a new window there.
  placeSlider(value, reach, followsHint) {
    this.slider.disabled = value === undefined;
    if (this.slider.disabled) return;
    const place = this.scale?.placeOf(value);
    if (followsHint || !(place >= 1 && place <= this.scale.steps - 1))
      this.scale = scaleAround(value, this.control, reach);
    this.slider.max = this.scale.steps;
    this.slider.value = this.scale.placeOf(value);
  }
}

class FocusRow extends Row {
  constructor(criterion) {
    const menu = make("select", { ariaLabel: "What to focus on" });
    menu.append(new Option("dark objects", "amplitude"), new Option("clear objects", "phase"));
    menu.value = criterion;
    const button = make("button", { id: "autofocus", className: "main" }, "Autofocus");
    super("focus on", "It searches from focus-min to focus-max", menu, button);
    this.element.querySelector("label").htmlFor = menu.id = "criterion";
    this.element.classList.add("focus");
    button.onclick = async () => {
      [button.disabled, button.textContent] = [true, "Searching"];
      await this.send("focus", { value: menu.value });
      [button.disabled, button.textContent] = [false, "Autofocus"];
    };
  }
}

function newRow(control) {
  if (control.choices) return new ChoiceRow(control);
  return typeof control.value === "boolean" ? new SwitchRow(control) : new NumberRow(control);
}

const rows = new Map();

function newSection(controls, about) {
  const { group, title } = controls[0];
  const foremost = FOREMOST[group.replace(/-\d+$/, "")] ?? [];
  const rank = ({ name }) => (foremost.includes(name) ? foremost.indexOf(name) : foremost.length);
  const section = make("section", {}, make("h2", {}, title, make("small", {}, group)));
  const more = make("details", {}, make("summary", {}, "More"));
  for (const control of controls.toSorted((a, b) => rank(a) - rank(b))) {
    rows.set(control.id, newRow(control));
    const isChosen = !control.is_default && !control.name.startsWith("focus-");
    const isShown = isChosen || foremost.includes(control.name);
    (isShown ? section : more).append(rows.get(control.id).element);
    if (control.id === "gpufresnel.distance") section.append(new FocusRow(about.criterion).element);
  }
  if (more.children.length > 1) section.append(more);
  return section;
}

// `hints` has, by a control's id or name, the `value` that holds while it is unset, and the `reach`
// for its slider.
export function showControls({ controls, about }, askedAt, hints) {
  if (rows.size === 0)
    for (const name of new Set(controls.map(({ group }) => group)))
      byId("controls").append(newSection(controls.filter(({ group }) => group === name), about));
  for (const control of controls) rows.get(control.id).update(control, askedAt, hints);
}
