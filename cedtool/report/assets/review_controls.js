// The keys, buttons and dialog of a review.

const MARKS = { accepted: "✓", rejected: "✕", unreviewed: "" };
const verdictMark = (verdict) => h("span", { class: `mark ${verdict}`, title: verdict }, MARKS[verdict]);
const keyButton = (text, key, onclick, attributes = {}) => h("button", { onclick, ...attributes }, text, h("kbd", { "aria-hidden": true }, key));
const matchCount = (own) => new Set(own.map(({ match }) => match)).size;

/** Asks for a name, or with `isChoice` for one of `names`. Gives "" if the reader cancels. */
function asked(question, names, value, isChoice = false) {
  const options = names.map((name) => h("option", { value: name }, name));
  const field = isChoice ? h("select", { size: clamp(names.length, 2, 12) }, options) : h("input", { type: "text", list: "names", maxlength: 200, autocomplete: "off" });
  field.value = value;
  return new Promise((answer) => {
    const close = (value) => {
      dialog.close();
      dialog.remove();
      document.activeElement.blur(); // a held Enter would press the button that gets the focus back
      answer(value);
    };
    const confirm = () => close(isChoice ? field.value : field.value.trim().normalize());
    const onkeydown = (event) => {
      event.stopPropagation();
      if (event.key !== "Enter" || event.target !== field || event.isComposing) return;
      event.preventDefault();
      if (!event.repeat) confirm();
    };
    const buttons = h("div", { class: "buttons" }, h("button", { onclick: () => close("") }, "Cancel"), h("button", { class: "main", onclick: confirm }, "OK"));
    const dialog = h("dialog", { onkeydown, oncancel: () => close("") }, h("label", {}, h("bdi", {}, question), field), !isChoice && h("datalist", { id: "names" }, options), buttons);
    document.body.append(dialog);
    dialog.showModal();
    field.select?.();
  });
}

function say(text, isFault = false) {
  byId("said").textContent = text;
  byId("said").classList.toggle("fault", isFault);
}

class ReviewControls {
  /** `page` shows the result, and moves through it (see explorer.js). */
  constructor(review, page) {
    // After a verdict on the last "row" or "kind", there is no next one: `past` keeps the next key from changing it.
    Object.assign(this, { review, page, segment: null, stretch: null, lastName: "", past: null });
    const judging = (verdict) => (shift, isHeld) => isHeld || (shift ? this.judgeKind(verdict) : this.judge(verdict));
    this.keys = {
      a: judging("accepted"),
      r: judging("rejected"),
      c: judging("unreviewed"),
      n: (shift) => (shift ? this.nameKind() : this.name()),
      m: () => this.merge(),
      q: (shift) => this.nudge(false, shift ? -10 : -1),
      w: (shift) => this.nudge(false, shift ? 10 : 1),
      o: (shift) => this.nudge(true, shift ? -10 : -1),
      p: (shift) => this.nudge(true, shift ? 10 : 1),
      s: () => this.pick(this.match.segments[(this.match.segments.indexOf(this.segment) + 1) % this.match.segments.length]),
      x: () => this.split(),
      g: () => this.join(),
      e: () => page.playOn(this.stretch ?? this.segment),
      u: (shift) => this.undo(shift),
    };
    this.addButtons();
  }

  addButtons() {
    const judging = (text, key, verdict) => keyButton(text, key, () => this.judge(!selected.size && this.segment.verdict === verdict ? "unreviewed" : verdict), { class: verdict });
    // The second click of a double one would meet the next kind.
    const judgingAll = (text, key, verdict) => keyButton(text, key, (event) => event.detail > 1 || this.judgeKind(verdict));
    const nudging = (edge, ...keys) => {
      const button = (key, at) =>
        keyButton(at ? "›" : "‹", key, (event) => this.keys[key](event.shiftKey), { "aria-label": `${edge} ${at ? "later" : "earlier"}`, title: "One frame, or ten with Shift" });
      return h("span", {}, quiet(edge), keys.map(button));
    };
    this.verdictButtons = { accepted: judging("Accept", "a", "accepted"), rejected: judging("Reject", "r", "rejected") };
    const ofRow = h("span", { class: "of-row" }, Object.values(this.verdictButtons), keyButton("Name", "n", () => this.name()));
    const reshaping = h(
      "span",
      { class: "of-row" },
      keyButton("Split", "x", this.keys.x, { title: "At the frame on show" }),
      keyButton("Join", "g", this.keys.g, { title: "With the next in time, or those selected" }),
      keyButton("Add", "e", this.keys.e, { title: "Play the stretch after this one, to add an event there" }),
    );
    const ofStretch = h("span", { class: "of-stretch" }, keyButton("Add as an event", "n", () => this.name()), keyButton("Further", "e", this.keys.e));
    this.forMatch = h("div", { class: "decisions" }, ofRow, reshaping, ofStretch, h("span", { class: "ends" }, nudging("Start", "q", "w"), nudging("End", "o", "p")));
    this.forKind = h(
      "span",
      { class: "buttons" },
      judgingAll("Accept all", "⇧A", "accepted"),
      judgingAll("Reject all", "⇧R", "rejected"),
      keyButton("Rename", "⇧N", () => this.nameKind()),
      keyButton("Merge", "m", () => this.merge()),
    );
    byId("undo").onclick = () => this.undo(false);
    byId("review").hidden = false;
  }

