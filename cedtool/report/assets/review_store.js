// Where a report keeps its review: in the browser, and in a file that the reader saves and loads.

const STORE = `cedtool review ${data.review.key}`;

class ReviewStore {
  /** `replaced()` is called when all decisions may be others. */
  constructor(review, replaced) {
    Object.assign(this, { review, replaced, isKept: true, isSaved: true });
    this.restore();
    addEventListener("storage", (event) => {
      if (event.key !== STORE) return;
      this.restore(); // another tab holds the same report
      replaced();
    });
    addEventListener("beforeunload", (event) => this.isKept || this.isSaved || event.preventDefault());
    byId("save").onclick = () => this.save();
    byId("load").onclick = () => byId("saved").click();
    byId("saved").onchange = ({ target }) => target.files[0] && this.load(target.files[0]).finally(() => (target.value = ""));
  }

  /** An entry is a row, its decided fields, and the lane and match that an added row needs. */
  restore() {
    const decided = ([row, ...values]) => {
      const [lane, number] = values.slice(DECIDED.length);
      const segment = row < data.bars.lane.length ? segments[row] : newSegment(lanes[lane], number);
      return [segment, Object.fromEntries(DECIDED.map((field, at) => [field, values[at] ?? segment.found[field]]))];
    };
    this.attempt(() => this.review.reset((JSON.parse(localStorage.getItem(STORE)) ?? []).map(decided)));
  }

  keep() {
    const entry = (segment) => [segment.row, ...DECIDED.map((field) => segment[field]), segment.lane.index, segment.match.number];
    this.attempt(() => localStorage.setItem(STORE, JSON.stringify(this.review.edited.map(entry))));
    this.isSaved = false;
  }

  attempt(useStorage) {
    try {
      useStorage();
      this.isKept = true;
    } catch {
      this.isKept = false; // storage is full, or forbidden
    }
    byId("unkept").hidden = this.isKept;
  }

  save() {
    const name = `${data.stem.replace(/-review$/, "")}-review.csv`;
    download(new Blob([reviewTable()], { type: "text/csv" }), name);
    this.isSaved = true;
    say(`Saved as ${name}.`);
  }

  async load(file) {
    try {
      const text = await file.text();
      if (/[\0\ufffd]/.test(text)) throw new Error("it is not UTF-8 text. Save it as CSV UTF-8.");
      this.review.make(`${file.name} loaded`, editIn(text));
      this.replaced();
      say(`${file.name} loaded.`);
    } catch (error) {
      say(`${file.name} was not loaded: ${error.message}`, true);
    }
  }
}
