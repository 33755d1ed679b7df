// The kinds as the review has left them, and the card that shows one: examples, pictures and counts.

const EXAMPLES = 6; // on one page of the card
const foundKinds = new Map(data.kinds.map((kind) => [kind.colour, kind]));
const exampleRanks = new Map(data.kinds.flatMap((kind) => kind.examples.map((row, rank) => [segments[row], rank])));
// Beside matches with no name, the blues and oranges already mean "match" and "chosen".
const RESERVED_COLOURS = reviewable.every(({ label }) => label) ? [] : [0, 1, 4, 5];

/** By label, in the order of their `colour`, which is a number. A renamed kind keeps that, and so its place and pictures. */
const kinds = new Map();
const kindColour = (label) => (kinds.has(label) ? data.palette[kinds.get(label).colour % data.palette.length] : undefined);
const kindSwatch = (label) => swatch(kindColour(label));
const isColourTaken = (colour) => [...kinds.values()].some((kind) => kind.colour === colour);

function colourFor(label) {
  let colour = 0;
  while (foundKinds.has(colour) || RESERVED_COLOURS.includes(colour) || isColourTaken(colour)) colour++;
  return kinds.get(label)?.colour ?? colour;
}

function regroup() {
  kinds.clear();
  for (const [label, own] of Map.groupBy(reviewable.filter(({ label }) => label), ({ label }) => label)) {
    const [{ colour }] = own; // a table that was edited elsewhere may give none, or one twice
    kinds.set(label, { label, segments: own, colour: colour < 0 || isColourTaken(colour) ? colourFor(label) : colour });
  }
  const ordered = [...kinds.values()].sort((a, b) => a.colour - b.colour);
  kinds.clear();
  for (const kind of ordered) kinds.set(kind.label, kind);
}

/** A kind's segments, the best examples first. */
function rankedIn(kind) {
  const rank = (segment) => exampleRanks.get(segment) ?? segments.length;
  return kind.segments.toSorted((a, b) => rank(a) - rank(b));
}

const pictureOf = ({ blob, type }, label) => h("img", { src: blobAddress(blob, type), alt: `A picture of ${label}` });
const notRejected = (own) => own.filter(({ verdict }) => verdict !== "rejected");

/** The stretches that these segments cover. Those that only touch stay apart, unless they are states. */
function runsOf(own) {
  const runs = [];
  for (const { start, end, startFrame, endFrame } of own.toSorted((a, b) => a.startFrame - b.startFrame)) {
    const last = runs.at(-1);
    if (!last || startFrame >= last.endFrame + data.is_ethogram) runs.push({ start, end, endFrame });
    else if (endFrame > last.endFrame) Object.assign(last, { end, endFrame });
  }
  return runs;
}

/** Time counts once. So does an event that several matches share, and a state that is in pieces. */
function countsTable(own) {
  const lengthsOf = (spans) => spans.map(({ start, end }) => end - start);
  const rows = [...Map.groupBy(own, (segment) => segment.lane)].sort(([a], [b]) => a.index - b.index).map(([lane, found]) => {
    const runs = runsOf(found);
    const events = isJoint || data.is_ethogram ? runs : found;
    return [lane.name, events.length, lengthText(sum(lengthsOf(runs))), lengthText(median(lengthsOf(events)))];
  });
  return tableOf(["recording", "count", "total", "median"], rows);
}

/** The commonest true labels of these segments, each with its count. */
function trueLabelsOf(own) {
  const counts = [...Map.groupBy(own, truthOf)].sort(([, a], [, b]) => b.length - a.length);
  return `True labels: ${counts.slice(0, 4).map(([label, same]) => `${label || "none"} ${same.length}`).join(", ")}`;
}

