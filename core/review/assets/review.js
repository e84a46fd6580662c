// The page: which shot is open, how it is looked at, and its panels.
"use strict";

class Review extends EventTarget {
  constructor() {
    super();
    Object.assign(this, { selected: null, eye: 0, keys: new Keys() });
    this.player = new Player(() => this.showPicture(), (error) => this.fail(error));
    this.viewport = new Viewport(() => this.painter?.draw(), (place) => this.player.folder && this.select(this.painter.personAt(place)));
    this.painter = new Painter(this);
    this.timeline = new Timeline((frame) => this.player.go(frame), (person) => this.select(person));
    this.list = new ShotList((shot) => this.open(shot));
    $("dismiss-notice").onclick = () => this.notify("");
    window.onhashchange = () => this.follow();
    this.bindKeys();
    this.look({});
  }

  bindKeys() {
    const { keys, player, viewport, list } = this;
    const button = (id, action) => ($(id).onclick = action);
    const step = (by) => (event) => player.go(player.wanted + by * (event.shiftKey ? 10 : 1));
    const group = (id, action) => Object.fromEntries([...$(id).children].map((one) => [one.title.toLowerCase(), (one.onclick = () => one.disabled || action(one.value))]));
    keys.bind("frame, or ten with Shift", { arrowleft: button("back", step(-1)), arrowright: button("on", step(1)) });
    keys.bind("first and last frame", { home: () => player.go(0), end: () => player.go(Infinity) });
    keys.bind("shot", { arrowup: () => list.step(-1), arrowdown: () => list.step(1) });
    keys.bind("play", { " ": button("play", () => player.go(player.wanted, { playing: !player.playing })) });
    keys.bind("next doubt, or with Shift the one before", { d: button("next-doubt", (event) => this.nextDoubt(event.shiftKey ? -1 : 1)) });
    keys.bind([...$("views").children].map((one) => one.textContent.toLowerCase()).join(", "), group("views", (view) => this.look({ view })));
    keys.bind([...$("layers").children].map((one) => one.textContent.toLowerCase()).join(", "), group("layers", (layer) => this.look({ layer })));
    group("eyes", (eye) => this.look({ eye: Number(eye) }));
    if (film.stereo) keys.bind("other eye", { e: () => this.look({ eye: 1 - this.eye }) });
    keys.bind("fit, and 1:1", { f: button("fit", () => viewport.fit()), z: button("actual", () => viewport.zoomTo(1)) });
    keys.bind("zoom", { "-": () => viewport.zoomTo(viewport.zoom / 2), "+": () => viewport.zoomTo(viewport.zoom * 2) });
    keys.explain("zoom, and pan", "Wheel", "Drag");
    keys.bind("cancel, or put a message away", { escape: () => (this.notify(""), this.dispatchEvent(new Event("escape")), false) });
  }

  /** Opens what the address names: a shot, and after a slash a frame's number. */
  follow() {
    const [name, frame] = location.hash.slice(1).split("/");
    const named = film.shots.find((shot) => encodeURIComponent(shot.name) === name) ?? film.shots.find((shot) => String(shot.start) === name);
    if (!film.shots.length) return this.blank("No shots have been found yet.");
    this.open(named ?? film.shots[0], named && /^-?\d+$/.test(frame) ? frame - named.first : undefined);
  }

  /** With no frame, at its gravest doubt. A new result of the open shot leaves the panels as they are until it is there. */
  async open(shot, frame) {
    const turn = (this.opening = {});
    if (shot !== this.shot || !shot.folder) {
      Object.assign(this, { shot, details: null, selected: null, visited: null });
      history.replaceState(null, "", `#${encodeURIComponent(shot.name)}`);
      this.list.mark(shot);
      this.player.close();
      this.viewport.open(shot);
      this.notify("");
      this.look({});
      this.showShot();
      this.blank(shot.folder ? "Loading…" : shot.why || "This shot has not been run yet.");
    }
    try {
      const details = shot.folder && (await load(`shots/${shot.folder}/shot.js`));
      if (this.opening !== turn || !details) return;
      if (!this.player.folder) this.showResult(details);
      const gravest = this.openDoubts.toSorted((a, b) => b.weight - a.weight)[0];
      this.player.open(shot, details, frame ?? (this.player.shot ? this.player.wanted : gravest?.at ?? 0));
    } catch (error) {
      if (this.opening === turn) this.fail(error);
    }
  }

  person(id) {
    return this.details?.people.find((person) => person.id === id);
  }

  select(id) {
    this.selected = id;
    if (this.player.folder) this.showFrame();
  }

  /** Changes the view or the eye, or turns a layer on or off. */
  look({ view = this.painter.view, eye = this.eye, layer }) {
    const { player } = this;
    const isMono = this.shot?.eyes.length !== 2;
    if (layer && !player.layers.delete(layer)) player.layers.add(layer);
    this.painter.view = view = isMono && view === "anaglyph" ? "overlay" : view;
    player.layers[view === "anaglyph" ? "add" : "delete"]("anaglyph");
    this.eye = isMono ? 0 : eye;
    const shownEye = view === "anaglyph" ? 0 : this.eye;
    if (player.eye !== shownEye) Object.assign(player, { eye: shownEye, still: null });
    for (const button of document.querySelectorAll("#eyes [value='1'], #views [value=anaglyph]")) button.disabled = isMono;
    for (const button of $("layers").children) button.ariaPressed = player.layers.has(button.value);
    press("views", view);
    press("eyes", player.eye);
    $("backings").hidden = view !== "over";
    $("wiping").hidden = !player.layers.has("wipe");
    player.go(player.wanted, { playing: player.playing });
    player.folder ? this.showFrame() : this.painter.draw();
  }

