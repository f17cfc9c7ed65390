// The line to Python. Streamlit delivers only the latest message, and none while the server is
// away. So every message carries the whole state, and is sent again until a scene answers it.

const RESEND_MS = 1500;

export class Line {
  work = () => null;
  onChange = () => {};
  #client = Math.random().toString(36).slice(2);
  #count = 0;
  #subject = {};
  #unanswered = null;
  #timer = null;

  constructor(map) {
    this.map = map;
  }

  // A command is waiting for its answer. Nothing may be sent until then: it would overtake it.
  get isBusy() {
    return Boolean(this.#unanswered?.isCommand);
  }

  get state() {
    if (!this.#unanswered) return "idle";
    return this.#unanswered.attempt > 2 ? "offline" : "sending";
  }

  get hasUnsentWork() {
    return Boolean(this.#unanswered?.work);
  }

  // Send a command, and wait for its answer.
  ask(command, details = {}) {
    this.#send({ command, isCommand: true, work: this.work(), ...details });
  }

  // Send news that a later message may replace.
  tell(command, { withWork = this.hasUnsentWork } = {}) {
    this.#send(withWork ? { command: "edit", work: this.work() } : { command });
  }

  // Take note of a scene, and say whether it answers a command.
  hear(scene) {
    this.#subject = scene.subject;
    if (!this.#unanswered || scene.answered !== this.#unanswered.id) return false;
    const { isCommand } = this.#unanswered;
    clearTimeout(this.#timer);
    this.#unanswered = null;
    return Boolean(isCommand);
  }

  #send(message) {
    if (this.isBusy) return;
    const view = this.map.getBounds();
    this.#unanswered = {
      ...message,
      id: `${this.#client}-${++this.#count}`,
      subject: this.#subject,
      bounds: [view.getWest(), view.getSouth(), view.getEast(), view.getNorth()],
      attempt: this.#unanswered?.attempt ?? 0,
    };
    this.#transmit();
  }

  #transmit() {
    Streamlit.setComponentValue({ ...this.#unanswered });
    this.onChange();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#unanswered.attempt++;
      this.#transmit();
    }, RESEND_MS);
  }
}