class KindsCard {
  /** `page` is the explorer. */
  constructor(page) {
    Object.assign(this, { page, section: byId("kinds"), label: null, examples: [], shown: "", picture: null });
    const link = ({ match }) => h("button", { class: "link", onclick: () => page.reveal(match), title: "Show it in the player" }, `#${match.number}`);
    const aside = (segment) => [cellOf("typical", segment) === true && "typical ", link(segment), " ", verdictMark(segment.verdict)];
    const pick = ({ match }, event) => {
      page.list.filter(this.label, this.label);
      page.press(match, event);
    };
    this.stage = new Stage(aside, { isGallery: true, pick });
    const turn = (text, label, pages) => h("button", { "aria-label": label, onclick: () => page.chooseKind(kinds.get(this.label), rankedIn(kinds.get(this.label))[this.first + pages * EXAMPLES].match) }, text);
    this.paging = [quiet(), turn("‹", "Earlier examples", -1), turn("›", "More examples", 1)];
    this.truth = quiet();
    [this.chips, this.title, this.pictures, this.counts] = [h("div", { class: "chips" }), h("h3"), h("div", { class: "pictures" }), h("div", { class: "counts" })];
    const title = data.task === "motifs" ? "Motifs" : "Kinds of event";
    this.parts = [
      h("div", { class: "bar", hidden: title === data.heading ? "" : null }, h("h2", {}, title)),
      this.chips,
      h("div", { class: "bar" }, this.title, h("span", { class: "paging" }, this.paging), this.truth, page.controls.forKind),
      h("div", { class: "kind" }, this.stage.element, h("div", {}, this.pictures, this.counts)),
    ];
    // Detections and named matches are judged one by one, and an ethogram in time order, so their list comes first.
    this.isFirst = foundKinds.size > 0 && !isJoint && data.task !== "ed" && !data.is_ethogram;
    if (!this.isFirst) byId("explorer").after(this.section);
  }

  holds(match) {
    return this.examples.some((segment) => segment.match === match);
  }

  chipOf(kind) {
    const verdicts = new Set(kind.segments.map(({ verdict }) => verdict));
    const verdict = verdicts.has("unreviewed") ? "unreviewed" : verdicts.has("accepted") ? "accepted" : "rejected";
    return h(
      "button",
      { onclick: () => this.page.chooseKind(kind), "aria-pressed": kind.label === this.label, class: verdict, "data-label": kind.label },
      kindSwatch(kind.label),
      h("b", {}, named(kind.label)),
      quiet(notRejected(kind.segments).length.toLocaleString("en")),
      verdictMark(verdict),
    );
  }

  /** Shows the kind of a match and, if it `follows`, the page of examples with it. */
  show(match, follows) {
    const [{ label }] = match.segments;
    const kind = kinds.get(label) ?? kinds.get(this.label) ?? kinds.values().next().value;
    this.section.hidden = !kind;
    if (!kind) return;
    if (!this.label) this.section.append(...this.parts);
    this.label = kind.label;
    this.page.controls.forKind.hidden = kind.label !== label;
    const hadFocus = this.chips.contains(document.activeElement);
    this.chips.replaceChildren(...[...kinds.values()].map((own) => this.chipOf(own)));
    if (hadFocus) this.chips.querySelector("[aria-pressed=true]").focus({ preventScroll: true });
    this.title.replaceChildren(kindSwatch(kind.label), h("bdi", {}, kind.label));
    this.counts.replaceChildren(countsTable(notRejected(kind.segments)));
    const pictures = foundKinds.get(kind.colour)?.pictures ?? [];
    this.section.classList.toggle("pictured", pictures.length > 0);
    if (this.picture !== pictures) this.pictures.replaceChildren(...(this.picture = pictures).map((picture) => pictureOf(picture, kind.label)));
    const ranked = rankedIn(kind);
    this.first = follows ? EXAMPLES * Math.floor(Math.max(ranked.indexOf(match.segments[0]), 0) / EXAMPLES) : 0;
    this.examples = ranked.slice(this.first, this.first + EXAMPLES);
    const [range, earlier, more] = this.paging;
    range.textContent = `${this.first + 1}–${this.first + this.examples.length} of ${ranked.length.toLocaleString("en")}`;
    [earlier.disabled, more.disabled] = [!this.first, this.first + EXAMPLES >= ranked.length];
    this.truth.textContent = data.truth.lane.length ? trueLabelsOf(notRejected(kind.segments)) : "";
    const shown = JSON.stringify(this.examples.map((segment) => [segment.row, decisionOf(segment)]));
    if (shown !== this.shown) this.stage.show(this.examples);
    this.shown = shown;
    this.stage.mark(match.segments[0]);
  }
}

