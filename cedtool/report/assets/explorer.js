// The timeline, the list, the player and the kinds, kept agreed on the chosen match.

function roleOf(segment) {
  if (segment === query) return "query";
  const leader = cellOf("leader", segment);
  if (!leader) return "";
  const lead = segment.match.segments.find(({ lane }) => lane.name === leader) ?? segment;
  const [own, leading] = [segment, lead].map((one) => cellOf(data.in_seconds ? "lag_s" : "lag_frames", one));
  return segment === lead ? "leads" : own > leading ? `${lengthText(own - leading)} later` : "";
}

function factsOf(match) {
  return listedColumns.flatMap((column) => {
    const values = valuesIn(column, match);
    if (values.length !== 1 || /^(leader|lag_s|lag_frames)$/.test(column.name)) return []; // the panels tell those
    if (column.name === "typical") return values[0] ? "typical" : [];
    if (typeof values[0] === "boolean") return `${values[0] ? "" : "not "}${headOf(column)}`;
    return `${headOf(column)} ${cellText(column, values[0])}`;
  });
}

const isMostlyInSight = (id) => {
  const { top, bottom } = byId(id).getBoundingClientRect();
  return top < innerHeight / 2 && bottom > innerHeight / 2;
};

class Explorer {
  /** `followers` are told of each chosen match. */
  constructor(review, followers) {
    const press = (match, event) => this.press(match, event);
    this.followers = followers;
    this.controls = new ReviewControls(review, this);
    this.timeline = new Timeline(press, (...stretch) => this.play(...stretch));
    this.stage = new Stage(roleOf, { hasLags: data.task === "sd", pick: (segment) => segment === query || !segment.match || this.controls.pick(segment) });
    this.kindsCard = new KindsCard(this);
    this.list = new MatchList(press, (shown) => this.timeline.show(shown));
    byId("player").append(this.stage.element, this.controls.forMatch);
    byId("previous").onclick = () => this.move(-1);
    byId("next").onclick = () => this.move(1);
    addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("hashchange", () => this.chooseFromAddress());
    // Enter and the space bar press a button that Tab has reached, but not one that was clicked.
    addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur(), true);
  }

  chooseFromAddress() {
    const wanted = matches.find(({ number }) => location.hash === `#match=${number}`);
    if (wanted) this.reveal(wanted);
    else if (!this.list.chosen) this.show(this.kindsCard.isFirst && kinds.size ? rankedIn([...kinds.values()][0])[0].match : this.list.shown[0]);
  }

  show(match) {
    for (const part of [this.list, this.timeline, ...this.followers]) part.choose(match);
    this.stage.show(query ? [query, ...match.segments] : match.segments);
    this.controls.pick(match.segments[0]);
    this.describe(match);
  }

  describe(match) {
    const { stretch } = this.controls;
    byId("chosen").textContent = stretch ? "A stretch" : titleOf(match);
    byId("chosen-facts").textContent = stretch ? lengthText(stretch.end - stretch.start) : [match.segments[0].label, ...factsOf(match)].filter(Boolean).join(" · ");
    this.kindsCard.show(match, this.list.kind !== null);
  }

  /** Browsers limit how often the address may change, and a held key would pass that. */
  choose(match) {
    clearTimeout(this.remembering);
    this.remembering = setTimeout(() => history.replaceState(null, "", `#match=${match.number}`), 300);
    this.show(match);
  }

  /** A click chooses. With Ctrl it adds to the selection, and with Shift it adds the rows since the last click. */
  press(match, { ctrlKey, metaKey, shiftKey }) {
    const { shown } = this.list;
    const clicked = this.clicked === this.list.chosen && !selected.size ? [this.clicked] : [];
    const [from, to] = [this.list.chosen, match].map((one) => shown.indexOf(one)).sort((a, b) => a - b);
    if (shiftKey) this.select([...selected, match, ...(from < 0 ? [] : shown.slice(from, to + 1))]);
    else if (ctrlKey || metaKey) this.toggle(match, clicked);
    else this.select([]);
    this.clicked = ctrlKey || metaKey ? null : match;
    this.choose(match);
  }

  toggle(match, further = []) {
    this.select(selected.has(match) ? [...selected].filter((one) => one !== match) : [...selected, ...further, match]);
  }

  select(own) {
    if (!own.length && !selected.size) return;
    selected.clear();
    for (const match of own) selected.add(match);
    this.refresh();
  }

  /** Plays any frames of a recording. After a nudge it pauses at their start, or with `isEnd` at their end. */
  play(lane, from, to, isEnd = null) {
    const [startFrame, endFrame] = [Math.max(from, 0), Math.min(to, frameAt(lane, lane.end))];
    if (endFrame <= startFrame) return say("No frame is left there.");
    const stretch = stretchOf(lane, startFrame, endFrame);
    this.select([]);
    this.controls.pick(this.controls.segment, stretch);
    this.timeline.choose({ segments: [stretch] });
    this.stage.show([stretch]);
    this.describe(this.list.chosen);
    this.showPlayer();
    if (isEnd !== null) this.stage.holdAt(stretch, isEnd);
  }

  /** Plays what comes after a segment, for as long as events typically last. */
  playOn({ lane, end, endFrame }) {
    this.play(lane, endFrame, Math.max(frameAt(lane, end + typicalLength), endFrame + 1));
  }

  get stageInSight() {
    return isMostlyInSight("kinds") ? this.kindsCard.stage : this.stage;
  }

  /** The pictures of a motif push the player down as they arrive. */
  async reveal(match) {
    const scroll = () => {
      if (this.kindsCard.isFirst) byId("explorer").scrollIntoView({ block: "start" });
      this.showPlayer();
    };
    this.choose(match);
    scroll();
    const coming = [...this.kindsCard.pictures.children].filter((picture) => !picture.complete);
    await Promise.allSettled(coming.map((picture) => picture.decode()));
    if (coming.length && this.list.chosen === match) scroll();
  }

  showPlayer() {
    byId("player").scrollIntoView({ block: "nearest" });
  }

  /** The list then holds this kind only, in the order of its examples, so that the keys go through them. */
  chooseKind(kind, match = null) {
    this.list.filter(kind.label, kind.label);
    this.choose(match ?? this.list.shown[0]);
  }

  /** Whether there was such a kind. */
  moveKind(steps) {
    const all = [...kinds.keys()];
    const next = kinds.get(all[all.indexOf(this.kindsCard.label) + steps]);
    const kind = next ?? ((steps < 0 || (this.list.kind === null && !this.controls.past)) && kinds.get(this.kindsCard.label));
    if (!kind) return false;
    this.chooseKind(kind);
    byId("kinds").scrollIntoView({ block: "nearest" });
    return Boolean(next);
  }

  /** Whether there was such a row. From past the last, one row back is the last. */
  move(rows) {
    const { shown, chosen } = this.list;
    const match = shown[Math.max(shown.indexOf(chosen) + rows + (rows < 0 && this.controls.past ? 1 : 0), 0)];
    if (match) this.choose(match);
    if (!(isMostlyInSight("kinds") && this.kindsCard.holds(this.list.chosen))) this.showPlayer();
    return Boolean(match);
  }

  /** Shows what the review has changed. */
  refresh() {
    for (const match of selected) if (!match.segments.length) selected.delete(match);
    this.list.refresh();
    this.timeline.refresh();
    if (!this.list.chosen.segments.length || this.controls.segment.isGone) return this.returnTo();
    this.stage.refresh();
    this.controls.show();
    this.describe(this.list.chosen);
  }

  /** Lists the rows anew, and chooses this match or else any that is still there. */
  returnTo(match = this.list.chosen) {
    this.list.filter();
    this.choose([match, this.list.chosen, this.list.shown[0], matches[0]].find((one) => one?.segments.length));
  }

  onKey(event) {
    const { list, timeline, controls } = this;
    const { target, shiftKey } = event;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const isTyping = target.matches("[type=search]");
    if (document.querySelector("dialog")) return;
    if (key === "z" && (event.ctrlKey || event.metaKey) && !isTyping) return controls.undo(shiftKey);
    if (event.ctrlKey || event.metaKey || event.altKey || (target.matches("select") && !/^[a-z]$/.test(key))) return;
    if (isTyping && !["ArrowDown", "ArrowUp"].includes(key)) {
      if (key === "Enter" && !list.shown.includes(list.chosen)) this.move(1);
      if (key === "Enter" || key === "Escape") target.blur();
      return;
    }
    const { top, bottom } = byId("explorer").getBoundingClientRect();
    const isAtKinds = isMostlyInSight("kinds");
    const isAtExplorer = !isAtKinds && top < 0.75 * innerHeight && bottom > 0.25 * innerHeight;
    const stage = this.stageInSight;
    const isTaken = target.matches(key === " " ? "button" : ".short");
    const frames = shiftKey ? 10 : 1;
    // Elsewhere on the page, the arrows and the space bar scroll as usual.
    const playing = { ArrowRight: () => stage.step(frames), ArrowLeft: () => stage.step(-frames), " ": () => stage.toggle() };
    const choosing = { ArrowDown: () => this.move(1), ArrowUp: () => this.move(-1) };
    const actions = {
      j: () => this.move(1),
      k: () => this.move(-1),
      l: () => this.moveKind(1),
      h: () => this.moveKind(-1),
      ...timeline.keys,
      "/": () => byId("filter").focus(),
      v: () => (shiftKey ? this.select(list.shown) : this.toggle(list.chosen)),
      Escape: () => (selected.size ? this.select([]) : controls.stretch ? this.choose(list.chosen) : (list.filter("", null), list.choose(list.chosen))),
      ...controls.keys,
      ...((isAtExplorer || isAtKinds) && !isTaken ? playing : {}),
      ...(isAtExplorer && !isTaken ? choosing : {}),
    };
    if (Object.hasOwn(actions, key)) {
      event.preventDefault();
      actions[key](shiftKey, event.repeat);
    }
  }
}