  get match() {
    return this.segment.match;
  }

  /** The chosen match's kind, if it has one. */
  get kind() {
    return kinds.get(this.segment.label) ?? say(`Name this ${data.nouns[0]} first.`);
  }

  /** The segment that the keys act on, unless a `stretch` of the timeline is playing. */
  pick(segment, stretch = null) {
    [this.segment, this.stretch, this.past] = [segment, stretch, null];
    this.forMatch.classList.toggle("for-stretch", Boolean(stretch));
    this.page.stage.mark(this.match.segments.length > 1 ? segment : null);
    this.show();
  }

  show() {
    const counts = Map.groupBy(matches, verdictOf);
    const count = (verdict, at) => h("span", {}, at > 0 && h("i", {}, " · "), `${(counts.get(verdict)?.length ?? 0).toLocaleString("en")} ${verdict}`);
    byId("progress").replaceChildren(...VERDICTS.map(count), selected.size ? ` · ${selected.size.toLocaleString("en")} selected` : "");
    byId("undo").disabled = !this.review.done.length;
    for (const [verdict, button] of Object.entries(this.verdictButtons)) button.setAttribute("aria-pressed", this.segment.verdict === verdict);
  }

  /** Says what an edit does, or why it cannot be made. Returns whether it could. */
  make(what, edit) {
    if (typeof edit === "string") say(edit);
    else say(this.review.make(what, edit) ? `${what}.` : "Nothing changed.");
    return typeof edit !== "string";
  }

  /** Says so, if no match is there to decide on. */
  lacksTarget() {
    if (this.stretch) say("This stretch is no event yet. Press n to add it as one.");
    else if (this.past && !selected.size) say(`That was the last ${this.past === "kind" ? "kind" : "in the list"}. Press k to change it${this.past === "kind" ? "" : ", or l for the next kind"}.`);
    else return false;
    return true;
  }

  get target() {
    return selected.size ? counted(selected.size, ...data.nouns) : titleOf(this.match);
  }

  /** Gives the selected matches a verdict; or the chosen one, and goes on to the next. */
  decide(what, fields) {
    const own = selected.size ? [...selected].flatMap((match) => match.segments) : this.match.segments;
    if (!this.make(`${this.target} ${what}`, this.review.judged(own, { ...fields, isOfKind: false }))) return;
    if (selected.size) return this.page.select([]);
    if (fields.verdict === "unreviewed" || this.page.move(1)) return;
    this.past = "row";
    byId("said").append(" That was the last in the list.");
  }

  judge(verdict) {
    if (!this.lacksTarget()) this.decide(verdict, { verdict });
  }

  judgeKind(verdict) {
    if (this.past === "kind") return say("That was the last kind. Choose one to change it.");
    const { kind } = this;
    if (!kind) return;
    const isCleared = verdict === "unreviewed";
    const isOwn = (segment) => !isCleared && segment.verdict !== "unreviewed" && !segment.isOfKind;
    const open = kind.segments.filter((segment) => !isOwn(segment));
    const kept = matchCount(kind.segments.filter((segment) => isOwn(segment) && segment.verdict !== verdict));
    if (kept && open.every((segment) => segment.verdict === verdict)) {
      say(`Nothing changed: you judged ${kept} of ${kind.label} singly. Shift+C clears them.`);
      return;
    }
    const what = `All of ${kind.label} ${verdict}${kept ? `, except ${kept} that you judged singly` : ""}`;
    if (!this.make(what, this.review.judged(open, { verdict, isOfKind: !isCleared })) || isCleared) return;
    if (!this.page.moveKind(1)) this.past = "kind";
  }

