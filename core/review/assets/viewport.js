// Where the picture lies on the stage. Places are in the source's pixels, from its top left corner.
"use strict";

class Viewport {
  static MOST = 32;

  /** `moved` is called after each change, and `clicked` with a pointer that was released without a drag. */
  constructor(moved, clicked) {
    Object.assign(this, { moved, size: [1, 1], aspect: 1, zoom: 1, offset: [0, 0], fitted: true });
    this.canvases = [$("picture"), $("marks")];
    new ResizeObserver(() => this.resize()).observe($("stage"));
    $("marks").onwheel = (event) => (event.preventDefault(), this.zoomTo(this.zoom * Math.exp(-event.deltaY / 400), this.pointer(event)));
    $("marks").oncontextmenu = (event) => event.preventDefault();
    $("marks").onpointerdown = (down) => (down.button === 0 && this.grab?.(down)) || this.pan(down, clicked);
  }

  open({ size, aspect }) {
    if (String([size, aspect]) === String([this.size, this.aspect])) return;
    Object.assign(this, { size, aspect });
    this.fit();
  }

  resize() {
    const { clientWidth, clientHeight } = $("stage");
    for (const canvas of this.canvases) {
      [canvas.width, canvas.height] = [clientWidth, clientHeight].map((side) => Math.round(side * devicePixelRatio));
      Object.assign(canvas.style, { width: `${canvas.width / devicePixelRatio}px`, height: `${canvas.height / devicePixelRatio}px` });
    }
    this.fitted ? this.fit() : this.moveTo(this.offset);
  }

  get stage() {
    return [$("marks").width, $("marks").height];
  }

  /** The screen's pixels for one of the source's, across and down. */
  get scale() {
    return [this.zoom * this.aspect, this.zoom];
  }

  get fittingZoom() {
    return Math.max(Math.min(...this.stage.map((side, k) => (side - 24 * devicePixelRatio) / (this.size[k] * (k ? 1 : this.aspect)))), 0.01);
  }

  fit() {
    Object.assign(this, { zoom: this.fittingZoom, fitted: true });
    this.moveTo(this.stage.map((side, k) => (side - this.size[k] * this.scale[k]) / 2));
  }

  /** What lies under a point of the stage, or under its middle, stays there. */
  zoomTo(zoom, about = this.stage.map((side) => side / 2)) {
    const place = this.toSource(about);
    Object.assign(this, { zoom: clamp(zoom, Math.min(this.fittingZoom, 1) / 2, Viewport.MOST), fitted: false });
    this.moveTo(about.map((at, k) => at - place[k] * this.scale[k]));
  }

  /** By whole pixels, so that none is blended at 1:1, and never quite out of sight. */
  moveTo(offset) {
    this.offset = offset.map((at, k) => Math.round(clamp(at, 40 - this.size[k] * this.scale[k], this.stage[k] - 40)));
    $("zoom").value = `${Math.round(100 * this.zoom)}%`;
    this.moved();
  }

  /** Brings a box into view, if its middle is not. */
  reveal([left, top, right, bottom]) {
    const middle = this.toStage([(left + right) / 2, (top + bottom) / 2]);
    if (middle.some((at, k) => at < 0 || at > this.stage[k])) this.moveTo(this.offset.map((at, k) => at + this.stage[k] / 2 - middle[k]));
  }

  pan(down, clicked) {
    const [from, offset] = [this.pointer(down), this.offset];
    const drag = (event) => ((this.fitted = false), this.moveTo(this.pointer(event).map((at, k) => offset[k] + at - from[k])));
    this.follow(down, drag, (event, dragged) => dragged || down.button || clicked(this.place(event)));
  }

  /** Follows a pointer until it is released. A little movement is still a click. */
  follow(down, drag, release) {
    const [canvas, state] = [$("marks"), { dragged: false }];
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => (state.dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 5) && drag(event);
    canvas.onpointerup = (event) => ((canvas.onpointermove = canvas.onpointerup = null), release(event, state.dragged));
    return true;
  }

  pointer(event) {
    const { left, top } = $("marks").getBoundingClientRect();
    return [(event.clientX - left) * devicePixelRatio, (event.clientY - top) * devicePixelRatio];
  }

  /** The place in the picture that is nearest to a pointer. */
  place(event) {
    return this.toSource(this.pointer(event)).map((at, k) => clamp(at, 0, this.size[k] - 0.01));
  }

  toSource(point) {
    return point.map((at, k) => (at - this.offset[k]) / this.scale[k]);
  }

  toStage(place) {
    return this.offset.map((at, k) => at + place[k] * this.scale[k]);
  }

  get matrix() {
    return new DOMMatrix().translate(...this.offset).scale(...this.scale);
  }

  /** An outline on the stage, so that its line is as wide at any zoom. It runs through the centres of its pixels. */
  path(outline, unit = [1, 1]) {
    const path = new Path2D();
    path.addPath(new Path2D(outline), this.matrix.scale(...unit).translate(0.5, 0.5));
    return path;
  }
}
