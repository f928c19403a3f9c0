// Connects the presenter to the keyboard, the window and the server, for as long as the task runs.

import { Connection, secret } from "./connection.js";
import { Drawing } from "./drawing.js";
import { isShortcut, namesOf } from "./keys.js";
import { enterFullScreen, hasSize } from "./monitor.js";
import { Presenter, now } from "./presenter.js";

const NOTICE_AFTER_S = 1.5;
// Outlasts a reload, so that a trial whose batch never arrived is not logged as seen.
const UNSEEN_TRIAL_KEY = `hazardlab-unseen${location.search}`;

/** Resolves to the server's last message. `join` is what does not change from one connection to the next. */
export function playSession(join, waitingText) {
  return new Promise((resolve) => new Session(join, waitingText, resolve));
}

class Session {
  #notice = document.querySelector("#notice");
  #listening = new AbortController();
  #size;
  #frameS;
  #connection;
  #resolve;
  #run = null; // the server's name for one run of the session; a restart begins another
  #drawing = null;
  #presenter = null;
  #lastInTouch = now();

  constructor(join, waitingText, resolve) {
    const page = secret();
    this.#size = [join.monitor.width_px, join.monitor.height_px];
    this.#frameS = 1 / join.monitor.refresh_hz;
    this.#resolve = resolve;
    this.#notice.textContent = waitingText;
    this.#connection = new Connection({
      makeJoin: () => ({ ...join, page, now: now(), unseen_trial: this.#unseenTrial }),
      onBatch: (batch) => this.#take(batch).catch((error) => this.#fail(error)),
      onDown: () => this.#presenter?.queueRequest("pause"), // the stimulus on show can still be answered
      onEnd: (message) => this.#end(message),
    });
    this.#listen();
    requestAnimationFrame((time) => this.#frame(time));
  }

  get #unseenTrial() {
    return this.#presenter?.unseenTrial ?? JSON.parse(sessionStorage.getItem(UNSEEN_TRIAL_KEY));
  }

  async #take(batch) {
    const received = now();
    sessionStorage.removeItem(UNSEEN_TRIAL_KEY);
    if (batch.run !== this.#run) {
      this.#run = batch.run;
      this.#drawing = new Drawing(batch.look, this.#size);
      this.#presenter = new Presenter({
        drawing: this.#drawing,
        frameS: this.#frameS,
        requestKeys: batch.look.request_keys,
        surroundings: (cue) => this.#surroundings(cue),
        deliver: (report) => this.#connection.report(report),
      });
    }
    await this.#drawing.load(batch.pictures);
    if (batch.run === this.#run) this.#presenter.play(batch, received);
  }

  /** No stimulus is shown that could not be seen properly, or whose answer might not be saved. */
  #surroundings(cue) {
    if (document.hidden || !document.hasFocus()) return ["focus_lost"];
    const isReady = this.#connection.isUp && document.fullscreenElement && hasSize(this.#size);
    return cue.is_stimulus && !isReady ? ["pause"] : [];
  }

  #frame(milliseconds) {
    if (this.#listening.signal.aborted) return;
    requestAnimationFrame((time) => this.#frame(time));
    try {
      this.#presenter?.frame(milliseconds / 1000);
    } catch (error) {
      this.#fail(error);
      return;
    }
    if (!this.#connection.isWaiting) this.#lastInTouch = now();
    const isHidden = now() - this.#lastInTouch < NOTICE_AFTER_S;
    if (this.#notice.hidden !== isHidden) this.#notice.hidden = isHidden;
  }

  #listen() {
    const on = (target, type, listener) => {
      target.addEventListener(type, listener, { signal: this.#listening.signal });
    };
    on(window, "keydown", (event) => this.#keyDown(event));
    on(window, "keyup", (event) => this.#presenter?.keyUp(namesOf(event)));
    on(window, "resize", () => this.#presenter?.redraw());
    on(window, "blur", () => this.#presenter?.request("focus_lost"));
    on(document, "visibilitychange", () => document.hidden && this.#presenter?.request("focus_lost"));
    on(document, "fullscreenchange", () => document.fullscreenElement || this.#presenter?.request("pause"));
    on(window, "beforeunload", () => this.#presenter?.leave()); // Firefox has hung up by "pagehide"
    on(window, "pagehide", () => {
      this.#presenter?.leave();
      sessionStorage.setItem(UNSEEN_TRIAL_KEY, JSON.stringify(this.#unseenTrial));
      this.#connection.close();
    });
    on(window, "pageshow", (event) => event.persisted && location.reload());
  }

  #keyDown(event) {
    const names = namesOf(event);
    if (!names.length || isShortcut(event) || !this.#presenter) return;
    if (!/^f\d/.test(names[0])) event.preventDefault(); // no scrolling, searching or leaving by Tab
    if (event.repeat) return;
    const turnsPage = document.body.dataset.showing === "page";
    const isUsed = this.#presenter.keyDown(names, Math.min(event.timeStamp / 1000, now()));
    if (isUsed) event.preventDefault();
    if (!isUsed || !turnsPage || names[0] === "escape") return;
    if (!document.fullscreenElement) enterFullScreen();
    else if (!hasSize(this.#size)) location.reload(); // on another screen, which the log must describe
  }

  #fail(error) {
    console.error(error);
    this.#connection.close();
    this.#end({ type: "refused", reason: "problem" });
  }

  #end(message) {
    this.#listening.abort();
    this.#notice.hidden = true;
    if (document.fullscreenElement) document.exitFullscreen();
    this.#resolve(message);
  }
}
