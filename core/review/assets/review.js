// The page: which shot is open, its panels, and the keys.
"use strict";

class Review extends EventTarget {
  constructor() {
    super();
    this.player = new Player(() => this.showFrame(), (error) => this.blank(error.message));
    this.timeline = new Timeline((frame) => this.player.go(frame), (person) => this.select(person));
    this.list = new ShotList((shot) => this.open(shot));
    const step = (by) => (event) => this.player.go(this.player.wanted + by * (event.shiftKey ? 10 : 1));
    this.keys = {
      arrowleft: ($("back").onclick = step(-1)),
      arrowright: ($("on").onclick = step(1)),
      arrowup: () => this.list.step(-1),
      arrowdown: () => this.list.step(1),
      home: () => this.player.go(0),
      end: () => this.player.go(Infinity),
      " ": ($("play").onclick = () => this.player.go(this.player.wanted, { playing: !this.player.playing })),
      d: ($("next-doubt").onclick = () => this.nextDoubt()),
      e: () => this.look({ eye: 1 - this.player.eye }),
    };
    [...$("views").children].forEach((button, k) => {
      this.keys[k + 1] = button.onclick = () => this.look({ view: button.value });
    });
    for (const button of $("eyes").children) button.onclick = () => this.look({ eye: Number(button.value) });
    $("picture").onclick = (event) => this.select(this.player.personAt(this.player.place(event)));
    document.onkeydown = (event) => this.key(event);
    this.look({});
    const named = film.shots.find((shot) => `#${shot.start}` === location.hash);
    if (film.shots.length) this.open(named ?? film.shots[0]);
    else this.blank("No shots have been found yet.");
  }

  key(event) {
    const action = this.keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    if (action(event) !== false) event.preventDefault();
  }

  /** With no frame, at the start of its gravest doubt. */
  async open(shot, frame) {
    const turn = (this.opening = {});
    if (shot !== this.shot) this.player.selected = null;
    Object.assign(this, { shot, details: null });
    history.replaceState(null, "", `#${shot.start}`);
    this.list.mark(shot);
    this.player.close();
    this.look({});
    this.showShot();
    this.blank(shot.folder ? "Loading…" : shot.why || "This shot has not been run yet.");
    if (!shot.folder) return;
    try {
      const details = await load(`shots/${shot.folder}/shot.js`);
      if (this.opening !== turn) return;
      this.details = details;
      if (!this.person(this.player.selected)) this.player.selected = null;
      this.showShot();
      const gravest = details.doubts.toSorted((a, b) => b.weight - a.weight)[0];
      this.player.open(shot, details, frame ?? gravest?.first ?? 0);
    } catch (error) {
      if (this.opening === turn) this.blank(error.message);
    }
  }

  person(id) {
    return this.details?.people.find((person) => person.id === id);
  }

  select(id) {
    this.player.selected = id;
    this.look({});
  }

  look(changes) {
    Object.assign(this.player, changes);
    const isMono = this.shot?.eyes.length !== 2;
    if (isMono) Object.assign(this.player, { eye: 0, view: this.player.view === "anaglyph" ? "overlay" : this.player.view });
    for (const button of document.querySelectorAll("#eyes [value='1'], #views [value=anaglyph]")) button.disabled = isMono;
    press("views", this.player.view);
    press("eyes", this.player.clickedEye);
    this.player.draw();
    if (this.player.current) this.showFrame();
  }

  nextDoubt() {
    const doubts = this.details?.doubts ?? [];
    const doubt = doubts.find(({ first }) => first > this.player.wanted) ?? doubts[0];
    if (doubt) this.visit(doubt);
  }

  visit(doubt) {
    this.player.selected = doubt.person || null;
    this.player.go(doubt.first);
  }

  blank(message) {
    Object.assign($("blank"), { textContent: message, hidden: !message });
    if (message) $("picture").hidden = true;
  }

  notify(message, { bad = false } = {}) {
    Object.assign($("notice"), { textContent: message, hidden: !message, className: bad ? "bad" : "" });
  }

  showShot() {
    const { shot, details } = this;
    const last = shot.first + shot.length - 1;
    $("shot-name").textContent = shot.name;
    $("shot-facts").textContent = `${shot.first}–${last} · ${shot.timecode}${shot.locked ? " · locked" : ""}`;
    $("frame").value = $("timecode").value = "";
    $("order").replaceChildren();
    if (shot.busy) this.notify("Recomputing this shot…");
    else this.notify(shot.folder && shot.why ? `This result is ${shot.state === "failed" ? "an older one. The last run failed" : "stale"}: ${shot.why}` : "", { bad: true });
    this.timeline.open(details, shot.length);
    $("doubts").replaceChildren(...(details?.doubts ?? []).map((doubt) => this.doubtRow(doubt)));
    $("fixes").replaceChildren(
      ...shot.fixes.map((fix) =>
        element("li", { className: fix.undone ? "undone" : "" }, element("span", {}, fix.summary), ...(fix.lost ? [chip("finds nobody")] : [])),
      ),
    );
    $("stale").replaceChildren(...shot.stale_exports.map((where) => element("li", {}, element("span", {}, where))));
    if (this.player.current) this.showFrame();
    this.dispatchEvent(new Event("shot"));
  }

  doubtRow(doubt) {
    const frames = [...new Set([doubt.first, doubt.last])].map((frame) => frame + this.shot.first).join("–");
    const person = this.person(doubt.person) ?? { name: "Someone with no matte", colour: "transparent" };
    const parts = [swatch(person), chip(doubt.reason), element("small", {}, frames)];
    return element("li", {}, element("button", { title: person.name, onclick: () => this.visit(doubt) }, ...parts));
  }

  showFrame() {
    const { frame, playing, selected, facts } = this.player;
    this.blank("");
    $("frame").value = this.shot.first + frame;
    $("timecode").value = facts.timecode;
    $("play").ariaPressed = playing;
    this.timeline.show(frame);
    const inView = this.details.people.filter((person) => person.rank[frame] >= 0);
    const rows = inView.sort((a, b) => a.rank[frame] - b.rank[frame]).map((person) => {
      const confidence = person.confidence[frame];
      const figure = element("small", { className: confidence < film.doubtful ? "doubtful" : "", title: "Confidence" }, `${confidence}%`);
      const choice = { ariaPressed: person.id === selected, onclick: () => this.select(person.id === selected ? null : person.id) };
      return element("li", {}, element("button", choice, swatch(person), element("span", {}, person.name), figure));
    });
    $("order").replaceChildren(...rows);
    this.dispatchEvent(new Event("frame"));
  }
}

const review = new Review();
