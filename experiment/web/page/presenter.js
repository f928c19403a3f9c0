// Shows batches of cues by the rules in experiment/cues.py. It knows no task.
// Screens are timed by animation frames and keys by their events, both on the page's own clock.

const MAX_PRESSES = 100; // in one report

export const now = () => performance.now() / 1000;

export class Presenter {
  unseenTrial = null; // the next one whose stimulus has not been shown here
  #drawing;
  #frameS;
  #requestKeys;
  #surroundings;
  #deliver;
  #report = emptyReport();
  #batch = null; // until it has been reported on
  #coming = []; // its cues that have not begun
  #held = new Map(); // when each key that is down went down
  #lastFrame = 0;
  #wasAway = true; // a hidden tab gets no frames, and has dropped none
  #isStale = false;
  // Of the cue on show.
  #cue = null;
  #onset = 0;
  #items = new Map();
  #due = []; // the changes still to come, each with its index and its time from onset
  #question = null; // while it is open

  /** `surroundings(cue)` lists the requests that stand as a cue is about to begin. `deliver` takes reports. */
  constructor({ drawing, frameS, requestKeys, surroundings, deliver }) {
    this.#drawing = drawing;
    this.#frameS = frameS;
    this.#requestKeys = new Map(requestKeys);
    this.#surroundings = surroundings;
    this.#deliver = deliver;
  }

  play(batch, received) {
    this.#batch = { number: batch.batch, received };
    this.#coming = [...batch.cues];
    this.unseenTrial ??= batch.cues.at(-1).trial;
  }

  frame(frameTime) {
    // A busy page is told when the frame should have begun, which can be long before it is drawn.
    const time = Math.max(now() - frameTime > this.#frameS ? now() : frameTime, this.#lastFrame);
    this.#countDropped(time);
    const reach = time + this.#frameS / 2; // what is planned before this is nearer to no later frame
    // A frame late, because a key that went down in time may still be on its way.
    if (this.#question && time - this.#frameS > this.#deadline) {
      this.#report.timed_out = true;
      this.#close(this.#deadline);
    }
    if (this.#due.length) this.#change(time, reach);
    else if (this.#isNextDue(time, reach)) this.#begin(time);
    if (this.#isStale) this.#drawing.draw([...this.#items.values()], this.#cue.text);
    this.#isStale = false;
  }

  redraw() {
    this.#isStale = this.#cue !== null;
  }

  /** `names` are those that the key may go by. Returns whether the task has a use for the key. */
  keyDown(names, time) {
    const answers = this.#cue?.question?.answers ?? [];
    const answer = names.map((name) => answers.find(({ key }) => key === name)).find(Boolean);
    const key = answer?.key ?? names[0];
    this.#held.set(names[0], time);
    if (this.#requestKeys.has(key)) {
      this.request(this.#requestKeys.get(key));
      return true;
    }
    if (!this.#cue) return false;
    const press = { cue: this.#cue.number, key, time };
    if (answer && this.#question && time >= this.#onset && time <= this.#deadline) {
      this.#report.answer = press;
      this.#edit(answer.items);
      this.#close(time);
    } else if (this.#report.presses.length < MAX_PRESSES) {
      this.#report.presses.push(press);
    }
    return Boolean(answer);
  }

  keyUp(names) {
    this.#held.delete(names[0]);
  }

  /** Unlike `request`, this leaves the question on show open. */
  queueRequest(kind) {
    if (!this.#report.requests.includes(kind)) this.#report.requests.push(kind);
  }

  request(kind) {
    this.queueRequest(kind);
    if (kind === "focus_lost") {
      this.#held.clear(); // their release goes to another window
      this.#wasAway = true;
    }
    if (this.#question && this.#cue.ended_by.includes(kind)) {
      [this.#question, this.#due] = [null, []];
      this.#finish();
    }
  }

  /** The page is going. Says what has been shown so far, so that no unseen trial is counted as seen. */
  leave() {
    if (!this.#batch) return;
    this.#report.leaving = true;
    [this.#question, this.#due] = [null, []];
    this.#finish();
  }

  get #deadline() {
    return this.#onset + (this.#question.deadline_s ?? Infinity);
  }

  #isNextDue(time, reach) {
    if (!this.#batch || !this.#coming.length || time < this.#batch.received) return false;
    return !this.#cue || Boolean(this.#cue.question) || reach >= this.#onset + this.#cue.duration_s;
  }

  #begin(time) {
    const cue = this.#coming[0];
    for (const kind of this.#surroundings(cue)) {
      if (cue.withheld_by.includes(kind)) this.request(kind);
    }
    if (cue.withheld_by.some((kind) => this.#report.requests.includes(kind))) {
      this.#finish();
      return;
    }
    this.#cue = this.#coming.shift();
    [this.#onset, this.#question, this.#items] = [time, cue.question, new Map()];
    this.#edit(cue.items);
    this.unseenTrial = cue.is_stimulus ? cue.trial + 1 : Math.max(this.unseenTrial, cue.trial);
    this.#due = cue.changes.map((change, index) => ({ index, atS: change.at_s }));
    this.#report.shown.push({ cue: cue.number, time });
    if (cue.question) this.#report.held = [...this.#held.keys()].filter((key) => this.#held.get(key) < time);
    document.body.dataset.showing = cue.is_stimulus ? "stimulus" : cue.question ? "page" : "wait";
    const standing = this.#report.requests.find((kind) => cue.ended_by.includes(kind));
    if (standing) this.request(standing);
  }

  #change(time, reach) {
    while (this.#due.length && this.#onset + this.#due[0].atS <= reach) {
      const { index, atS } = this.#due.shift();
      this.#edit(this.#cue.changes[index].items);
      this.#report.shown.push({ cue: this.#cue.number, time, change: index, planned_s: atS });
    }
  }

  #edit(edits) {
    for (const [name, item] of edits) {
      if (item === null) this.#items.delete(name);
      else this.#items.set(name, item);
    }
    this.#isStale = true;
  }

  /** End the question at this time, and hurry or drop the changes that are still to come. */
  #close(time) {
    const hurryS = this.#question.hurry_s;
    const hurried = ({ index }, place) => ({ index, atS: time - this.#onset + (place + 1) * hurryS });
    this.#due = hurryS === null ? [] : this.#due.map(hurried);
    this.#question = null;
    this.#finish();
  }

  #finish() {
    const { number, received } = this.#batch;
    const report = this.#report;
    const sent = Math.max(now(), this.#lastFrame); // browsers round the two apart
    [this.#batch, this.#report] = [null, emptyReport()];
    document.body.dataset.showing = "wait";
    this.#deliver({ type: "report", batch: number, received, sent, ...report });
  }

  #countDropped(time) {
    const dropped = this.#wasAway ? 0 : Math.max(0, Math.round((time - this.#lastFrame) / this.#frameS) - 1);
    [this.#lastFrame, this.#wasAway] = [time, false];
    if (this.#question && this.#cue.is_stimulus) this.#report.dropped_frames += dropped;
    else if (this.#cue && !this.#cue.text) this.#report.dropped_elsewhere += dropped;
  }
}

function emptyReport() {
  return { shown: [], presses: [], requests: [], held: [], dropped_frames: 0, dropped_elsewhere: 0 };
}
