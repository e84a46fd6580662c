// Which frame is shown, and what is known of it: a proxy's picture at once, and the source's own while it is paused.
"use strict";

class Player {
  static KEPT = 16; // Files of stills.

  /** `shown` is called whenever there is more to draw, and `failed` with an error if a picture cannot be had. */
  constructor(shown, failed) {
    Object.assign(this, { shown, failed, eye: 0, layers: new Set(), videos: new Map(), files: new Map() });
    this.close();
  }

  close() {
    for (const place of this.videos.keys()) this.release(place);
    Object.assign(this, { shot: null, proxy: null, still: null, playing: false, frame: 0, wanted: 0 });
  }

  /** Another result of the same footage takes the last one's place with no blank between. */
  open(shot, details, frame) {
    if (shot.footage !== this.shot?.footage) this.close();
    Object.assign(this, { shot: { ...shot }, details, outlines: new Map() });
    this.go(frame);
  }

  /** The result that is on the screen, which is not yet the shot's while a new one loads. */
  get folder() {
    return (this.still ?? this.proxy)?.folder;
  }

  /** Everyone's box and outline, and how many of the source's pixels each of their units is. */
  get people() {
    if (this.still) return { people: this.still.people, unit: [1, 1] };
    const { facts, start } = this.proxy;
    return { people: facts[this.frame - start].eyes[this.eye], unit: this.shot.size.map((side, k) => side / this.shot.picture[k]) };
  }

  get timecode() {
    return (this.still ?? this.proxy.facts[this.frame - this.proxy.start]).timecode;
  }

  go(frame, { playing = false } = {}) {
    if (!this.shot) return;
    this.proxy?.video.pause();
    Object.assign(this, { playing, wanted: clamp(frame, 0, this.shot.length - 1) });
    this.latest("seeking", () => this.seek());
    this.latest("sharpening", () => this.sharpen());
  }

  /** Keys may come faster than pictures, so of the requests made while `work` is under way only the last is kept. */
  async latest(name, work) {
    if (this[name]) return void (this[name].again = true);
    const turn = (this[name] = { again: true });
    while (turn.again && this.shot) {
      const { shot } = this;
      turn.again = false;
      await work().catch((error) => shot === this.shot && this.failed(error));
    }
    this[name] = null;
  }

  async seek() {
    const { shot, wanted } = this;
    const place = Math.floor(wanted / this.details.batch);
    const [start, [video, facts]] = [place * this.details.batch, await this.batch(place)];
    if (shot !== this.shot) return;
    await new Promise((resolve) => {
      video.onseeked = video.onemptied = resolve;
      video.currentTime = (wanted - start + 0.5) / film.proxyRate;
    });
    if (shot !== this.shot) return;
    const proxy = { video, facts, start, folder: shot.folder };
    if (!this.playing && this.still?.key === this.stillKey) return void (this.proxy = proxy);
    this.arrive(proxy, wanted);
    if (this.playing && wanted === this.wanted) this.roll();
  }

  batch(place) {
    const [movie, { videos, outlines }] = [`shots/${this.shot.footage}/${place}.mp4`, this];
    if (!videos.has(place)) {
      const video = element("video", { muted: true, preload: "auto", src: movie });
      const ready = new Promise((resolve, reject) => {
        video.onloadeddata = video.onemptied = () => resolve(video);
        video.onerror = () => (videos.delete(place), whyNot(movie, "The shot's movie is missing, or this browser cannot play H.264.").then(reject));
      });
      videos.set(place, { video, ready });
    }
    if (!outlines.has(place)) outlines.set(place, load(`shots/${this.shot.folder}/${place}.js`));
    outlines.get(place).catch(() => outlines.delete(place));
    return Promise.all([videos.get(place).ready, outlines.get(place)]);
  }

  /** A browser has only so many decoders. */
  release(place) {
    const { video } = this.videos.get(place);
    video.removeAttribute("src");
    video.load();
    this.videos.delete(place);
  }

  arrive(proxy, frame) {
    Object.assign(this, { proxy, frame, still: null });
    const place = proxy.start / this.details.batch;
    for (const other of this.videos.keys()) if (Math.abs(other - place) > 1) this.release(other);
    if (proxy.start + proxy.facts.length < this.shot.length) this.batch(place + 1).catch(() => {});
    this.shown();
  }

  roll() {
    const { proxy } = this;
    const presented = (_, { mediaTime }) => {
      if (!this.playing || this.proxy !== proxy) return;
      this.arrive(proxy, (this.wanted = proxy.start + Math.round(mediaTime * film.proxyRate)));
      proxy.video.requestVideoFrameCallback(presented);
    };
    proxy.video.requestVideoFrameCallback(presented);
    proxy.video.onended = () => this.playing && this.go((proxy.start + proxy.facts.length) % this.shot.length, { playing: true });
    proxy.video.playbackRate = Math.max(this.shot.speed, 1 / 16);
    proxy.video.play().catch(() => {}); // A pause may overtake it.
  }

  get stillName() {
    return `${this.wanted}-${this.shot.eyes[this.eye]}`;
  }

  get stillKey() {
    return [this.shot?.folder, this.shot && this.stillName, ...this.layers].join();
  }

  /** Loads the wanted frame without loss. The layers follow, as some must first be computed. */
  async sharpen() {
    const { shot, wanted, stillName: name, stillKey: key, layers } = this;
    if (this.playing || this.still?.key === key || !(film.served || this.details.stills.includes(name))) return;
    const data = (suffix, finish) => this.file(`shots/${shot.folder}/${name}${suffix}.js`, (src) => load(src).then(finish));
    const plateOf = (still) => this.file(`shots/${shot.footage}/${still}.png`, loadImage);
    const withAlphas = async (mattes) => {
      await Promise.all(Object.values(mattes.people).map(async (one) => (one.image = await loadImage(one.alpha))));
      return mattes;
    };
    const more = {
      wipe: () => shot.earlier && data(`.${shot.earlier}`, withAlphas),
      parts: () => data(".parts", ({ picture }) => loadImage(picture)),
      splines: () => data(".splines"),
      anaglyph: () => film.served && plateOf(`${wanted}-right`),
    };
    const [mattes, plate] = await Promise.all([data("", withAlphas), plateOf(name)]);
    if (this.playing || key !== this.stillKey) return;
    const still = { ...mattes, plate, key, folder: shot.folder, awaited: [...layers].filter((layer) => layer in more) };
    Object.assign(this, { still, frame: wanted });
    this.shown();
    for (const layer of still.awaited) {
      more[layer]()?.then?.((content) => (still[layer] = content), this.failed).then(() => this.still === still && this.shown());
    }
  }

  file(src, loader) {
    const content = this.files.get(src) ?? loader(src);
    this.files.delete(src);
    this.files.set(src, content);
    if (this.files.size > Player.KEPT) this.files.delete(this.files.keys().next().value);
    content.catch(() => this.files.delete(src));
    return content;
  }
}
