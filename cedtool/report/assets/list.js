// The matches as a table that can be sorted and filtered, a page at a time.

const PAGE_ROWS = 100;
const MOST_LINES = 3;
// Columns that a phone leaves out. The player still states them.
const NOT_ON_PHONES = ["distance", "above_chance", "effect_size", "leader", "typical"];
const collator = new Intl.Collator("en", { numeric: true });

/** The result's columns, less `exact` and `gap` when every match is proven. */
const listedColumns = columns.filter(
  ({ name, values }) =>
    !(name === "exact" && values.every(Boolean)) &&
    !(name === "gap" && !values.some(Boolean)) &&
    !(name === "lag_frames" && columnNamed("lag_s")),
);

const shortName = (text) => named(text, shortened(text, 17));

function linesOf(items, show) {
  const shown = items.length > MOST_LINES ? items.slice(0, MOST_LINES - 1) : items;
  const rest = items.length - shown.length;
  return [...shown.map((item) => h("div", {}, show(item))), rest > 0 && h("div", { class: "quiet" }, `${rest} more`)];
}

/** Each has a `name`, the `key` that sorts a match, the `cell` that shows it, and its `look`. */
function listColumns() {
  const ofSegments = (name, key, show, look = null) => ({
    name,
    look,
    key: (match) => key(match.segments[0]),
    cell: (match) => linesOf(match.segments, show),
  });
  const labelled = ({ label }) => label && [kindSwatch(label), named(label)];
  const length = ({ start, end }) => end - start;
  const own = [
    { name: "#", look: "number", key: (match) => match.number, cell: (match) => String(match.number) },
    { name: "✓", look: "verdict", key: verdictOf, cell: (match) => verdictMark(verdictOf(match)) },
    { name: "label", look: "label", key: (match) => match.segments[0].label, cell: (match) => labelled(match.segments[0]) },
    lanes.length > 1 && ofSegments("recording", ({ lane }) => lane.name, ({ lane }) => shortName(lane.name)),
    ofSegments(data.in_seconds ? "time" : "frames", ({ lane, startFrame }) => lane.index * 2 ** 40 + startFrame, spanText),
    ofSegments("length", length, (one) => (data.in_seconds ? durationText(length(one)) : String(length(one))), "number optional"),
  ];
  const further = listedColumns.filter(({ name }) => !["distance", "tested_score"].includes(name) || listedColumns.length < 5).map((column) => ({
    name: headOf(column),
    look: `${column.values.some((value) => typeof value === "number") ? "number" : ""} ${NOT_ON_PHONES.includes(column.name) ? "optional" : ""}`,
    key: (match) => valuesIn(column, match)[0],
    cell: (match) => linesOf(valuesIn(column, match), (value) => column.name === "typical" && !value ? "" : shortName(cellText(column, value))),
  }));
  const truth = data.truth.lane.length && ofSegments("true label", truthOf, (segment) => named(truthOf(segment) || "–"));
  return [...own, ...further, truth].filter(Boolean);
}

function compared(a, b) {
  return typeof a === "string" || typeof b === "string" ? collator.compare(a, b) : a - b;
}

const folded = (text) => text.normalize().toLowerCase().trim().replace(/\s+/g, " ");
const namesOf = (match) => match.segments.flatMap((one) => [one.lane.name, one.label, truthOf(one), one.verdict]);

/**
 * For each term of the typed text, the `names` that it stands for. A term is a whole name, or else
 * whole words of names, so "take1" is not "take10". A * stands for any letters.
 */
function termsIn(typed, names) {
  const known = Map.groupBy(names, folded);
  const words = folded(typed).split(" ").filter(Boolean);
  const holding = (phrase) => {
    const pattern = phrase.replace(/[\\^$.+?()[\]{}|/]/g, "\\$&").replace(/\*+/g, ".*");
    const within = new RegExp(`(^|[^\\p{L}\\p{N}])${pattern}($|[^\\p{L}\\p{N}])`, "u");
    return known.get(phrase) ?? names.filter((name) => within.test(folded(name)));
  };
  const terms = [];
  while (words.length) {
    let count = words.length;
    // The longest phrase that names something. A number stays with the word before it, as in "kind 1".
    const phrase = () => words.slice(0, count).join(" ");
    while (count && !(holding(phrase()).length && (known.has(phrase()) || !/^\d+$/.test(words[count] ?? "")))) count--;
    if (!count) return [new Set()];
    terms.push(new Set(holding(words.splice(0, count).join(" "))));
  }
  return terms;
}