  get openDoubts() {
    return this.details?.doubts.filter((_, k) => !this.shot.dismissed.includes(k)) ?? [];
  }

  /** The doubt that this frame is shown for: the one last visited, or else the gravest. */
  get doubt() {
    const here = this.openDoubts.filter(({ first, last }) => first <= this.player.frame && this.player.frame <= last);
    return here.includes(this.visited) ? this.visited : here.sort((a, b) => b.weight - a.weight)[0];
  }

  /** Doubts that start together are visited one by one. */
  nextDoubt(step) {
    const doubts = this.openDoubts.toSorted((a, b) => a.at - b.at);
    if (step < 0) doubts.reverse();
    const { wanted } = this.player;
    const place = this.visited?.at === wanted ? doubts.indexOf(this.visited) : -1;
    const doubt = (place < 0 ? doubts.find(({ at }) => (at - wanted) * step >= 0) : doubts[place + 1]) ?? doubts[0];
    if (doubt) this.visit(doubt);
  }

  visit(doubt) {
    this.visited = doubt;
    this.select(doubt.person || null);
    this.player.go(doubt.at);
    if (doubt.box) this.viewport.reveal(doubt.box);
  }

  blank(message) {
    Object.assign($("blank"), { textContent: message, hidden: !message });
  }

  fail(error) {
    this.player.folder ? this.notify(error.message, { bad: true }) : this.blank(error.message);
  }

  notify(message, { bad = false } = {}) {
    Object.assign($("notice"), { hidden: !message, className: bad ? "bad" : "" }).firstElementChild.textContent = message;
  }

  /** What is to be said of the shot's result, and the word that gives it its colour. */
  get standing() {
    const { busy, trouble, folder, why, state, sent_back } = this.shot;
    if (busy) return [trouble ? `Waiting: ${trouble}` : "Recomputing this shot…", "recomputing"];
    if (trouble) return [`The fix is kept, but could not be computed: ${trouble}`, "failed"];
    if (folder && state === "failed") return [`This result is an older one. The last run failed: ${why}`, "failed"];
    if (sent_back) return [`Sent back: ${sent_back}`, "sent back"];
    return [folder && why ? `This result is stale: ${why}` : "", "stale"];
  }

  /** The panels change with the picture, since a fix is chosen in the one and made on the result that the other shows. */
  showPicture() {
    const { folder, shot, details } = this.player;
    folder === shot.folder && details !== this.details ? this.showResult(details) : this.showFrame();
  }

  showResult(details) {
    Object.assign(this, { details, visited: null });
    if (!this.person(this.selected)) this.selected = null;
    this.showShot();
  }

  showShot() {
    const { shot, details } = this;
    const [words, kind] = this.standing;
    $("shot-name").textContent = $("shot-name").title = shot.name;
    $("shot-facts").textContent = `${frameSpan(shot.first, shot.first + shot.length - 1)} · ${shot.timecode}`;
    $("verdict").replaceChildren(...(shot.locked ? [chip("approved")] : []));
    Object.assign($("standing"), { textContent: words, hidden: !words }).style.setProperty("--tint", STATE_COLOURS[kind] ?? RED);
    $("layers").querySelector("[value=wipe]").disabled = !shot.earlier;
    if (!details) ($("frame").value = $("timecode").value = $("quality").value = ""), $("order").replaceChildren(), ($("meaning").hidden = true);
    this.timeline.open(details, shot);
    $("doubts").replaceChildren(...(details?.doubts ?? []).map((doubt, k) => this.doubtRow(doubt, shot.dismissed.includes(k))));
    $("fixes").replaceChildren(...shot.fixes.map((fix) => this.fixRow(fix)));
    $("stale").replaceChildren(...shot.stale_exports.map((where) => element("li", {}, element("span", {}, where))));
    this.dispatchEvent(new Event("shot"));
    if (this.player.folder) this.showFrame();
  }

  doubtRow(doubt, isDismissed) {
    const person = this.person(doubt.person) ?? { name: "Someone with no matte", colour: "transparent" };
    const parts = [swatch(person), chip(doubt.reason), element("small", {}, frameSpan(doubt.first + this.shot.first, doubt.last + this.shot.first))];
    return element("li", { className: isDismissed ? "dismissed" : "" }, element("button", { title: person.name, onclick: () => this.visit(doubt) }, ...parts));
  }

  fixRow({ summary, undone, lost, reach }) {
    const reached = reach && !undone ? [element("small", { className: "reach" }, `reached ${frameSpan(...reach)}`)] : [];
    return element("li", { className: undone ? "undone" : "" }, element("span", {}, summary, ...reached), ...(lost ? [chip("finds nobody")] : []));
  }

  showFrame() {
    const { player, selected, doubt, shot } = this;
    const { frame, playing, still } = player;
    this.blank("");
    this.painter.draw();
    $("frame").value = shot.first + frame;
    $("timecode").value = player.timecode;
    $("quality").value = !still ? "proxy" : ["parts", "splines"].some((layer) => player.layers.has(layer) && !still[layer]) ? "working…" : "source";
    $("play").ariaPressed = playing;
    clearTimeout(this.addressing); // A browser allows only so many changes of address.
    this.addressing = setTimeout(() => this.shot === shot && history.replaceState(null, "", `#${encodeURIComponent(shot.name)}/${shot.first + frame}`), 150);
    this.timeline.show(frame);
    $("meaning").hidden = !doubt;
    if (doubt) $("meaning").firstElementChild.replaceChildren(chip(doubt.reason), ` ${doubt.person ? `${this.person(doubt.person).name}: ` : ""}${film.meanings[doubt.reason]}`);
    this.details.doubts.forEach((one, k) => ($("doubts").children[k].firstChild.ariaPressed = one === doubt));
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
addEventListener("DOMContentLoaded", () => review.follow());
