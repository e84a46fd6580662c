// Making fixes. Only a served page has this.
"use strict";

class Corrections {
  constructor(review) {
    Object.assign(this, { review, player: review.player, tool: "select", marks: null });
    const other = () => ({ other: Number($("other").value) });
    $("naming").onsubmit = (event) => (event.preventDefault(), $("name").blur(), this.fix("name", { name: $("name").value }));
    $("drop").onclick = () => this.fix("drop");
    $("split").onclick = () => this.fix("split");
    $("merge").onclick = () => this.fix("merge", other());
    $("swap").onclick = () => this.fix("swap", other());
    $("painting").onchange = () => this.paint();
    $("apply").onclick = () => this.apply();
    $("cancel").onclick = review.keys.escape = () => this.use("select");
    review.keys.enter = () => Boolean(this.marks) && this.apply();
    for (const button of $("tools").children) review.keys[button.title.toLowerCase()] = button.onclick = () => this.use(button.value);

    const [canvas, select] = [$("picture"), $("picture").onclick];
    canvas.onclick = (event) => this.tool === "select" && select(event);
    canvas.onpointerdown = (event) => this.tool !== "select" && event.button === 0 && this.drag(event);
    this.player.decorate = (context) => this.drawMarks(context);
    review.addEventListener("shot", () => this.showShot());
    review.addEventListener("frame", () => this.showPerson());
    this.use("select");
    if (review.shot) this.showShot();
    this.watch();
  }

