// Making fixes. Only a served page has this.
"use strict";

class Corrections {
  static UNNAMED = "a prop"; // Until the artist has named it.

  constructor(review, desk) {
    Object.assign(this, { review, desk, player: review.player, tool: "select", marks: null, applied: null });
    const choices = () => ({ other: Number($("other").value), onward: $("onward").checked });
    for (const kind of ["drop", "split", "merge", "swap"]) desk.on(kind, () => this.fix($(kind), this.fixRequest(kind, choices())));
    $("naming").onsubmit = async (event) => {
      event.preventDefault();
      if (await this.fix(event.submitter, this.fixRequest("name", { name: $("name").value }))) ($("name").value = ""), $("name").blur();
    };
    $("painting").onchange = () => this.paint();
    desk.on("accept", () => this.accept(review.doubt));
    $("proposal").onsubmit = (event) => (event.preventDefault(), this.apply());
    $("cancel").onclick = () => this.use("select");
    const tools = [...$("tools").children].map((button) => [button.title.toLowerCase(), (button.onclick = () => review.shot?.locked || this.use(button.value))]);
    review.keys.bind("select, add, remove, missed person, prop", Object.fromEntries(tools));
    review.keys.explain("leave something out of a region", "Alt", "Click");
    review.keys.explain("pan while marking", "Right drag");
    review.keys.bind("apply the region", { enter: () => Boolean(this.marks?.path) && $("proposal").requestSubmit() });
    review.viewport.grab = (down) => this.tool !== "select" && this.player.folder && this.drag(down);
    review.painter.decorate = () => this.drawMarks();
    review.addEventListener("shot", () => this.showShot());
    review.addEventListener("frame", () => this.showPerson());
    review.addEventListener("escape", $("cancel").onclick);
    this.use("select");
  }

  /** What every fix says: who, where, and which result the artist was looking at. */
  fixRequest(kind, more = {}) {
    const [{ frame, eye, folder }, { shot, selected }] = [this.player, this.review];
    return { kind, folder, frame: shot.first + frame, eye: shot.eyes[eye], person: selected, ...more };
  }

  fix(button, fixRequest) {
    return this.desk.change(button, "fixes", JSON.stringify(fixRequest));
  }

  accept({ at, box }) {
    const { first, eyes } = this.review.shot;
    this.fix($("accept"), this.fixRequest("add", { person: null, frame: first + at, eye: eyes[0], box }));
  }

  async paint() {
    const [file] = $("painting").files;
    const fixRequest = JSON.stringify(this.fixRequest("paint", { name: file?.name }));
    if (file) await this.desk.change($("painting").parentElement, `paintings?${new URLSearchParams({ fixRequest })}`, file);
    $("painting").value = "";
  }

  use(tool) {
    this.tool = tool;
    press("tools", tool);
    $("marks").classList.toggle("marking", tool !== "select");
    $("prop-name").hidden = $("prop-name").disabled = tool !== "prop";
    this.forget();
  }

  forget() {
    this.marks = null;
    $("proposal").hidden = true;
    this.review.painter.draw();
  }

  /** A click marks a point, and a drag a box. Each refines what is marked already. */
  drag(down) {
    const { viewport, painter } = this.review;
    const from = viewport.place(down);
    this.player.go(this.player.frame);
    const stretch = (event) => ((this.dragged = [...from, ...viewport.place(event)]), painter.draw());
    return viewport.follow(down, stretch, (event, isBox) => {
      this.dragged = null;
      if (this.tool === "remove" && !this.marks) this.review.select(painter.personAt(from) ?? this.review.selected);
      const { inside = [], outside = [], box = null } = this.marks?.fixRequest ?? {};
      if (isBox) this.propose({ inside: [], outside, box: [...from, ...viewport.place(event)] });
      else if (event.altKey) this.propose({ inside, outside: [...outside, from], box });
      else this.propose({ inside: [...inside, from], outside, box });
    });
  }

