// The kinds as the review has left them, and the card that shows one: examples, pictures and counts.

const EXAMPLES = 6;
const foundKinds = new Map(data.kinds.map((kind, index) => [kind.label, { ...kind, index }]));
const exampleRanks = new Map(data.kinds.flatMap((kind) => kind.examples.map((row, rank) => [segments[row], rank])));

// Beside matches with no name, the blues and oranges already mean "match" and "chosen".
const palette = reviewable.every(({ label }) => label) ? data.palette : data.palette.filter((_, at) => ![0, 1, 4, 5].includes(at));

/** By label, in order. Each has its `segments`, its `colour` and its `pictures`. */
const kinds = new Map();
const kindSwatch = (label) => swatch(kinds.get(label)?.colour);

/** A renamed kind keeps its place, colour and pictures. */
function regroup() {
  const byLabel = Map.groupBy(reviewable.filter(({ label }) => label), ({ label }) => label);
  const unclaimed = new Map([...foundKinds].filter(([label]) => !byLabel.has(label)));
  let next = foundKinds.size;
  const all = [...byLabel].map(([label, own]) => {
    const origin = foundKinds.get(label) ?? unclaimed.get(own.find(({ found }) => unclaimed.has(found.label))?.found.label);
    unclaimed.delete(origin?.label);
    const index = origin?.index ?? next++;
    return { label, segments: own, index, colour: palette[index % palette.length], pictures: origin?.pictures ?? [] };
  });
  kinds.clear();
  for (const kind of all.sort((a, b) => a.index - b.index)) kinds.set(kind.label, kind);
}

function examplesOf(kind) {
  const ranked = kind.segments.filter((segment) => exampleRanks.has(segment)).sort((a, b) => exampleRanks.get(a) - exampleRanks.get(b));
  const added = kind.segments.filter((segment) => segment.label !== segment.found.label && !exampleRanks.has(segment));
  return (ranked.length || added.length ? [...ranked, ...added] : kind.segments).slice(0, EXAMPLES);
}

const pictureOf = ({ blob, type }, label) => h("img", { src: blobAddress(blob, type), alt: `A picture of ${label}` });
const notRejected = (own) => own.filter(({ verdict }) => verdict !== "rejected");

function countsTable(own) {
  const rows = [...Map.groupBy(own, (segment) => segment.lane)].sort(([a], [b]) => a.index - b.index).map(([lane, found]) => {
    const lengths = found.map(({ start, end }) => end - start);
    return [lane.name, found.length, lengthText(sum(lengths)), lengthText(median(lengths))];
  });
  return tableOf(["recording", "count", "total", "median"], rows);
}

class KindsCard {
  /** `choose(kind)` is told of a pressed kind, `reveal(match)` shows a match in the player, and `buttons` review the kind. */
  constructor(choose, reveal, buttons) {
    Object.assign(this, { onChoose: choose, buttons, section: byId("kinds"), label: null, shown: "", picture: null });
    const link = ({ match }) => h("button", { onclick: () => reveal(match), title: "Show it in the player" }, `#${match.number}`);
    this.stage = new Stage((segment) => [cellOf("typical", segment) === true && "typical ", link(segment), " ", verdictMark(segment.verdict)], { isGallery: true });
    [this.chips, this.title, this.pictures, this.counts] = [h("div", { class: "chips" }), h("h3"), h("div", { class: "pictures" }), h("div", { class: "counts" })];
    const title = data.task === "motifs" ? "Motifs" : "Kinds of event";
    this.parts = [
      h("div", { class: "bar", hidden: title === data.heading ? "" : null }, h("h2", {}, title)),
      this.chips,
      h("div", { class: "bar" }, this.title, buttons),
      h("div", { class: "kind" }, this.stage.element, h("div", {}, this.pictures, this.counts)),
    ];
    // Detections and named matches are judged one by one, so their list comes first.
    this.isFirst = foundKinds.size > 0 && !isJoint && data.task !== "ed";
    if (!this.isFirst) byId("explorer").after(this.section);
  }

  chipOf(kind) {
    const verdicts = new Set(kind.segments.map(({ verdict }) => verdict));
    const verdict = verdicts.has("unreviewed") ? "unreviewed" : verdicts.has("accepted") ? "accepted" : "rejected";
    return h(
      "button",
      { onclick: () => this.onChoose(kind), "aria-pressed": kind.label === this.label, class: verdict, "data-label": kind.label },
      kindSwatch(kind.label),
      h("b", {}, named(kind.label)),
      quiet(notRejected(kind.segments).length.toLocaleString("en")),
      verdictMark(verdict),
    );
  }

  /** Resolves once the card has its final height. */
  show(label) {
    const kind = kinds.get(label) ?? kinds.get(this.label) ?? kinds.values().next().value;
    this.section.hidden = !kind;
    if (!kind) return null;
    if (!this.label) this.section.append(...this.parts);
    this.label = kind.label;
    this.buttons.hidden = kind.label !== label;
    const hadFocus = this.chips.contains(document.activeElement);
    this.chips.replaceChildren(...[...kinds.values()].map((own) => this.chipOf(own)));
    if (hadFocus) this.chips.querySelector("[aria-pressed=true]").focus({ preventScroll: true });
    this.title.replaceChildren(kindSwatch(kind.label), h("bdi", {}, kind.label));
    this.counts.replaceChildren(countsTable(notRejected(kind.segments)));
    this.section.classList.toggle("pictured", kind.pictures.length > 0);
    if (this.picture !== kind.pictures) this.pictures.replaceChildren(...(this.picture = kind.pictures).map((picture) => pictureOf(picture, kind.label)));
    const examples = examplesOf(kind);
    const shown = JSON.stringify(examples.map((segment) => [segment.row, decisionOf(segment)]));
    if (shown !== this.shown) this.stage.show(examples);
    this.shown = shown;
    return Promise.allSettled([this.stage.ready, ...[...this.pictures.children].map((picture) => picture.decode())]);
  }
}