  /** A name that is in use, in whatever letter case, keeps its spelling. */
  async askName(question, value, others) {
    const name = await asked(question, [...new Set([...others, ...data.truth.labels])].filter(Boolean), value);
    return others.find((other) => other === name) ?? others.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name;
  }

  async name() {
    const { stretch } = this;
    if (!stretch && this.lacksTarget()) return;
    const label = await this.askName(`A name for ${stretch ? "the new event" : this.target.toLowerCase()}`, this.lastName || this.segment.label, [...kinds.keys()]);
    if (!label) return;
    this.lastName = label;
    const fields = { label, colour: colourFor(label), verdict: "accepted" };
    if (!stretch) return this.decide(`accepted as ${label}`, fields);
    const added = newSegment(stretch.lane);
    const edit = this.review.placed(added, { ...decisionOf(stretch), ...fields });
    this.make(`${titleOf(added.match)} added as ${label}${edit.length > 1 ? ", in time that others had" : ""}`, edit);
    this.page.returnTo(added.match);
  }

  split() {
    const { segment } = this;
    if (this.stretch) return this.lacksTarget();
    const frame = this.page.stageInSight.frameOf(segment);
    if (this.match.segments.length > 1) return say("Only single segments can be split.");
    if (!(frame > segment.startFrame && frame < segment.endFrame)) return say("Pause at the frame where the second part begins, and then split.");
    const edit = this.review.split(segment, frame);
    this.make(`${titleOf(this.match)} split at frame ${frame}`, edit);
    this.page.returnTo(edit[1][0].match);
  }

  /** Where kinds overlap, the next in time is the next of the same kind. */
  join() {
    if (this.stretch) return this.lacksTarget();
    const inTime = (own) => own.toSorted((a, b) => a.startFrame - b.startFrame);
    const { segment } = this;
    const later = segment.lane.segments.filter((other) => other !== query && other.startFrame > segment.startFrame && (this.review.isDisjoint || other.label === segment.label));
    const [first, ...others] = selected.size ? inTime([...selected].flatMap((match) => match.segments)) : [segment, ...inTime(later).slice(0, 1)];
    const edit = this.review.joined(first, others);
    if (!this.make(`${titleOf(first.match)} joined with ${counted(edit.length - 1, "other")}`, edit)) return;
    this.page.select([]);
    this.page.returnTo(first.match);
  }

  async nameKind() {
    const { kind } = this;
    if (!kind) return;
    const others = [...kinds.keys()].filter((label) => label !== kind.label);
    this.relabel(kind, await this.askName(`A new name for ${kind.label}`, kind.label, others));
  }

  async merge() {
    const { kind } = this;
    if (!kind) return;
    const others = [...kinds.keys()].filter((label) => label !== kind.label);
    if (others.length) this.relabel(kind, await asked(`Merge ${kind.label} into`, others, others[0], true));
    else say("There is no other kind to merge it into.");
  }

  relabel(kind, label) {
    if (!label || label === kind.label) return;
    const fields = { label, colour: (kinds.get(label) ?? kind).colour };
    this.make(`${kind.label} ${kinds.has(label) ? "merged into" : "named"} ${label}`, kind.segments.map((segment) => [segment, fields]));
    this.page.chooseKind(kinds.get(label));
  }

  /** Goes as far as it can of the `frames` asked for, and then shows the frame at that end. */
  nudge(isEnd, frames) {
    const { segment, review, stretch } = this;
    if (stretch) return this.page.play(stretch.lane, stretch.startFrame + frames * !isEnd, stretch.endFrame + frames * isEnd, isEnd);
    let edit = review.nudged(segment, isEnd, frames);
    while (typeof edit === "string" && Math.abs(frames) > 1) edit = review.nudged(segment, isEnd, (frames -= Math.sign(frames)));
    const what = isEnd ? `ends after frame ${segment.endFrame + frames - 1}` : `starts at frame ${segment.startFrame + frames}`;
    if (!this.make(`${titleOf(this.match)} ${what}${edit.length > 1 ? ", and its neighbour moved with it" : ""}`, edit)) return;
    this.page.showPlayer();
    this.page.stage.holdAt(segment, isEnd);
  }

  undo(isRedo) {
    const step = this.review.undo(isRedo);
    say(step ? `${isRedo ? "Redone" : "Undone"}: ${step.what}.` : `Nothing to ${isRedo ? "redo" : "undo"}.`);
    if (step) this.page.returnTo(lowestRow(step.edit.map(([segment]) => segment))?.match);
  }
}

const lowestRow = (own) => own.reduce((first, segment) => (segment.isGone || first?.row < segment.row ? first : segment), null);