  async request(path, body) {
    const response = await fetch(path, body === undefined ? {} : { method: "POST", body }).catch(() => {
      throw new Error("The server has stopped; start it again with stereoroto review --serve.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  /** What every fix says: who, where, and which result the artist was looking at. */
  fixRequest(kind, more = {}) {
    const { frame, selected, clickedEye, folder } = this.player;
    return { kind, folder, frame: this.review.shot.first + frame, eye: this.review.shot.eyes[clickedEye], person: selected, ...more };
  }

  async change(path, body) {
    const { shot } = this.review;
    try {
      this.update(shot, await this.request(`api/${shot.start}/${path}`, body));
    } catch (error) {
      this.review.notify(error.message, { bad: true });
    }
  }

  fix(kind, more) {
    return this.change("fixes", JSON.stringify(this.fixRequest(kind, more)));
  }

  async paint() {
    const [file] = $("painting").files;
    if (file && this.player.current) {
      const fixRequest = JSON.stringify(this.fixRequest("paint", { name: file.name }));
      await this.change(`paintings?${new URLSearchParams({ fixRequest })}`, file);
    }
    $("painting").value = "";
    $("painting").blur();
  }

  update(shot, row) {
    const [moved, same] = [row.folder !== shot.folder, Object.keys(row).every((name) => JSON.stringify(row[name]) === JSON.stringify(shot[name]))];
    if (same) return;
    Object.assign(shot, row);
    this.review.list.redraw();
    if (shot !== this.review.shot) return;
    if (moved) this.review.open(shot, this.player.wanted);
    else this.review.showShot();
  }

  /** The open shot may also be changed from the command line, or from another window. */
  async watch() {
    for (const shot of film.shots.filter((shot) => shot.busy || shot === this.review.shot)) {
      await this.request(`api/${shot.start}`).then((row) => this.update(shot, row), () => {});
    }
    setTimeout(() => this.watch(), film.shots.some((shot) => shot.busy) ? 1000 : 3000);
  }

  use(tool) {
    this.tool = tool;
    press("tools", tool);
    $("picture").classList.toggle("marking", tool !== "select");
    this.forget();
  }

  forget() {
    if (this.marks?.waiting) this.review.notify("");
    this.marks = null;
    $("proposal").hidden = true;
    this.player.draw();
  }

  /** A click marks a point, and a drag a box. */
  drag(down) {
    const [canvas, from] = [$("picture"), this.player.place(down)];
    const isBox = (event) => Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 6;
    this.player.go(this.player.frame);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      this.dragged = isBox(event) ? [from, this.player.place(event)] : null;
      this.player.draw();
    };
    canvas.onpointerup = (event) => {
      canvas.onpointermove = canvas.onpointerup = this.dragged = null;
      const [start, end] = [from, this.player.place(event)].map((place) => place.map((share, k) => share * this.review.shot.size[k]));
      if (this.tool === "remove" && !this.marks) this.review.select(this.player.personAt(from) ?? this.player.selected);
      const { inside = [], outside = [], box = null } = this.marks?.fixRequest ?? {};
      if (isBox(event)) this.propose({ inside: [], outside, box: [...start, ...end] });
      else if (event.altKey) this.propose({ inside, outside: [...outside, start], box });
      else this.propose({ inside: [...inside, start], outside, box: null });
    };
  }

  async propose(clicks) {
    const isNew = this.tool === "new";
    if (!isNew && this.player.selected === null) return this.review.notify("Select the person first.", { bad: true });
    const fixRequest = this.fixRequest(isNew ? "add" : this.tool, isNew ? { ...clicks, person: null } : clicks);
    const marks = (this.marks = { fixRequest, waiting: true, frame: this.player.frame, eye: this.player.clickedEye });
    $("proposal").hidden = true;
    this.review.notify("Outlining…");
    this.player.draw();
    try {
      const { path } = await this.request(`api/${this.review.shot.start}/proposals`, JSON.stringify(fixRequest));
      if (this.marks !== marks) return;
      Object.assign(marks, { path, waiting: false });
      this.review.notify("");
      $("proposal").hidden = false;
      this.player.draw();
    } catch (error) {
      if (this.marks === marks) this.forget(), this.review.notify(error.message, { bad: true });
    }
  }

  apply() {
    if (!this.marks?.path) return;
    const { fixRequest } = this.marks;
    this.use("select");
    this.change("fixes", JSON.stringify(fixRequest));
  }

  drawMarks(context) {
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.2 });
    if (this.dragged) {
      const [[left, top], [right, bottom]] = this.dragged.map((place) => place.map((share, k) => share * this.review.shot.picture[k]));
      context.strokeRect(left, top, right - left, bottom - top);
    }
    if (!this.marks) return;
    const { fixRequest, path } = this.marks;
    context.fillStyle = fixRequest.kind === "remove" ? "#ff4d4d80" : "#ffffff70";
    context.fill(new Path2D(path ?? ""), "evenodd");
    context.stroke(new Path2D(path ?? ""));
    for (const [points, colour] of [[fixRequest.inside, "#3ddc97"], [fixRequest.outside, "#ff4d4d"]]) {
      for (const point of points) {
        context.beginPath();
        context.arc(...point.map((place, k) => (place * this.review.shot.picture[k]) / this.review.shot.size[k]), 4, 0, 2 * Math.PI);
        context.fillStyle = colour;
        context.fill();
        context.stroke();
      }
    }
  }

  showShot() {
    this.review.shot.fixes.forEach(({ number, undone }, k) => {
      const onclick = () => this.change(`fixes/${number}/${undone ? "redo" : "undo"}`, "");
      $("fixes").children[k].append(element("button", { className: "link", onclick }, undone ? "Redo" : "Undo"));
    });
    this.showPerson();
  }

  showPerson() {
    const { marks, player } = this;
    const left = marks && (!player.current || marks.fixRequest.folder !== player.folder || marks.frame !== player.frame);
    if (left || (marks && marks.eye !== player.clickedEye)) this.forget();
    const person = player.current ? this.review.person(player.selected) : undefined;
    if (person === this.person && $("chosen").textContent) return;
    this.person = person;
    const others = (person ? this.review.details.people : []).filter((other) => other !== person);
    $("chosen").replaceChildren(...(person ? [swatch(person), element("span", { className: "as-typed" }, person.name)] : ["Select a person"]));
    $("person").disabled = !person;
    $("name").value = "";
    $("other").replaceChildren(...others.map((other) => new Option(other.name, other.id)));
    $("other").disabled = $("merge").disabled = $("swap").disabled = !others.length;
  }
}

new Corrections(review);
