// The picture: one frame of a shot's proxies, in one of the views.
"use strict";

class Player {
  /** `shown` is called whenever a frame is on the screen, and `failed` with an error if one cannot be. */
  constructor(shown, failed) {
    Object.assign(this, { shown, failed, view: "overlay", eye: 0, selected: null, playing: false, zoom: 1 });
    this.decorate = () => {};
    this.canvas = $("picture");
    this.context = this.canvas.getContext("2d");
    this.close();
    new ResizeObserver(() => this.fit()).observe($("stage"));
    $("stage").onwheel = (event) => this.magnify(event);
  }

  close() {
    this.playing = false;
    for (const place of this.proxies?.keys() ?? []) this.release(place);
    Object.assign(this, { shot: null, details: null, proxies: new Map(), current: null, frame: 0, wanted: 0 });
    this.canvas.hidden = true;
  }

  open(shot, details, frame) {
    this.close();
    Object.assign(this, { shot, details, folder: shot.folder, seeking: null });
    [this.canvas.width, this.canvas.height] = shot.picture.map((side) => 2 * side);
    this.fit();
    this.go(frame);
  }

  proxy(place) {
    if (!this.proxies.has(place)) {
      const video = element("video", { muted: true, preload: "auto" });
      const ready = load(`shots/${this.folder}/${place}.js`).then((frames) => {
        video.src = `shots/${this.folder}/${place}.mp4`;
        return new Promise((resolve, reject) => {
          video.onloadeddata = () => resolve({ video, frames, start: place * this.details.batch });
          video.onerror = () => reject(new Error("This browser cannot play the shot's H.264 pictures."));
        });
      });
      this.proxies.set(place, { video, ready });
    }
    return this.proxies.get(place).ready;
  }

  /** A browser has only so many decoders. */
  release(place) {
    const { video } = this.proxies.get(place);
    video.removeAttribute("src");
    video.load();
    this.proxies.delete(place);
  }

  /** Keys may come faster than frames can be decoded, so only the latest request is kept. */
  async go(frame, { playing = false } = {}) {
    if (!this.shot) return;
    this.current?.video.pause();
    this.playing = playing;
    this.wanted = Math.max(0, Math.min(frame, this.shot.length - 1));
    if (this.seeking) return;
    const turn = (this.seeking = {});
    try {
      do {
        frame = this.wanted;
        const proxy = await this.proxy(Math.floor(frame / this.details.batch));
        await new Promise((resolve) => {
          proxy.video.onseeked = resolve;
          proxy.video.currentTime = (frame - proxy.start + 0.5) / film.proxyRate;
        });
        if (this.seeking !== turn || !this.shot) return;
        this.arrive(proxy, frame);
      } while (frame !== this.wanted);
      this.seeking = null;
      if (this.playing) this.roll();
    } catch (error) {
      if (this.seeking === turn) (this.seeking = null), this.failed(error);
    }
  }

  arrive(proxy, frame) {
    [this.current, this.frame] = [proxy, frame];
    const place = proxy.start / this.details.batch;
    for (const other of this.proxies.keys()) if (Math.abs(other - place) > 1) this.release(other);
    if (proxy.start + proxy.frames.length < this.shot.length) this.proxy(place + 1).catch(() => {});
    this.draw();
    this.shown();
  }

  roll() {
    const proxy = this.current;
    const presented = (_, { mediaTime }) => {
      if (!this.playing || this.current !== proxy || this.seeking) return;
      this.arrive(proxy, (this.wanted = proxy.start + Math.round(mediaTime * film.proxyRate)));
      proxy.video.requestVideoFrameCallback(presented);
    };
    proxy.video.requestVideoFrameCallback(presented);
    proxy.video.onended = () => this.playing && this.go((proxy.start + proxy.frames.length) % this.shot.length, { playing: true });
    proxy.video.playbackRate = Math.max(this.shot.speed, 1 / 16);
    proxy.video.play().catch(() => {}); // A pause may overtake it.
  }