class MatchList {
  /** `changed` is told which matches pass the filter, in their order. */
  constructor(choose, changed) {
    Object.assign(this, { onChoose: choose, changed, columns: listColumns(), page: 0, chosen: null, kind: null });
    this.body = byId("list").querySelector("tbody");
    this.scroller = byId("list").querySelector(".scroll");
    this.heads = this.columns.map((column) =>
      h("th", { class: column.look }, h("button", { onclick: () => this.sortBy(column), "aria-label": column.look === "verdict" ? "review" : null }, column.name)),
    );
    byId("list").querySelector("thead").append(h("tr", {}, this.heads));
    byId("list").querySelector("h2").textContent = capitalised(data.nouns[1]);
    byId("filter").oninput = () => this.filter(byId("filter").value, null);
    byId("page-back").onclick = () => this.turnTo(this.page - 1);
    byId("page-on").onclick = () => this.turnTo(this.page + 1);
    this.sortBy(this.columns.find(({ name }) => data.is_ethogram && /^(time|frames)$/.test(name)) ?? this.columns[0]);
  }

  sortBy(column) {
    this.direction = column === this.sorted ? -this.direction : 1;
    this.sorted = column;
    for (const head of this.heads) head.removeAttribute("aria-sort");
    this.heads[this.columns.indexOf(column)].setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    this.filter(undefined, null);
  }

  /** Lists the matches of the `kind` with this label, or else those that have a recording, label or verdict for every term. */
  filter(typed = byId("filter").value, kind = this.kind) {
    if (kind !== null && !kinds.has(kind)) [typed, kind] = ["", null];
    if (byId("filter").value !== typed) byId("filter").value = typed;
    [this.kind, this.matches] = [kind, matches];
    byId("list").classList.toggle("ranked", kind !== null);
    if (kind === null) {
      const terms = typed.trim() ? termsIn(typed, [...new Set(matches.flatMap(namesOf))]) : [];
      const keyed = matches.filter((match) => terms.every((term) => namesOf(match).some((name) => term.has(name)))).map((match) => [this.sorted.key(match), match]);
      keyed.sort(([a], [b]) => (isGiven(a) && isGiven(b) ? this.direction * compared(a, b) : isGiven(b) - isGiven(a)));
      this.shown = keyed.map(([, match]) => match);
    } else {
      this.shown = [...new Set(rankedIn(kinds.get(kind)).map(({ match }) => match))];
    }
    this.turnTo(0);
    this.changed(this.shown);
  }

  /** Draws the same rows again, so that one does not vanish while it is reviewed, unless rows have come or gone. */
  refresh() {
    if (this.matches !== matches) return this.filter();
    const { scrollTop } = this.scroller;
    this.turnTo(this.page);
    this.scroller.scrollTop = scrollTop;
  }

  turnTo(page) {
    this.page = page;
    byId("list").classList.toggle("unlabelled", !kinds.size);
    byId("unmatched").hidden = this.shown.length > 0;
    const first = page * PAGE_ROWS;
    const own = this.shown.slice(first, first + PAGE_ROWS);
    this.rows = new Map(own.map((match) => [match, this.rowOf(match)]));
    this.body.replaceChildren(...this.rows.values());
    const isPaged = this.shown.length > PAGE_ROWS;
    const total = this.shown.length.toLocaleString("en");
    const filtered = this.shown.length < matches.length ? `${total} of ${matches.length.toLocaleString("en")}` : "";
    byId("shown").textContent = isPaged ? `${first + 1}–${first + own.length} of ${total}` : filtered;
    byId("page-back").parentElement.hidden = !isPaged;
    byId("page-back").disabled = !page;
    byId("page-on").disabled = first + PAGE_ROWS >= this.shown.length;
    this.scroller.scrollTop = 0;
  }

  rowOf(match) {
    const cells = this.columns.map((column) => h("td", { class: column.look }, column.cell(match)));
    const onclick = (event) => {
      this.onChoose(match, event);
      byId("player").scrollIntoView({ block: "nearest" });
    };
    return h("tr", { "data-match": match.number, class: selected.has(match) ? "selected" : match.isWeak || verdictOf(match) === "rejected" ? "quiet" : null, "aria-selected": match === this.chosen, onclick }, cells);
  }

  choose(match) {
    this.rows.get(this.chosen)?.setAttribute("aria-selected", false);
    this.chosen = match;
    if (!this.shown.includes(match)) this.filter("", null);
    if (!this.rows.has(match)) this.turnTo(Math.floor(this.shown.indexOf(match) / PAGE_ROWS));
    const row = this.rows.get(match);
    row.setAttribute("aria-selected", true);
    const [least, most] = [row.offsetTop + row.offsetHeight - this.scroller.clientHeight, row.offsetTop - this.heads[0].offsetHeight];
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, least, most);
  }
}
