// The keys, buttons and dialog of a review.

const MARKS = { accepted: "✓", rejected: "✕", unreviewed: "" };
const verdictMark = (verdict) => h("span", { class: `mark ${verdict}`, title: verdict }, MARKS[verdict]);
const keyButton = (text, key, onclick, attributes = {}) => h("button", { onclick, ...attributes }, text, h("kbd", { "aria-hidden": true }, key));

/** Asks for a name, or with `isChoice` for one of `names`. Gives null if the reader cancels. */
function asked(question, names, value, isChoice = false) {
  const options = names.map((name) => h("option", { value: name }, name));
  const field = isChoice ? h("select", { size: clamp(names.length, 2, 12) }, options) : h("input", { type: "text", list: "names", maxlength: 200, autocomplete: "off" });
  field.value = value;
  return new Promise((answer) => {
    const close = (value) => {
      dialog.close();
      dialog.remove();
      answer(value);
    };
    const confirm = () => close(isChoice ? field.value : field.value.trim().normalize());
    const onkeydown = (event) => {
      event.stopPropagation();
      if (event.key === "Enter" && event.target === field && !event.isComposing) confirm();
    };
    const buttons = h("div", { class: "buttons" }, h("button", { onclick: () => close(null) }, "Cancel"), h("button", { class: "main", onclick: confirm }, "OK"));
    const dialog = h("dialog", { onkeydown, oncancel: () => close(null) }, h("label", {}, h("bdi", {}, question), field), !isChoice && h("datalist", { id: "names" }, options), buttons);
    document.body.append(dialog);
    dialog.showModal();
    field.select?.();
  });
}

class ReviewControls {
  /** `page` has the parts that show the result, and moves among them (see main.js). */
  constructor(page) {
    Object.assign(this, { page, segment: null, lastName: "", isSaved: true });
    this.review = new Review(() => {
      this.isSaved = false;
      page.refresh();
    });
    this.keys = {
      a: (shift) => (shift ? this.judgeKind("accepted") : this.judge("accepted")),
      r: (shift) => (shift ? this.judgeKind("rejected") : this.judge("rejected")),
      c: (shift) => (shift ? this.judgeKind("unreviewed") : this.judge("unreviewed")),
      n: (shift) => (shift ? this.nameKind() : this.name()),
      m: () => this.merge(),
      q: (shift) => this.nudge(false, shift ? -10 : -1),
      w: (shift) => this.nudge(false, shift ? 10 : 1),
      o: (shift) => this.nudge(true, shift ? -10 : -1),
      p: (shift) => this.nudge(true, shift ? 10 : 1),
      s: () => this.pick(this.match.segments[(this.match.segments.indexOf(this.segment) + 1) % this.match.segments.length]),
      u: (shift) => this.undo(shift),
    };
    this.addButtons();
    addEventListener("beforeunload", (event) => this.review.isKept || this.isSaved || event.preventDefault());
  }

  addButtons() {
    const judging = (text, key, verdict) => keyButton(text, key, () => this.judge(verdictOf(this.match) === verdict ? "unreviewed" : verdict), { class: verdict });
    const nudging = (edge, ...keys) => {
      const button = (key, at) =>
        keyButton(at ? "›" : "‹", key, (event) => this.keys[key](event.shiftKey), { "aria-label": `${edge} ${at ? "later" : "earlier"}`, title: "One frame, or ten with Shift" });
      return h("span", {}, quiet(edge), keys.map(button));
    };
    this.verdictButtons = { accepted: judging("Accept", "a", "accepted"), rejected: judging("Reject", "r", "rejected") };
    const verdicts = h("span", {}, Object.values(this.verdictButtons), keyButton("Name", "n", () => this.name()));
    this.forMatch = h("div", { class: "decisions" }, verdicts, h("span", { class: "ends" }, nudging("Start", "q", "w"), nudging("End", "o", "p")));
    this.forKind = h(
      "span",
      { class: "buttons" },
      keyButton("Accept all", "⇧A", () => this.judgeKind("accepted")),
      keyButton("Reject all", "⇧R", () => this.judgeKind("rejected")),
      keyButton("Rename", "⇧N", () => this.nameKind()),
      keyButton("Merge", "m", () => this.merge()),
    );
    byId("undo").onclick = () => this.undo(false);
    byId("save").onclick = () => this.save();
    byId("load").onclick = () => byId("saved").click();
    byId("saved").onchange = ({ target }) => target.files[0] && this.load(target.files[0]).finally(() => (target.value = ""));
    byId("review").hidden = false;
  }

  get match() {
    return this.segment.match;
  }

  /** The chosen match's kind, if it has one. */
  get kind() {
    return kinds.get(this.segment.label) ?? this.say(`Name this ${data.nouns[0]} first.`);
  }

