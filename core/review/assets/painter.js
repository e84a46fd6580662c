// Drawing the frame. Pixels go on one canvas, which gain and gamma act on; lines and labels go on another, above it.
// All is done by blending, since a page opened from a disk may not read a picture's pixels.
"use strict";

class Painter {
  constructor(review) {
    Object.assign(this, { review, player: review.player, view: "overlay", decorate: () => {} });
    [this.pixels, this.marks] = [$("picture"), $("marks")].map((canvas) => canvas.getContext("2d"));
    $("backing").oninput = () => (($("chequered").checked = false), this.draw());
    $("chequered").oninput = $("wipe-at").oninput = () => this.draw();
    $("gain").oninput = $("gamma").oninput = () => this.grade();
    $("ungrade").onclick = () => (($("gain").value = $("gamma").value = 0), this.grade());
  }

  /** The sliders are in stops. */
  grade() {
    const [gain, gamma] = ["gain", "gamma"].map((name) => 2 ** $(name).value);
    for (const channel of $("grade").firstElementChild.children) {
      channel.setAttribute("amplitude", gain ** (1 / gamma));
      channel.setAttribute("exponent", 1 / gamma);
    }
    [$("gain-is").value, $("gamma-is").value] = [gain, gamma].map((value) => value.toPrecision(2));
    $("picture").style.filter = ($("ungrade").disabled = gain === 1 && gamma === 1) ? "" : "url(#grade)";
  }

  draw() {
    const { pixels, marks, player } = this;
    const { viewport } = this.review;
    pixels.reset(), marks.reset();
    if (!player.folder) return;
    const { still, layers } = player;
    const [width, height] = viewport.stage;
    const earlier = layers.has("wipe") && still?.wipe;
    const edge = earlier ? Math.round(width * $("wipe-at").value) : 0;
    Object.assign(marks, { lineJoin: "round", lineCap: "round", font: `600 ${11 * devicePixelRatio}px system-ui, sans-serif` });
    this.between(edge, width, player.people);
    if (earlier) {
      this.between(0, edge, { people: earlier.people, unit: [1, 1] });
      this.stroke(new Path2D(`M${edge} 0v${height}`), "#fff");
      this.label("before", "#c3c9d4", edge - 34 * devicePixelRatio, 0);
      this.label("now", "#c3c9d4", edge + 26 * devicePixelRatio, 0);
    }
    if (layers.has("splines")) still?.splines?.filter(({ person }) => this.isChosen(person)).forEach((shape) => this.drawSpline(shape));
    if (layers.has("pose")) this.chosen(player.people.people).forEach(({ pose }) => pose?.length && this.drawPose(pose));
    if (this.view === "overlay") this.drawNames(player.people);
    this.drawDoubt(this.review.doubt);
    this.decorate(marks);
  }

  isChosen(id) {
    return [null, Number(id)].includes(this.review.selected);
  }

  chosen(people) {
    return Object.keys(people).filter((id) => this.isChosen(id)).map((id) => people[id]);
  }

  /** Draws the view of one result, between two columns of the stage. */
  between(left, right, { people, unit }) {
    const { pixels, marks, view, player } = this;
    const { viewport } = this.review;
    const whole = [0, 0, ...viewport.size];
    for (const context of [pixels, marks]) context.save(), context.clip(new Path2D(`M${left} 0H${right}V${viewport.stage[1]}H${left}z`));
    pixels.setTransform(viewport.matrix);
    Object.assign(pixels, { imageSmoothingEnabled: !player.still || viewport.zoom < 1, imageSmoothingQuality: "high" });
    if (view === "anaglyph") this.drawAnaglyph();
    else if (view === "matte" || view === "over") {
      Object.assign(pixels, { globalCompositeOperation: "lighter", fillStyle: "#fff" });
      for (const { image, corner, path } of this.chosen(people)) {
        if (image) pixels.drawImage(image, ...corner);
        else pixels.save(), pixels.scale(...unit), pixels.fill(new Path2D(path), "evenodd"), pixels.restore();
      }
      pixels.globalCompositeOperation = "source-in";
      if (view === "over") this.drawPlate(pixels, player.eye, player.still?.plate);
      Object.assign(pixels, { globalCompositeOperation: "destination-over", fillStyle: view === "matte" ? "#000" : this.backing() });
      pixels.fillRect(...whole);
    } else this.drawPlate(pixels, player.eye, player.still?.plate);
    const parts = player.layers.has("parts") && player.still?.parts;
    if (parts) Object.assign(pixels, { globalCompositeOperation: "source-over", globalAlpha: 0.6 }).drawImage(parts, 0, 0);
    if (view === "overlay" && !parts) this.drawOutlines(people, unit);
    pixels.restore(), marks.restore();
  }

  backing() {
    if (!$("chequered").checked) return $("backing").value;
    const tile = new OffscreenCanvas(2, 2).getContext("2d");
    for (let k = 0; k < 4; k++) Object.assign(tile, { fillStyle: k % 3 ? "#555" : "#999" }).fillRect(k % 2, k >> 1, 1, 1);
    const [pattern, { viewport }] = [this.pixels.createPattern(tile.canvas, "repeat"), this.review];
    pattern.setTransform(viewport.matrix.inverse().scale(12 * devicePixelRatio));
    this.pixels.imageSmoothingEnabled = false;
    return pattern;
  }

