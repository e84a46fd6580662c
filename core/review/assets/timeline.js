// A lane for each person, whose height is their confidence, one for the depth order, and one for the fixes.
"use strict";

class Timeline {
  static LANE = 30;

  constructor(go, select) {
    this.select = select;
    const scrub = (event) => {
      const box = $("lanes").getBoundingClientRect();
      if (event.buttons === 1 && this.details) go(Math.floor(((event.clientX - box.left) / box.width) * this.length));
    };
    $("lanes").onpointerdown = (event) => ($("lanes").setPointerCapture(event.pointerId), scrub(event));
    $("lanes").onpointermove = scrub;
    new ResizeObserver(() => this.draw()).observe($("lane-names"));
    window.addEventListener("resize", () => this.draw());
  }

  open(details, shot) {
    Object.assign(this, { details, shot, length: shot.length });
    this.draw();
  }

  draw() {
    const people = this.details?.people ?? [];
    const names = people.map((person) =>
      element("button", { onclick: () => this.select(person.id) }, swatch(person), element("span", {}, person.name)),
    );
    const lanes = people.map((person) => this.lane(1, (...drawing) => this.drawConfidence(person, ...drawing)));
    if (people.length > 1) {
      names.unshift(element("p", {}, "depth order", element("small", {}, "front at the top")));
      lanes.unshift(this.lane(1.5, (...drawing) => this.drawOrder(people, ...drawing)));
    }
    if (this.details && (!people.length || this.details.doubts.some(({ person }) => !person))) {
      names.push(element("p", { className: "short" }, people.length ? "no matte" : "nobody"));
      lanes.push(this.lane(1, (...drawing) => this.drawConfidence({ id: 0, confidence: [] }, ...drawing)));
    }
    const reaches = this.details ? this.shot.fixes.filter((fix) => fix.reach && !fix.undone).map((fix) => fix.reach) : [];
    if (reaches.length) {
      names.push(element("p", { className: "short" }, "fixes reached"));
      lanes.push(this.lane(1, (...drawing) => this.drawReaches(reaches, ...drawing)));
    }
    $("lane-names").replaceChildren(...names);
    $("lanes").replaceChildren(...lanes);
    $("lanes").style.setProperty("--frames", this.length ?? 1);
  }

  show(frame) {
    $("lanes").style.setProperty("--frame", frame);
  }

  lane(tallness, draw) {
    const [width, height] = [$("lanes").clientWidth, tallness * Timeline.LANE];
    const size = { width: width * devicePixelRatio, height: height * devicePixelRatio };
    const canvas = element("canvas", { ...size, style: { height: `${height}px` } });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    draw(context, width / this.length, height);
    return canvas;
  }

  drawConfidence(person, context, step, height) {
    const [gap, floor] = [step > 5 ? 1 : 0, height - 5];
    // Where many frames share a pixel, the doubtful ones are drawn last, and so are seen.
    for (const doubtful of [false, true]) {
      context.fillStyle = doubtful ? REASON_COLOURS.l : `color-mix(in srgb, ${person.colour} 45%, #232833)`;
      person.confidence.forEach((confidence, frame) => {
        const tall = Math.max(2, ((floor - 3) * confidence) / 100);
        if (confidence >= 0 && confidence < film.doubtful === doubtful) {
          context.fillRect(frame * step, floor - tall, Math.max(step - gap, 1), tall);
        }
      });
    }
    for (const { reason, first, last } of this.details.doubts.filter((doubt, k) => doubt.person === person.id && !this.shot.dismissed.includes(k))) {
      context.fillStyle = REASON_COLOURS[reason[0]];
      context.fillRect(first * step, floor + 1, Math.max((last - first + 1) * step - gap, 2), 3);
    }
  }

  drawReaches(reaches, context, step, height) {
    const each = Math.min((height - 8) / reaches.length, 6);
    context.fillStyle = STATE_COLOURS.recomputing;
    reaches.forEach(([first, last], k) => {
      context.fillRect((first - this.shot.first) * step, (height - each * reaches.length) / 2 + k * each, (last - first + 1) * step, Math.max(each - 2, 1));
    });
  }

  drawOrder(people, context, step, height) {
    const deepest = people.reduce((most, { rank }) => rank.reduce((a, b) => Math.max(a, b), most), 1);
    Object.assign(context, { lineWidth: 2, lineJoin: "round", lineCap: "round" });
    for (const person of people) {
      context.strokeStyle = person.colour;
      context.beginPath();
      person.rank.forEach((rank, frame) => {
        if (rank < 0) return;
        const y = 9 + ((height - 18) * rank) / deepest;
        context[person.rank[frame - 1] >= 0 ? "lineTo" : "moveTo"]((frame + 0.3) * step, y);
        context.lineTo((frame + 0.7) * step, y);
      });
      context.stroke();
    }
  }
}