  /** The segment whose ends are nudged. */
  pick(segment) {
    this.segment = segment;
    this.page.stage.mark(this.match.segments.length > 1 ? segment : null);
    this.show();
  }

  show() {
    const counts = Map.groupBy(matches, verdictOf);
    const count = (verdict, at) => h("span", {}, at > 0 && h("i", {}, " · "), `${(counts.get(verdict)?.length ?? 0).toLocaleString("en")} ${verdict}`);
    byId("progress").replaceChildren(...VERDICTS.map(count));
    byId("stale").hidden = !this.review.edited.some((segment) => segment.verdict === "rejected" || differs(segment, { ...segment.found, verdict: segment.verdict, isOfKind: segment.isOfKind }));
    byId("undo").disabled = !this.review.done.length;
    byId("unkept").hidden = this.review.isKept;
    for (const [verdict, button] of Object.entries(this.verdictButtons)) button.setAttribute("aria-pressed", verdictOf(this.match) === verdict);
  }

  say(text, isFault = false) {
    byId("said").textContent = text;
    byId("said").classList.toggle("fault", isFault);
  }

  set(what, own, fields) {
    this.say(`${what}.`);
    return this.review.make(what, own.map((segment) => [segment, fields]));
  }

  judge(verdict) {
    this.set(`${titleOf(this.match)} ${verdict}`, this.match.segments, { verdict, isOfKind: false });
    this.page.move(verdict === "unreviewed" ? 0 : 1);
  }

  judgeKind(verdict) {
    const { kind } = this;
    if (!kind) return;
    const isOwn = (segment) => verdict !== "unreviewed" && segment.verdict !== "unreviewed" && !segment.isOfKind;
    const open = kind.segments.filter((segment) => !isOwn(segment));
    const kept = new Set(kind.segments.filter((segment) => isOwn(segment) && segment.verdict !== verdict).map(({ match }) => match)).size;
    this.set(`All of ${kind.label} ${verdict}${kept ? `, except ${kept} that you judged singly` : ""}`, open, { verdict, isOfKind: verdict !== "unreviewed" });
    this.page.moveKind(verdict === "unreviewed" ? 0 : 1);
  }

  /** A name that is in use, in whatever letter case, keeps its spelling. */
  async askName(question, value, others) {
    const name = await asked(question, [...new Set([...others, ...data.truth.labels])].filter(Boolean), value);
    return name && (others.find((other) => other === name) ?? others.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name);
  }

  async name() {
    const { match } = this;
    const label = await this.askName(`A name for ${titleOf(match).toLowerCase()}`, this.lastName || this.segment.label, [...kinds.keys()]);
    if (!label) return;
    this.lastName = label;
    this.set(`${titleOf(match)} accepted as ${label}`, match.segments, { label, verdict: "accepted", isOfKind: false });
    this.page.move(1);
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
    else this.say("There is no other kind to merge it into.");
  }

  relabel(kind, label) {
    if (!label || label === kind.label) return;
    this.set(`${kind.label} ${kinds.has(label) ? "merged into" : "named"} ${label}`, kind.segments, { label });
    this.page.chooseKind(kinds.get(label));
  }

  /** Goes as far as it can of the `frames` asked for, and then shows the frame at that end. */
  nudge(isEnd, frames) {
    const { segment, review } = this;
    let edit = review.nudged(segment, isEnd, frames);
    while (typeof edit === "string" && Math.abs(frames) > 1) edit = review.nudged(segment, isEnd, (frames -= Math.sign(frames)));
    if (typeof edit === "string") return this.say(edit);
    const what = `${titleOf(this.match)} ${isEnd ? `ends after frame ${segment.endFrame + frames - 1}` : `starts at frame ${segment.startFrame + frames}`}`;
    this.say(`${what}${edit.length > 1 ? ", and its neighbour moved with it" : ""}.`);
    review.make(what, edit);
    this.page.move(0);
    this.page.stage.holdAt(segment, isEnd);
  }

  undo(isRedo) {
    const step = this.review.undo(isRedo);
    this.say(step ? `${isRedo ? "Redone" : "Undone"}: ${step.what}.` : `Nothing to ${isRedo ? "redo" : "undo"}.`);
    if (!step) return;
    this.page.list.filter();
    this.page.choose(step.edit[0][0].match);
  }

  save() {
    const name = `${data.stem}-review.csv`;
    download(new Blob([reviewTable()], { type: "text/csv" }), name);
    this.isSaved = true;
    this.say(`Saved as ${name}.`);
  }

  async load(file) {
    try {
      const text = await file.text();
      if (/[\0\ufffd]/.test(text)) throw new Error("it is not UTF-8 text. Save it as CSV UTF-8.");
      this.review.make(`${file.name} loaded`, editIn(text));
      this.page.list.filter();
      this.say(`${file.name} loaded.`);
    } catch (error) {
      this.say(`${file.name} was not loaded: ${error.message}`, true);
    }
  }
}

