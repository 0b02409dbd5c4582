// Sends drafts to the server and keeps the lease. What the server has not confirmed yet is kept in the tab.

const TYPING_PAUSE = 600;
const RETRY = 3000;
const TIME_OUT = 10_000;
const HEARTBEAT = 60_000;
// A tab that nobody uses must let its case go.
const IDLE = 15 * 60_000;

let lastActive = Date.now();
for (const type of ["keydown", "pointermove", "pointerdown", "wheel"]) {
  addEventListener(type, () => (lastActive = Date.now()), { passive: true });
}

export class Saver {
  constructor(bench, onRefusal) {
    this.url = bench.dataset.draftUrl;
    // By review, as on the server: after a lapsed lease the case comes back in another seat.
    this.key = `draft:${bench.dataset.user}:${bench.dataset.review}`;
    this.token = bench.querySelector("[name=csrfmiddlewaretoken]").value;
    this.status = bench.querySelector("#saved");
    this.onRefusal = onRefusal;
    if ("leased" in bench.dataset) this.heartbeat = setInterval(() => this.beat(), HEARTBEAT);
  }

  get unsent() {
    return sessionStorage.getItem(this.key);
  }

  keep(answer) {
    sessionStorage.setItem(this.key, JSON.stringify(answer));
    this.status.textContent = "Saving…";
    this.sendAfter(TYPING_PAUSE);
  }

  sendAfter(delay) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), delay);
  }

  // One request at a time, so that an older draft never lands on top of a newer one.
  async send() {
    const answer = this.unsent;
    if (this.sending || this.held || !answer) return;
    this.sending = true;
    const response = await this.post({ answer });
    this.sending = false;
    if (this.held) return;
    if (response?.ok && this.unsent === answer) {
      sessionStorage.removeItem(this.key);
      this.status.textContent = "Draft saved";
    } else if (response?.ok) {
      this.send();
    } else if (response?.status < 500) {
      this.status.textContent = "Kept in this tab";
      this.onRefusal(response.status, await response.text());
    } else {
      this.status.textContent = "Offline, retrying";
      this.sendAfter(RETRY);
    }
  }

  async beat() {
    if (this.held || Date.now() - lastActive > IDLE) return;
    const response = await this.post({});
    if (!this.held && response?.status >= 400 && response.status < 500) this.onRefusal(response.status, await response.text());
  }

  post(fields, url = this.url, patience = TIME_OUT) {
    const headers = { "X-CSRFToken": this.token, "HX-Request": "true" };
    const request = { method: "POST", headers, body: new URLSearchParams(fields), signal: AbortSignal.timeout(patience) };
    return fetch(url, request).catch(() => undefined);
  }

  // While a submit is on its way, a draft could only arrive too late.
  hold() {
    this.held = true;
  }

  resume() {
    this.held = false;
    this.sendAfter(RETRY);
  }

  finish() {
    this.hold();
    clearInterval(this.heartbeat);
    sessionStorage.removeItem(this.key);
  }
}
