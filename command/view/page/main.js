// Keeps the page up with the program.

import { showControls } from "./controls.js";
import { byId, make } from "./dom.js";
import { showFigures } from "./figures.js";
import { Picture } from "./picture.js";
import { follow, order, request, sleep } from "./server.js";
import { pickPixel, showSideFacts } from "./side.js";

const STATE_PERIOD = 200;
const BUSY_TIME = 1000; // with no new facts
const NOTICE_TIME = 15000;

const picture = new Picture(pickPixel);
let state = null;
let range = {};
let picturesShown = 0;
let lastNotice = 0;
let lastFacts = {};

function notify(text) {
  const notice = make("li", { title: "Click to dismiss", onclick: () => notice.remove() }, text);
  byId("notices").append(notice);
  if (byId("notices").children.length > 3) byId("notices").firstChild.remove();
  setTimeout(() => notice.remove(), NOTICE_TIME);
}

const valueOf = (id) => state.controls.find((control) => control.id === id)?.value;

function hintsFrom({ input }) {
  const towardsObject = valueOf("gpufresnel.method") === "paganin" ? 1 : -1;
  const reach = range.high - range.low || 1;
  return {
    "gpurender.min": { value: range.low, reach },
    "gpurender.max": { value: range.high, reach },
    "gpufresnel.distance": { value: towardsObject * input?.distance || undefined },
    distance: { value: input?.distance || undefined },
    "pixel-size": { value: input?.pixel_size || undefined },
    wavelength: { value: input?.wavelength || undefined },
  };
}

function showStatus(text, isRunning) {
  byId("status").textContent = text;
  byId("status").classList.toggle("running", isRunning);
}

function showState(askedAt) {
  const { about, facts, notices, problem } = state;
  document.title = `${about.input} · gpufft view`;
  byId("recipe").textContent = `gpufft view ${about.recipe ?? ""}`;
  byId("input").textContent = about.input;
  byId("recording").hidden = !about.recording;
  byId("recording").textContent = `Recording to ${about.recording}`;
  byId("problem").hidden = !problem;
  byId("problem").textContent = problem;
  byId("pause").textContent = facts.is_paused ? "Resume" : "Pause";
  byId("pause").hidden = facts.has_ended && !facts.is_paused;
  byId("afresh").hidden = !facts.is_live || !(facts.sums || "pixel_x" in facts);
  for (const { number, text } of notices.filter(({ number }) => number > lastNotice)) {
    notify(text);
    lastNotice = number;
  }

  const isMoving = showFigures(facts, picturesShown) > 0;
  if (facts.time !== lastFacts.time) lastFacts = { time: facts.time, seenAt: askedAt };
  const isBusy = askedAt - lastFacts.seenAt > BUSY_TIME;
  byId("waiting").textContent = isBusy ? "Making the first picture" : "Waiting for frames";
  if (isBusy) showStatus("Computing", true);
  else if (facts.is_paused) showStatus("Paused", false);
  else if (facts.is_live) showStatus(isMoving ? "Live" : "No frames", isMoving);
  else showStatus(facts.has_ended ? "Still" : "Playing", !facts.has_ended);
  showControls(state, askedAt, hintsFrom(facts));
  showSideFacts(facts);
  picture.showFacts(facts, !valueOf("gpurender.scale-bar"));
}

async function followState() {
  for (;;) {
    const askedAt = performance.now();
    state = await request("state").then((response) => response.json()).catch(() => null);
    document.body.classList.toggle("ended", !state);
    if (state) {
      showState(askedAt);
    } else {
      showStatus("The run has ended, or the link is down", false);
      byId("recording").hidden = true;
    }
    await sleep(state ? STATE_PERIOD : 5 * STATE_PERIOD);
  }
}

// The range only places two sliders, and costs a download of the frame.
async function showRange(response) {
  range = await response.json();
  await sleep(1000);
}

async function showPicture(response) {
  picture.showImage(await createImageBitmap(await response.blob()));
  byId("waiting").hidden = true;
  picturesShown++;
}

async function saveSnapshot() {
  const response = await request("snapshot");
  if (response.status !== 200) throw new Error("There is no picture yet");
  const name = state.about.input.split("/").at(-1).replace(/\.\w+$/, "") || "gpufft";
  const time = new Date().toLocaleString("sv").replace(" ", "_").replaceAll(":", "");
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: `${name}_${time}.png` }).click();
  setTimeout(() => URL.revokeObjectURL(href), NOTICE_TIME);
}

byId("pause").onclick = () => order(state?.facts.is_paused ? "resume" : "pause");
byId("afresh").onclick = () => order("afresh");
byId("snapshot").onclick = () => saveSnapshot().catch((error) => notify(error.message));
byId("fit").onclick = () => picture.fit();
byId("actual").onclick = () => picture.zoomTo(1 / devicePixelRatio);

const SHORTCUTS = { " ": "pause", s: "snapshot", f: "fit", 1: "actual" };
document.onkeydown = (event) => {
  const { key, target } = event;
  const isTaken =
    target.matches("select, input:not([type=range])") ||
    (key === " " && target.matches("button, summary"));
  if (!SHORTCUTS[key] || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  byId(SHORTCUTS[key]).click();
};

followState();
follow(() => "picture", showPicture);
follow(() => "range", showRange);