  async propose(clicks) {
    const { review, tool } = this;
    const isNew = tool === "new" || tool === "prop";
    if (!isNew && review.selected === null) return review.notify("Select the person first.", { bad: true });
    const fixRequest = this.fixRequest(tool === "new" ? "add" : tool, isNew ? { ...clicks, person: null, name: Corrections.UNNAMED } : clicks);
    const before = this.marks;
    const marks = (this.marks = { fixRequest, path: before?.path });
    Object.assign($("apply"), { ariaBusy: true, disabled: true });
    $("proposal").hidden = false;
    review.painter.draw();
    try {
      marks.path = (await (await request(`api/${review.shot.start}/proposals`, JSON.stringify(fixRequest))).json()).path;
      review.notify("");
    } catch (error) {
      if (this.marks !== marks) return;
      before?.path ? (this.marks = before) : this.forget();
      review.notify(error.message, { bad: true });
    }
    if ([marks, before].includes(this.marks)) Object.assign($("apply"), { ariaBusy: null, disabled: false });
    review.painter.draw();
  }

  /** The region stays on its frame until the result that has it arrives. */
  async apply() {
    const { marks } = this;
    if (!marks?.path || $("apply").disabled) return;
    const named = this.tool === "prop" ? { name: $("prop-name").value } : {};
    if (!(await this.fix($("apply"), { ...marks.fixRequest, ...named }))) return;
    [this.applied, $("prop-name").value] = [marks, ""];
    this.use("select");
  }

  isHere(marks) {
    const now = this.fixRequest();
    return marks && ["folder", "frame", "eye"].every((name) => marks.fixRequest[name] === now[name]);
  }

  drawMarks() {
    const { painter, viewport, shot } = this.review;
    if (this.dragged) {
      const [left, top, right, bottom] = this.dragged.map((edge) => edge - 0.5);
      painter.stroke(viewport.path(`M${left} ${top}H${right}V${bottom}H${left}z`), "#fff");
    }
    for (const { fixRequest, path } of [shot.busy && this.applied, this.marks].filter((marks) => this.isHere(marks))) {
      const region = viewport.path(path ?? "");
      Object.assign(painter.marks, { fillStyle: fixRequest.kind === "remove" ? "#ff4d4d80" : "#ffffff70" }).fill(region, "evenodd");
      painter.stroke(region, "#fff");
    }
    for (const [points, colour] of [["inside", "#3ddc97"], ["outside", "#ff4d4d"]]) {
      for (const point of this.marks?.fixRequest[points] ?? []) painter.dot(point, "#fff", 5), painter.dot(point, colour, 4);
    }
  }

  showShot() {
    const { fixes, locked, folder } = this.review.shot;
    fixes.forEach(({ number, undone }, k) => {
      const button = element("button", { className: "link", disabled: locked }, undone ? "Redo" : "Undo");
      this.desk.on($("fixes").children[k].appendChild(button), () => this.desk.change(button, `fixes/${number}/${undone ? "redo" : "undo"}`, ""));
    });
    for (const control of [...$("tools").children, $("painting"), $("accept")]) control.disabled = locked || !folder;
    if (locked) this.use("select");
    this.showPerson();
  }

  /** A new result of the same shot leaves whatever is being typed or chosen alone. */
  showPerson() {
    const { shot, details, selected, doubt } = this.review;
    if (this.marks && !this.isHere(this.marks)) this.forget();
    const person = this.review.person(selected);
    $("accept").hidden = !(doubt?.reason === "missed person" && doubt.box);
    $("person").disabled = !person || shot.locked;
    if (person === this.person && $("chosen").textContent) return;
    if (shot !== this.shot || person?.id !== this.person?.id) ($("name").value = ""), ($("onward").checked = false);
    const [others, other] = [(person ? details.people : []).filter((one) => one !== person), $("other").value];
    Object.assign(this, { person, shot });
    $("chosen").replaceChildren(...(person ? [swatch(person), element("span", { className: "as-typed" }, person.name)] : ["Select a person"]));
    $("other").replaceChildren(...others.map((one) => new Option(one.name, one.id, false, String(one.id) === other)));
    $("other").disabled = $("merge").disabled = $("swap").disabled = !others.length;
  }
}

new Corrections(review, desk);
