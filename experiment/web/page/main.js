// The order of the pages: a check of the browser, consent, the card, full screen, the task, and a final page.

import { getIdentity, sendRequest, sleep } from "./connection.js";
import { showFinalPage } from "./final_page.js";
import { checkKeys, readLayout } from "./keyboard_check.js";
import {
  browserName,
  discardPixelSize,
  enterFullScreen,
  findDeviceProblem,
  pixelSize,
  screenName,
  steadyWindow,
} from "./monitor.js";
import { buttons, paragraph, showPanel } from "./panel.js";
import { playSession } from "./session.js";

const RETRY_MS = 2000;
const RELOAD_MS = 500; // the server may hear of a new page sooner than of the old one's end
const MAX_PROBLEM_COUNT = 2; // in one tab, after which another reload is unlikely to help

const setup = await (await fetch(`setup.json${location.search}`)).json();
let texts;

function setLanguage(language) {
  const [base] = language.toLowerCase().split(/[-_]/);
  document.documentElement.lang = Object.hasOwn(setup.texts, base) ? base : "en";
  texts = setup.texts[document.documentElement.lang];
  document.title = texts.title;
}

/** Repeats the request for as long as the server is unreachable or busy, or another tab has the session. */
async function requestWithRetry(request) {
  for (let attempt = 0; ; attempt += 1) {
    const reply = await sendRequest(request);
    if (reply?.language) setLanguage(reply.language);
    if (reply && reply.reason !== "other_tab" && reply.reason !== "busy") return reply;
    const name = reply?.reason ?? "waiting";
    if (attempt > 0) showPanel(name, paragraph(texts[name]));
    await sleep(attempt > 0 ? RETRY_MS : RELOAD_MS);
  }
}

async function askForConsent(text) {
  const { row, clicked } = buttons(texts, "agree", "decline");
  showPanel("consent", paragraph(text, "consent"), row);
  return (await clicked) === "agree";
}

/** The monitor and the keys' characters, or null if the browser refuses full screen. */
async function prepareDevices(keyChecks) {
  const [pixels, measuredOn] = [await pixelSize(texts), screenName()];
  const { row, clicked } = buttons(texts, "start");
  showPanel("full_screen", paragraph(texts.full_screen), row);
  row.firstChild.focus();
  await clicked;
  if (screenName() !== measuredOn) return prepareDevices(keyChecks); // the window was moved to another screen
  if (!(await enterFullScreen())) return null;
  const layout = await checkKeys(keyChecks, texts);
  showPanel("wait");
  const monitor = { ...pixels, ...(await steadyWindow()) };
  return document.fullscreenElement ? { monitor, layout } : prepareDevices(keyChecks);
}

/** Resolves to the server's last message. */
async function joinSession(request, keyChecks) {
  const devices = await prepareDevices(keyChecks);
  if (!devices) return { ending: "old_browser" };
  const layout = { ...request.layout, ...devices.layout };
  const join = { ...request, type: "join", monitor: devices.monitor, layout, browser: browserName() };
  const last = await playSession(join, texts.waiting);
  if (last.reason !== "bad_calibration") return { ...last, redirects: last.ending === "finished" };
  discardPixelSize();
  return joinSession(request, keyChecks);
}

/** Resolves to a message that names the final page. */
async function takePart() {
  const request = { ...getIdentity(), layout: await readLayout() };
  let reply = await requestWithRetry({ ...request, type: "handshake" });
  if (reply.type !== "welcome") return reply;
  const deviceProblem = findDeviceProblem();
  if (deviceProblem) return { ending: deviceProblem };
  request.consents = Boolean(reply.consent);
  if (reply.consent && !(await askForConsent(reply.consent))) return { ending: "declined" };
  if (!reply.key_checks) reply = await requestWithRetry({ ...request, type: "enrol" });
  if (reply.type !== "welcome") return reply;
  const last = await joinSession(request, reply.key_checks);
  return last.reason === "other_tab" ? takePart() : last;
}

function countProblem() {
  const count = Number(sessionStorage.getItem("hazardlab-problems")) + 1;
  sessionStorage.setItem("hazardlab-problems", count);
  return count;
}

setLanguage(setup.language);
const last = await takePart();
if (last.language) setLanguage(last.language);
let page = last.ending ?? last.reason ?? last.type;
if (page === "problem" && countProblem() > MAX_PROBLEM_COUNT) page = "error";
showFinalPage(page, texts, last.type === "ended" ? { [page]: last } : setup.completions, last.redirects);
