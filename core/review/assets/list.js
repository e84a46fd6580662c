// The list of shots. Only the rows in view exist, so a feature opens as quickly as a clip.
"use strict";

class ShotList {
  static ROW = 74;

  constructor(open) {
    this.open = open;
    this.current = null;
    this.drawn = new Map();
    $("shots").onscroll = window.onresize = () => this.draw();
    $("search").oninput = $("sort").onchange = $("filter").onchange = () => (($("shots").scrollTop = 0), this.arrange());
    this.arrange();
  }

  static FILTERS = {
    all: () => true,
    open: (shot) => !shot.locked && !shot.sent_back,
    doubted: (shot) => ShotList.FILTERS.open(shot) && (shot.reasons.length || !shot.folder || shot.state === "failed"),
    "sent back": (shot) => shot.sent_back,
    approved: (shot) => shot.locked,
  };

  static states(shot) {
    const verdict = shot.locked ? "approved" : shot.sent_back && "sent back";
    return [verdict, shot.busy ? "recomputing" : shot.state !== "done" && shot.state].filter(Boolean);
  }

  arrange() {
    const wanted = $("search").value.trim().toLowerCase();
    const words = (shot) => [shot.name, shot.state, shot.sent_back ?? "", ...ShotList.states(shot), ...shot.reasons];
    this.shots = film.shots.filter(ShotList.FILTERS[$("filter").value]).filter((shot) => words(shot).some((text) => text.toLowerCase().includes(wanted)));
    if ($("sort").value === "film") this.shots.sort((a, b) => a.start - b.start);
    $("shot-rows").style.height = `${this.shots.length * ShotList.ROW}px`;
    Object.assign($("no-match"), { hidden: this.shots.length || !film.shots.length, textContent: wanted ? `No shot matches “${$("search").value.trim()}”.` : "No shot is in that state." });
    const count = (filter) => film.shots.filter(ShotList.FILTERS[filter]).length.toLocaleString("en");
    const verdicts = ["sent back", "approved"].filter((filter) => count(filter) !== "0").map((filter) => `${count(filter)} ${filter}`);
    $("tally").textContent = [counted(film.shots.length, "shot"), `${count("doubted")} to look at`, ...verdicts].join(" · ");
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
    const reasons = [...ShotList.states(shot), ...(shot.locked ? [] : shot.reasons)].map(chip);
    const cells = [...shot.strip].map((initial, k, all) => {
      const [from, to] = [k, k + 1].map((edge) => (100 * edge) / all.length);
      return `${REASON_COLOURS[initial] ?? "#2c5547"} ${from}% ${to}%`;
    });
    return element(
      "button",
      { className: "shot", onclick: () => this.open(shot), style: { top: `${place * ShotList.ROW}px` } },
      shot.folder ? element("img", { src: `shots/${shot.folder}/poster.jpg`, alt: "" }) : element("span", { className: "no-poster" }),
      element("strong", { title: shot.name }, shot.name),
      element("small", {}, `${shot.length} f`),
      element("span", { className: "reasons" }, ...(reasons.length ? reasons : [counted(shot.people, "person", "people")])),
      element("span", { className: "strip", style: cells.length ? { background: `linear-gradient(90deg, ${cells})` } : {} }),
    );
  }

  mark(shot) {
    this.current = shot;
    const [top, list] = [Math.max(this.shots.indexOf(shot), 0) * ShotList.ROW, $("shots")];
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ShotList.ROW - list.clientHeight));
    this.draw();
  }

  step(by) {
    const shot = this.shots[this.shots.indexOf(this.current) + by];
    if (shot) this.open(shot);
  }

  /** The next shot that is not approved, from the top again if need be. */
  after(shot) {
    const place = this.shots.indexOf(shot);
    return [...this.shots.slice(place + 1), ...this.shots.slice(0, Math.max(place, 0))].find((one) => !one.locked);
  }
}
