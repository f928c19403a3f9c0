// The participant's equipment: whether it will do, how large its pixels are, and full screen.

import { buttons, element, paragraph, showPanel } from "./panel.js";

const CARD_CM = 8.56;
const NOMINAL_PX_PER_CM = 96 / 2.54; // of CSS pixels
const SMALLEST_SCREEN = { width: 800, height: 500 };
const STEADY_FRAMES = 20;
const SIZE_TOLERANCE = 0.02;

/** The name of the text that turns the participant away, if there is a reason to. */
export function findDeviceProblem() {
  const onlyTouch = navigator.maxTouchPoints > 0 && !matchMedia("(any-pointer: fine)").matches;
  if (onlyTouch || /Mobi|Android|iPhone|iPad/.test(navigator.userAgent)) return "phone";
  if (screen.width < SMALLEST_SCREEN.width || screen.height < SMALLEST_SCREEN.height) return "small_screen";
  if (!document.fullscreenEnabled || !window.createImageBitmap || !Object.hasOwn) return "old_browser";
  try {
    localStorage.setItem("hazardlab-check", "");
    localStorage.removeItem("hazardlab-check");
  } catch {
    return "old_browser";
  }
  return null;
}

/** Such as "Firefox 140 on Linux". The whole user agent would help to identify someone. */
export function browserName() {
  const agent = navigator.userAgent;
  const found = ["Firefox", "Edg", "OPR", "Chrome", "Version"]
    .map((name) => agent.match(new RegExp(`(${name})/(\\d{1,4})`)))
    .find(Boolean);
  const known = { Edg: "Edge", OPR: "Opera", Version: "Safari" };
  const name = found ? `${known[found[1]] ?? found[1]} ${found[2]}` : "unknown";
  return `${name} on ${agent.match(/Windows|Mac|CrOS|Linux/)?.[0] ?? "unknown"}`;
}

/** In the display's own pixels, which zooming leaves alone. */
export function windowSize() {
  return [Math.round(innerWidth * devicePixelRatio), Math.round(innerHeight * devicePixelRatio)];
}

export function hasSize([width, height]) {
  const [nowWidth, nowHeight] = windowSize();
  return Math.max(Math.abs(nowWidth / width - 1), Math.abs(nowHeight / height - 1)) < SIZE_TOLERANCE;
}

/** Asks for the card, unless this tab has done so on this screen before a reload. */
export async function pixelSize(texts) {
  const key = getCardKey();
  const stored = sessionStorage.getItem(key);
  if (!stored) sessionStorage.setItem(key, JSON.stringify(await matchCard(texts, stored === "")));
  return JSON.parse(sessionStorage.getItem(key));
}

/** For a size that the server has refused. The card is asked for again, with a warning. */
export function discardPixelSize() {
  sessionStorage.setItem(getCardKey(), "");
}

function getCardKey() {
  return `hazardlab-card-${screenName()}`;
}

export function screenName() {
  return `${screen.width}x${screen.height}`;
}

async function matchCard(texts, wasRefused) {
  const warning = paragraph(texts.bad_calibration, "warning");
  const card = element("div", { className: "card" });
  const slider = element("input", { type: "range", min: 120, max: 1000, ariaLabel: texts.card_slider });
  const { row, clicked } = buttons(texts, "card_done", "no_card");
  slider.value = 240; // too small on nearly any screen, so that leaving it alone is no measurement
  card.style.width = `${slider.value}px`;
  row.firstChild.disabled = true;
  warning.style.visibility = wasRefused ? "visible" : "hidden"; // it keeps its space, so nothing moves
  slider.oninput = () => {
    card.style.width = `${slider.value}px`;
    row.firstChild.disabled = [slider.min, slider.max].includes(slider.value);
    warning.style.visibility = row.firstChild.disabled ? "visible" : "hidden";
  };
  showPanel("card", paragraph(texts.card), slider, row, warning, card);
  slider.focus();
  const measured = (await clicked) === "card_done";
  const cssPxPerCm = measured ? slider.valueAsNumber / CARD_CM : NOMINAL_PX_PER_CM;
  return { measured, px_per_cm: cssPxPerCm * devicePixelRatio };
}

/** Browsers allow this only in answer to a click or a key. Resolves to whether it worked. */
export function enterFullScreen() {
  return document.documentElement.requestFullscreen({ navigationUI: "hide" }).then(
    () => true,
    () => false,
  );
}

/** The refresh rate and the window's size, once that has stopped changing. */
export async function steadyWindow() {
  let size = windowSize();
  let times = [];
  while (times.length <= STEADY_FRAMES) {
    times.push(await new Promise(requestAnimationFrame));
    if (String(windowSize()) !== String(size)) [size, times] = [windowSize(), []];
  }
  const intervals = times.slice(1).map((time, index) => time - times[index]);
  const median = intervals.sort((one, other) => one - other)[STEADY_FRAMES / 2];
  return { width_px: size[0], height_px: size[1], refresh_hz: Math.min(Math.max(1000 / median, 10), 1000) };
}
