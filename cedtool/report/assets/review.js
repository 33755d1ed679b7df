// A reader's decisions: verdicts, names and ends. They can be undone, and the browser keeps them.

const VERDICTS = ["accepted", "rejected", "unreviewed"];
const STORE = `cedtool review ${data.review.key}`;
// `isOfKind` marks a verdict that was given to a whole kind, which a later one may replace.
const DECIDED = ["label", "startFrame", "endFrame", "verdict", "isOfKind"];

const decisionOf = (segment) => Object.fromEntries(DECIDED.map((field) => [field, segment[field]]));
const differs = (segment, decision) => Object.entries(decision).some(([field, value]) => segment[field] !== value);
const verdictOf = (match) => match.segments[0].verdict;

/** An edit is a list of [segment, the fields to set]. */
class Review {
  /** `changed()` is called after every edit. */
  constructor(changed) {
    Object.assign(this, { changed, done: [], undone: [], isKept: true });
    // Occurrences that never overlap must stay so, or shares of time would add up to over 1.
    this.isDisjoint = !isJoint && reviewable.every((segment) => !segment.level);
    this.restore();
    addEventListener("storage", (event) => {
      if (event.key !== STORE) return;
      [this.done, this.undone] = [[], []]; // another tab holds the same report
      this.restore();
      this.changed();
    });
  }

  get edited() {
    return reviewable.filter((segment) => differs(segment, segment.found));
  }

  restore() {
    for (const segment of this.edited) revise(segment, segment.found);
    try {
      for (const [row, ...values] of JSON.parse(localStorage.getItem(STORE)) ?? []) {
        revise(segments[row], Object.fromEntries(DECIDED.map((field, at) => [field, values[at]])));
      }
    } catch {
      this.isKept = false;
    }
  }

  keep() {
    try {
      localStorage.setItem(STORE, JSON.stringify(this.edited.map((segment) => [segment.row, ...DECIDED.map((field) => segment[field])])));
      this.isKept = true;
    } catch {
      this.isKept = false; // storage is full, or forbidden
    }
  }

  /** Makes an edit, and returns the one that takes it back. */
  apply(edit) {
    const inverse = edit.map(([segment]) => [segment, decisionOf(segment)]);
    for (const [segment, fields] of edit) revise(segment, fields);
    this.keep();
    return inverse;
  }

  /** Whether the edit changed anything. `what` says what it does. */
  make(what, edit) {
    edit = edit.filter(([segment, fields]) => differs(segment, fields));
    if (!edit.length) return false;
    this.done.push({ what, edit: this.apply(edit) });
    this.undone = [];
    this.changed();
    return true;
  }

  /** Takes back the last edit, or with `isRedo` the last undoing. Returns it, if there was one. */
  undo(isRedo) {
    const [from, to] = isRedo ? [this.undone, this.done] : [this.done, this.undone];
    const step = from.pop();
    if (!step) return null;
    to.push({ what: step.what, edit: this.apply(step.edit) });
    this.changed();
    return step;
  }

  /** The edit that moves one end, with the neighbour that is in its way; or else why it cannot move. */
  nudged(segment, isEnd, frames) {
    const [edge, facing] = isEnd ? ["endFrame", "startFrame"] : ["startFrame", "endFrame"];
    const [from, to] = [segment[edge], segment[edge] + frames];
    const isInTheWay = (frame) => (isEnd ? from <= frame && frame < to : to < frame && frame <= from);
    const follows = (other) => other.verdict !== "rejected" && (isInTheWay(other[facing]) || (data.review.every_frame && other[facing] === from));
    const neighbours = this.isDisjoint ? segment.lane.segments.filter((other) => other !== segment && other !== query && follows(other)) : [];
    const edit = [[segment, { [edge]: to }], ...neighbours.map((other) => [other, { [facing]: to }])];
    if (to < 0 || to > (segment.lane.frames ?? Infinity)) return `The recording ${isEnd ? "ends" : "starts"} here.`;
    for (const [one, fields] of edit) {
      const moved = { ...one, ...fields };
      // Overlap with the segment as it was found is how a saved row finds its way back.
      if (!(sharedFrames(moved, one.found) > 0)) return `Nothing would be left of ${titleOf(one.match).toLowerCase()}. Reject it instead.`;
      if (one === segment && !isPlayable(moved) && isPlayable(one)) return "The report holds no more of the recording here.";
    }
    return edit;
  }
}

function sharedFrames(one, other) {
  return Math.min(one.endFrame, other.endFrame) - Math.max(one.startFrame, other.startFrame);
}