  get facts() {
    return this.current.frames[this.frame - this.current.start];
  }

  /** The eye whose pixels a click means. */
  get clickedEye() {
    return this.view === "anaglyph" ? 0 : this.eye;
  }

  draw() {
    if (!this.current) return;
    const { context, view } = this;
    this.canvas.hidden = false;
    context.reset();
    context.scale(2, 2);
    if (view === "anaglyph") this.drawAnaglyph();
    else this.drawTile(context, this.eye, view === "matte" ? 1 : 0);
    context.translate(0.5, 0.5); // Outlines run through the pixels' centres.
    if (view === "overlay") this.drawPeople();
    this.decorate(context);
  }

  drawTile(context, column, row) {
    const [width, height] = this.shot.picture;
    context.drawImage(this.current.video, column * width, row * height, width, height, 0, 0, width, height);
  }

  /** By blending, since a page opened from a disk may not read a picture's pixels. */
  drawAnaglyph() {
    this.context.globalCompositeOperation = "lighter";
    ["#f00", "#0ff"].forEach((filter, eye) => {
      const layer = new OffscreenCanvas(...this.shot.picture).getContext("2d");
      layer.filter = "saturate(0.3)";
      this.drawTile(layer, eye, 0);
      Object.assign(layer, { filter: "none", globalCompositeOperation: "multiply", fillStyle: filter });
      layer.fillRect(0, 0, ...this.shot.picture);
      this.context.drawImage(layer.canvas, 0, 0);
    });
    this.context.globalCompositeOperation = "source-over";
  }

  drawPeople() {
    const { context } = this;
    const seen = this.details.people.filter((person) => this.facts.eyes[this.eye][person.id]);
    context.font = "600 11px system-ui, sans-serif";
    context.lineJoin = "round";
    for (const person of seen) {
      const path = new Path2D(this.facts.eyes[this.eye][person.id].path);
      const chosen = person.id === this.selected;
      context.fillStyle = person.colour + (chosen ? "70" : "40");
      context.fill(path, "evenodd");
      Object.assign(context, { strokeStyle: chosen ? "#fff" : person.colour, lineWidth: 1.2 / Math.sqrt(this.zoom) });
      context.stroke(path);
    }
    for (const person of seen) {
      const [left, top, right] = this.facts.eyes[this.eye][person.id].box;
      const width = context.measureText(person.name).width + 12;
      const [x, y] = [Math.max(0, Math.min((left + right - width) / 2, this.shot.picture[0] - width)), Math.max(top - 22, 2)];
      context.fillStyle = person.colour;
      context.beginPath();
      context.roundRect(x, y, width, 17, 4);
      context.fill();
      context.fillStyle = "#0b0d11";
      context.fillText(person.name, x + 6, y + 12.5);
    }
  }

  /** Where a pointer is, from 0 to 1 across and down the picture. */
  place(event) {
    const box = this.canvas.getBoundingClientRect();
    const within = (share) => Math.max(0, Math.min(share, 0.9999));
    return [within((event.clientX - box.left) / box.width), within((event.clientY - box.top) / box.height)];
  }

  personAt([x, y]) {
    const under = ({ path }) => this.context.isPointInPath(new Path2D(path), x * this.canvas.width, y * this.canvas.height, "evenodd");
    const found = Object.entries(this.facts.eyes[this.clickedEye]).find(([, outline]) => under(outline));
    return found ? Number(found[0]) : null;
  }

  fit() {
    if (!this.shot) return;
    const [width, height] = this.shot.picture;
    const scale = Math.min(($("stage").clientWidth - 32) / width, ($("stage").clientHeight - 32) / height);
    Object.assign(this.canvas.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  }

  magnify(event) {
    event.preventDefault();
    if (this.zoom === 1) this.canvas.style.transformOrigin = this.place(event).map((share) => `${100 * share}%`).join(" ");
    this.zoom = Math.max(1, Math.min(this.zoom * Math.exp(-event.deltaY / 400), 8));
    this.canvas.style.scale = this.zoom;
    this.draw();
  }
}
