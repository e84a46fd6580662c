// Talking to the server: changes, verdicts, and what others have changed. Only a served page has this.
"use strict";

class Desk {
  constructor(review) {
    Object.assign(this, { review, changes: film.changes, working: false, lost: false });
    this.shots = new Map(film.shots.map((shot) => [shot.start, shot]));
    this.on("approve", () => this.approve());
    this.on("reopen", () => this.judge("reopen", $("reopen")));
    this.on("dismiss", () => this.judgeDoubt(review.doubt, $("dismiss")));
    $("send-back").onclick = () => $("send-back").disabled || ((($("noting").hidden = false), ($("note").value = review.shot.sent_back ?? ""), $("note").focus()));
    $("noting").onsubmit = async (event) => {
      event.preventDefault();
      if (await this.judge("send back", event.submitter, { note: $("note").value })) $("noting").hidden = true;
    };
    $("keep").onclick = () => ($("noting").hidden = true);
    const once = (id) => (event) => event.repeat || $(id).click();
    review.keys.bind("approve, and go to the next shot", { y: once("approve") });
    review.keys.bind("send back with a note", { b: once("send-back") });
    review.keys.bind("dismiss the doubt", { x: once("dismiss") });
    review.addEventListener("shot", () => this.showShot());
    review.addEventListener("escape", $("keep").onclick);
    setTimeout(() => this.watch(), 500);
  }

  /** The second click of a double click is none. */
  on(button, action) {
    (button instanceof Element ? button : $(button)).onclick = (event) => event.detail > 1 || action(event);
  }

  /** Makes one change at a time, with its button busy meanwhile, and tells whether it was made. */
  async change(button, path, body) {
    const { shot, player } = this.review;
    if (this.working || !player.folder) return false;
    this.working = button.ariaBusy = true;
    try {
      this.update(await (await request(`api/${shot.start}/${path}`, body)).json());
      this.review.notify("");
      return true;
    } catch (error) {
      this.review.notify(error.message, { bad: true });
      return false;
    } finally {
      [this.working, button.ariaBusy, this.changed] = [false, null, performance.now()];
    }
  }

  judge(kind, button, more = {}) {
    return this.change(button, "verdicts", JSON.stringify({ kind, folder: this.review.player.folder, ...more }));
  }

  judgeDoubt(doubt, button) {
    const place = this.review.details?.doubts.indexOf(doubt);
    if (place >= 0) this.judge(this.review.shot.dismissed.includes(place) ? "restore" : "dismiss", button, { doubt: place });
  }

  async approve() {
    const { list, shot } = this.review;
    const next = list.after(shot);
    if ((await this.judge("approve", $("approve"))) && next && this.review.shot === shot) this.review.open(next);
  }

  update(row) {
    const shot = this.shots.get(row.start);
    if (Object.keys(row).every((name) => JSON.stringify(row[name]) === JSON.stringify(shot[name]))) return;
    const isNew = row.folder !== shot.folder;
    Object.assign(shot, row);
    this.review.list.arrange();
    if (shot === this.review.shot) isNew ? this.review.open(shot) : this.review.showShot();
  }

  /** Shots are also changed from other windows, and from the command line. */
  async watch() {
    const { shot } = this.review;
    const asked = performance.now();
    try {
      const { changes, rows } = await (await request(`api/${shot.start}/news/${this.changes}`)).json();
      // News that a change of our own has overtaken is asked for again.
      if (!this.working && !(this.changed > asked)) (this.changes = changes), rows.forEach((row) => this.update(row));
      if (this.lost) this.review.notify("");
      this.lost = false;
    } catch (error) {
      if (shot && !this.lost) this.review.notify(error.message === "Not Found" ? STOPPED : error.message, { bad: true });
      if (shot?.busy) (shot.busy = false), this.review.showShot(), this.review.list.arrange();
      this.lost = true;
    }
    setTimeout(() => this.watch(), shot?.busy ? 400 : 1500);
  }

  showShot() {
    const { shot, details } = this.review;
    if (shot !== this.shot) $("noting").hidden = true;
    this.shot = shot;
    $("approve").disabled = !shot.folder || shot.busy;
    $("approve").hidden = shot.locked;
    $("send-back").disabled = !shot.folder;
    $("reopen").hidden = !shot.locked && !shot.sent_back;
    details?.doubts.forEach((doubt, k) => {
      const button = element("button", { className: "link" }, shot.dismissed.includes(k) ? "Restore" : "×");
      button.ariaLabel = shot.dismissed.includes(k) ? null : `Dismiss ${doubt.reason}`;
      this.on($("doubts").children[k].appendChild(button), () => this.judgeDoubt(doubt, button));
    });
  }
}

const desk = new Desk(review);
