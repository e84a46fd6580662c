// The list of shots. Only the rows in view exist, so a feature opens as quickly as a clip.
"use strict";

class ShotList {
  static ROW = 74;

  constructor(open) {
    this.open = open;
    this.current = null;
    this.drawn = new Map();
    $("shots").onscroll = window.onresize = () => this.draw();
    $("search").oninput = $("sort").onchange = () => this.arrange();
    $("sort").addEventListener("change", () => $("sort").blur());
    this.arrange();
  }

  arrange() {
    const wanted = $("search").value.trim().toLowerCase();
    const matches = (shot) => [shot.name, shot.state, ...shot.reasons].some((text) => text.toLowerCase().includes(wanted));
    this.shots = film.shots.filter(matches);
    if ($("sort").value === "film") this.shots.sort((a, b) => a.start - b.start);
    $("shot-rows").style.height = `${this.shots.length * ShotList.ROW}px`;
    $("shots").scrollTop = 0;
    this.redraw();
  }

  redraw() {
    const troubled = film.shots.filter((shot) => shot.reasons.length || !shot.folder || shot.state === "failed");
    $("tally").textContent = `${counted(film.shots.length, "shot")} · ${troubled.length.toLocaleString("en")} to look at`;
    for (const [name, cause] of Object.entries(film.refused)) $("tally").append(element("span", { className: "refused", title: cause }, ` · ${name} cannot be read`));
    this.drawn.clear();
    $("shot-rows").replaceChildren();
    this.draw();
  }

  draw() {
    const first = Math.floor($("shots").scrollTop / ShotList.ROW);
    const inView = this.shots.slice(first, first + Math.ceil($("shots").clientHeight / ShotList.ROW) + 1);
    for (const [shot, row] of this.drawn) if (!inView.includes(shot)) row.remove(), this.drawn.delete(shot);
    inView.forEach((shot, k) => {
      if (!this.drawn.has(shot)) this.drawn.set(shot, $("shot-rows").appendChild(this.row(shot, first + k)));
      this.drawn.get(shot).ariaCurrent = shot === this.current;
    });
  }

  row(shot, place) {
    const state = shot.busy ? ["recomputing"] : shot.state === "done" ? [] : [shot.state];
    const reasons = [...state, ...shot.reasons].map(chip);
    const cells = [...shot.strip].map((initial, k, all) => {
      const [from, to] = [k, k + 1].map((edge) => (100 * edge) / all.length);
      return `${REASON_COLOURS[initial] ?? "#2c5547"} ${from}% ${to}%`;
    });
    return element(
      "button",
      { className: "shot", onclick: () => this.open(shot), style: { top: `${place * ShotList.ROW}px` } },
      shot.folder ? element("img", { src: `shots/${shot.folder}/poster.jpg`, alt: "" }) : element("span", { className: "no-poster" }),
      element("strong", {}, shot.name),
      element("small", {}, `${shot.length} f`),
      element("span", { className: "reasons" }, ...(reasons.length ? reasons : [counted(shot.people, "person", "people")])),
      element("span", { className: "strip", style: cells.length ? { background: `linear-gradient(90deg, ${cells})` } : {} }),
    );
  }

  mark(shot) {
    this.current = shot;
    const [top, list] = [this.shots.indexOf(shot) * ShotList.ROW, $("shots")];
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ShotList.ROW - list.clientHeight));
    this.draw();
  }

  step(by) {
    const shot = this.shots[this.shots.indexOf(this.current) + by];
    if (shot) this.open(shot);
  }
}
