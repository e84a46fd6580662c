// The keys. The list that the page shows is made from the bindings, so it lacks none.
"use strict";

class Keys {
  static SIGNS = { arrowleft: "←", arrowright: "→", arrowup: "↑", arrowdown: "↓", " ": "Space", escape: "Esc" };

  constructor() {
    this.actions = {};
    document.onkeydown = (event) => this.take(event);
    // A control that kept the focus would take the next keys for itself.
    document.addEventListener("change", ({ target }) => target.matches("select, [type=range], [type=color], [type=checkbox], [type=file]") && target.blur());
    document.addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
    $("help").onclick = () => $("keys").togglePopover();
    this.bind("these keys", { "?": $("help").onclick });
  }

  /** An action that returns false leaves its key to the browser. */
  bind(meaning, actions) {
    Object.assign(this.actions, actions);
    this.explain(meaning, ...Object.keys(actions).map((key) => Keys.SIGNS[key] ?? key[0].toUpperCase() + key.slice(1)));
  }

  explain(meaning, ...signs) {
    $("keys").append(element("dt", {}, ...signs.map((sign) => element("kbd", {}, sign))), element("dd", {}, meaning));
  }

  take(event) {
    const [key, { target }] = [event.key.toLowerCase(), event];
    const isSideways = key === "arrowleft" || key === "arrowright";
    if (target.matches("input") && key === "escape") return target.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input") || (target.matches("select") && !isSideways)) return;
    if (this.actions[key] && this.actions[key](event) !== false) event.preventDefault();
  }
}
