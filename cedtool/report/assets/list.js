// The matches as a table that can be sorted and filtered, a page at a time.

const PAGE_ROWS = 100;
const MOST_LINES = 3;
// On a phone these give way; the player still states them.
const SPARE = ["distance", "above_chance", "effect_size", "leader"];
const collator = new Intl.Collator("en", { numeric: true });

/** The columns of the result that say something; `exact` and `gap` do not when all is proven. */
const tellingColumns = columns.filter(
  ({ name, values }) =>
    !(name === "exact" && values.every(Boolean)) &&
    !(name === "gap" && !values.some(Boolean)) &&
    !(name === "lag_frames" && columnNamed("lag_s")),
);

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
    kindColours.size && { name: "label", key: (match) => match.segments[0].label, cell: (match) => labelled(match.segments[0]) },
    lanes.length > 1 && ofSegments("recording", ({ lane }) => lane.name, ({ lane }) => named(lane.name, shortened(lane.name, 19))),
    ofSegments(data.in_seconds ? "time" : "frames", ({ lane, start }) => lane.zero + start, spanText),
    ofSegments("length", length, (one) => (data.in_seconds ? lasting(length(one)) : String(length(one))), "number spare"),
  ];
  const further = tellingColumns.filter(({ name }) => name !== "distance" || tellingColumns.length < 5).map((column) => ({
    name: headOf(column),
    look: `${column.values.some((value) => typeof value === "number") ? "number" : ""} ${SPARE.includes(column.name) ? "spare" : ""}`,
    key: (match) => valuesIn(column, match)[0],
    cell: (match) => linesOf(valuesIn(column, match), (value) => h("bdi", {}, cellText(column, value))),
  }));
  const truth = data.truth.lane.length && ofSegments("true label", truthOf, (segment) => named(truthOf(segment) || "–"));
  return [...own, ...further, truth].filter(Boolean);
}

function compared(a, b) {
  return typeof a === "string" || typeof b === "string" ? collator.compare(a, b) : a - b;
}

class MatchList {
  /** `changed` is told which matches pass the filter, in their order. */
  constructor(choose, changed) {
    Object.assign(this, { onChoose: choose, changed, columns: listColumns(), page: 0, chosen: null });
    this.body = byId("list").querySelector("tbody");
    this.scroller = byId("list").querySelector(".scroll");
    this.heads = this.columns.map((column) =>
      h("th", { class: column.look }, h("button", { onclick: () => this.sortBy(column) }, column.name)),
    );
    byId("list").querySelector("thead").append(h("tr", {}, this.heads));
    byId("list").querySelector("h2").textContent = capitalised(data.nouns[1]);
    byId("filter").oninput = () => this.filter();
    byId("page-back").onclick = () => this.turnTo(this.page - 1);
    byId("page-on").onclick = () => this.turnTo(this.page + 1);
    this.sortBy(this.columns[0]);
  }

  sortBy(column) {
    this.direction = column === this.sorted ? -this.direction : 1;
    this.sorted = column;
    const keyed = matches.map((match) => [column.key(match), match]);
    keyed.sort(([a], [b]) => (isGiven(a) && isGiven(b) ? this.direction * compared(a, b) : isGiven(b) - isGiven(a)));
    this.ordered = keyed.map(([, match]) => match);
    for (const head of this.heads) head.removeAttribute("aria-sort");
    this.heads[this.columns.indexOf(column)].setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    this.filter();
  }

  /** A whole name or label stands for itself; otherwise every word must occur. */
  filter() {
    const typed = byId("filter").value.trim().toLowerCase();
    const words = typed.split(/\s+/);
    const textsOf = (match) =>
      (match.texts ??= match.segments.flatMap((one) => [one.lane.name, one.label, truthOf(one)].map((text) => text.toLowerCase())));
    const hasWords = (match) => words.every((word) => textsOf(match).some((text) => text.includes(word)));
    const exact = typed ? this.ordered.filter((match) => textsOf(match).includes(typed)) : this.ordered;
    this.shown = exact.length ? exact : this.ordered.filter(hasWords);
    this.turnTo(0);
    this.changed(this.shown);
  }

  turnTo(page) {
    this.page = page;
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
    const onclick = () => {
      this.onChoose(match);
      byId("player").scrollIntoView({ block: "nearest" });
    };
    return h("tr", { "data-match": match.number, class: match.isWeak ? "quiet" : null, "aria-selected": match === this.chosen, onclick }, cells);
  }

  choose(match) {
    this.rows.get(this.chosen)?.setAttribute("aria-selected", false);
    this.chosen = match;
    if (!this.shown.includes(match)) {
      byId("filter").value = "";
      this.filter();
    }
    if (!this.rows.has(match)) this.turnTo(Math.floor(this.shown.indexOf(match) / PAGE_ROWS));
    const row = this.rows.get(match);
    row.setAttribute("aria-selected", true);
    const [least, most] = [row.offsetTop + row.offsetHeight - this.scroller.clientHeight, row.offsetTop - this.heads[0].offsetHeight];
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, least, most);
  }

  /** Choose the match this many rows further down. */
  move(rows) {
    const match = this.shown[clamp(this.shown.indexOf(this.chosen) + rows, 0, this.shown.length - 1)];
    if (match && match !== this.chosen) this.onChoose(match);
  }
}