  drawPlate(context, eye, plate) {
    const { shot, proxy } = this.player;
    if (plate) context.drawImage(plate, 0, 0);
    else if (proxy) context.drawImage(proxy.video, eye * shot.picture[0], 0, ...shot.picture, 0, 0, ...shot.size);
  }

  drawAnaglyph() {
    const { still, shot } = this.player;
    this.pixels.globalCompositeOperation = "lighter";
    ["#f00", "#0ff"].forEach((filter, eye) => {
      const layer = new OffscreenCanvas(...shot.size).getContext("2d");
      layer.filter = "saturate(0.3)";
      this.drawPlate(layer, eye, eye ? still?.anaglyph : still?.plate);
      Object.assign(layer, { filter: "none", globalCompositeOperation: "multiply", fillStyle: filter }).fillRect(0, 0, ...shot.size);
      this.pixels.drawImage(layer.canvas, 0, 0);
    });
  }

  drawOutlines(people, unit) {
    const { marks, review } = this;
    for (const [id, { path }] of Object.entries(people)) {
      const [outline, chosen, colour] = [review.viewport.path(path, unit), Number(id) === review.selected, review.person(Number(id))?.colour ?? "#8b93a3"];
      Object.assign(marks, { fillStyle: colour + (chosen ? "60" : "38") }).fill(outline, "evenodd");
      this.stroke(outline, chosen ? "#fff" : colour);
    }
  }

  drawNames({ people, unit }) {
    for (const { id, name, colour } of this.review.details.people.filter(({ id }) => people[id])) {
      const [left, top, right] = people[id].box;
      const [x, y] = this.review.viewport.toStage([((left + right) / 2) * unit[0], top * unit[1]]);
      if (x > 0 && x < this.review.viewport.stage[0]) this.label(name, colour, x, y - 22 * devicePixelRatio);
    }
  }

  drawSpline({ points, colour }) {
    const spans = points.map(([, , out], k) => `C${out} ${points[(k + 1) % points.length].slice(0, 2)}`);
    this.stroke(this.review.viewport.path(`M${points[0][1]}${spans.join("")}`), colour);
    for (const [, point] of points) this.dot(point.map((at) => at + 0.5), colour, 2);
  }

  drawPose(pose) {
    for (const ends of film.bones.map((bone) => bone.map((k) => pose[k])).filter((ends) => ends.every((end) => end[2] > 0))) {
      const isSeen = ends.every((end) => end[2] >= 0.5);
      this.stroke(this.review.viewport.path(`M${ends.map((end) => end.slice(0, 2)).join("L")}`), isSeen ? "#fff" : "#ffffff70", 2);
    }
    for (const [x, y, seen] of pose) if (seen > 0) this.dot([x + 0.5, y + 0.5], "#5cc8ff", 3);
  }

  /** Its person's present box, or else the one that it came with. */
  drawDoubt(doubt) {
    if (!doubt || this.player.playing) return;
    const { people, unit } = this.player.people;
    const box = people[doubt.person]?.box.map((edge, k) => edge * unit[k % 2]) ?? doubt.box;
    if (!box || (this.view !== "overlay" && this.review.viewport.zoom >= 1)) return; // Nothing may hide an edge that is being judged.
    const [[left, top], [right, bottom]] = [box.slice(0, 2), box.slice(2)].map((corner) => this.review.viewport.toStage(corner));
    const colour = REASON_COLOURS[doubt.reason[0]];
    this.marks.setLineDash([6 * devicePixelRatio, 5 * devicePixelRatio]);
    this.stroke(new Path2D(`M${left - 4} ${top - 4}H${right + 4}V${bottom + 4}H${left - 4}z`), colour, 1.5);
    this.marks.setLineDash([]);
    this.label(doubt.reason, colour, (left + right) / 2, bottom + 8);
  }

  stroke(path, colour, width = 1.2) {
    Object.assign(this.marks, { strokeStyle: colour, lineWidth: width * devicePixelRatio }).stroke(path);
  }

  dot(place, colour, radius) {
    this.marks.beginPath();
    this.marks.arc(...this.review.viewport.toStage(place), radius * devicePixelRatio, 0, 2 * Math.PI);
    Object.assign(this.marks, { fillStyle: colour }).fill();
  }

  /** Centred on x, below y, and within the stage. */
  label(text, colour, x, y) {
    const [{ marks }, unit, stage] = [this, devicePixelRatio, this.review.viewport.stage];
    const width = marks.measureText(text).width + 12 * unit;
    [x, y] = [clamp(x - width / 2, 0, stage[0] - width), clamp(y, 4 * unit, stage[1] - 21 * unit)];
    marks.beginPath();
    marks.roundRect(x, y, width, 17 * unit, 4 * unit);
    Object.assign(marks, { fillStyle: colour }).fill();
    Object.assign(marks, { fillStyle: "#0b0d11" }).fillText(text, x + 6 * unit, y + 12.5 * unit);
  }

  personAt(place) {
    const { people, unit } = this.player.people;
    const under = (id) => this.marks.isPointInPath(this.review.viewport.path(people[id].path, unit), ...this.review.viewport.toStage(place), "evenodd");
    return Number(Object.keys(people).find(under)) || null;
  }
}
