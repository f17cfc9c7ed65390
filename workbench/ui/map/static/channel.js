// The channel carries messages to Python. Streamlit delivers only the latest one, and none while the
// server is away. So every message carries the whole state, and is resent until a scene answers it.

const TICK_MS = 1500;
const LONGEST_WAIT_TICKS = 8;

// A message makes Streamlit drop the run that it is in and start again. So the waits grow, or a busy
// server would never get to the end of a run.
const isDue = (ticks) => ticks === 1 || ticks === 3 || (ticks + 1) % LONGEST_WAIT_TICKS === 0;

export class Channel {
  getDraft = () => null; // the editor sets this, to supply the label being drawn
  onChange = () => {};
  #clientId = Math.random().toString(36).slice(2);
  #messageCount = 0;
  #subject = {};
  #unanswered = null;
  #resendTimer = null;

  constructor(map) {
    this.map = map;
  }

  // A command is waiting for its answer. Nothing may be sent until then: it would overtake it.
  get isBusy() {
    return Boolean(this.#unanswered?.isCommand);
  }

  get state() {
    if (!this.#unanswered) return "idle";
    return this.#unanswered.ticks > 2 ? "offline" : "sending";
  }

  get hasUnsentDraft() {
    return Boolean(this.#unanswered?.draft);
  }

  // Send a command, and wait for its answer.
  request(command, details = {}) {
    this.#post({ command, isCommand: true, draft: this.getDraft(), ...details });
  }

  // Send news that a later message may replace.
  send(command, { withDraft = this.hasUnsentDraft } = {}) {
    this.#post(withDraft ? { command: "edit", draft: this.getDraft() } : { command });
  }

  // Take note of a scene, and say whether it answers a command.
  receive(scene) {
    this.#subject = scene.subject;
    if (!this.#unanswered || scene.answered !== this.#unanswered.id) return false;
    const { isCommand } = this.#unanswered;
    clearInterval(this.#resendTimer);
    this.#unanswered = null;
    return Boolean(isCommand);
  }

  #post(message) {
    if (this.isBusy) return;
    const view = this.map.getBounds();
    this.#unanswered = {
      ...message,
      id: `${this.#clientId}-${++this.#messageCount}`,
      subject: this.#subject,
      bounds: [view.getWest(), view.getSouth(), view.getEast(), view.getNorth()],
      ticks: this.#unanswered?.ticks ?? 0,
    };
    this.#transmit();
    this.onChange();
    clearInterval(this.#resendTimer);
    this.#resendTimer = setInterval(() => this.#tick(), TICK_MS);
  }

  #tick() {
    if (isDue(++this.#unanswered.ticks)) this.#transmit();
    this.onChange();
  }

  #transmit() {
    Streamlit.setComponentValue({ ...this.#unanswered });
  }
}
