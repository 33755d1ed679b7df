// A reader's decisions: verdicts, names, ends, and rows added, split or joined. They can be undone. Nothing here knows where they are kept.

const VERDICTS = ["accepted", "rejected", "unreviewed"];
// `isOfKind` marks a verdict that was given to a whole kind, which a later one may replace.
const DECIDED = ["label", "startFrame", "endFrame", "verdict", "isOfKind", "isGone", "colour"];

const selected = new Set(); // the matches that the next decision is about, if not just the chosen one

const decisionOf = (segment) => Object.fromEntries(DECIDED.map((field) => [field, segment[field]]));
const differs = (segment, fields) => DECIDED.some((field) => field in fields && segment[field] !== fields[field]);
const verdictOf = (match) => match.segments[0].verdict;
const sharedFrames = (one, other) => Math.min(one.endFrame, other.endFrame) - Math.max(one.startFrame, other.startFrame);

/** An edit is a list of [segment, the fields to set]. A method that plans one returns the reason if it cannot. */
class Review {
  /** `changed()` is called after every edit. */
  constructor(changed) {
    Object.assign(this, { changed, done: [], undone: [] });
    // Occurrences that never overlap must stay so, or shares of time would add up to over 1.
    this.isDisjoint = data.is_ethogram || (!isJoint && reviewable.every((segment) => !segment.level));
  }

  get edited() {
    return segments.filter((segment) => differs(segment, segment.found));
  }

  /** Makes an edit, and returns the one that takes it back. */
  apply(edit) {
    const inverse = edit.map(([segment]) => [segment, decisionOf(segment)]);
    const isRelisted = edit.some(([segment, { isGone = segment.isGone }]) => isGone !== segment.isGone);
    for (const [segment, fields] of edit) revise(segment, fields);
    if (isRelisted) relist();
    regroup();
    return inverse.reverse();
  }

  /** Begins again from the result with this edit, which cannot be undone. */
  reset(edit) {
    this.apply([...this.edited.map((segment) => [segment, segment.found]), ...edit]);
    [this.done, this.undone] = [[], []];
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

  /** The others that may not share time with a segment. Rejected ones count, as they may be accepted again. */
  rivalsOf(segment) {
    return this.isDisjoint ? segment.lane.segments.filter((other) => other !== segment && other !== query) : [];
  }

  /** A review that was loaded may hold a rejected row where others have taken its time. */
  judged(own, fields) {
    for (const segment of own.filter(({ verdict }) => verdict === "rejected" && fields.verdict !== "rejected")) {
      const rival = this.rivalsOf(segment).find((other) => (other.verdict !== "rejected" || own.includes(other)) && sharedFrames(segment, other) > 0);
      if (rival) return `${titleOf(segment.match)} overlaps ${titleOf(rival.match).toLowerCase()}. Move its ends first.`;
    }
    return own.map((segment) => [segment, fields]);
  }

  /** Moves one end, and the neighbour that is in its way. In an ethogram, one that touches it also follows. */
  nudged(segment, isEnd, frames) {
    const [edge, facing] = isEnd ? ["endFrame", "startFrame"] : ["startFrame", "endFrame"];
    const [from, to] = [segment[edge], segment[edge] + frames];
    if (to < 0 || to > segment.lane.lastFrame) return `The recording ${isEnd ? "ends" : "starts"} here.`;
    const isInTheWay = (frame) => (isEnd ? from <= frame && frame < to : to < frame && frame <= from);
    const neighbours = this.rivalsOf(segment).filter((other) => isInTheWay(other[facing]) || (data.is_ethogram && other[facing] === from));
    const edit = [[segment, { [edge]: to }], ...neighbours.map((other) => [other, { [facing]: to }])];
    for (const [one, fields] of edit) {
      const moved = { ...one, ...fields };
      if (moved.endFrame <= moved.startFrame) return `Nothing would be left of ${titleOf(one.match).toLowerCase()}.`;
      if (one === segment && !isPlayable(moved) && isPlayable(one)) return "The report holds no more of the recording here.";
    }
    return edit;
  }

  /** Two parts with the same decisions: one up to the frame `from`, and a new one from `to` on. */
  split(segment, from, to = from) {
    return [[segment, { endFrame: from }], [newSegment(segment.lane), { ...decisionOf(segment), startFrame: to }]];
  }

  /** Gives a segment these fields, with the time that they name. Its rivals make way, unless they are `dropped`. */
  placed(segment, fields, dropped = []) {
    const rivals = this.rivalsOf(segment).filter((other) => sharedFrames(other, fields) > 0 && !dropped.includes(other));
    const makeWay = (other) => {
      const [isBefore, isAfter] = [other.startFrame < fields.startFrame, other.endFrame > fields.endFrame];
      if (isBefore && isAfter) return this.split(other, fields.startFrame, fields.endFrame);
      return [[other, isBefore ? { endFrame: fields.startFrame } : isAfter ? { startFrame: fields.endFrame } : { isGone: true }]];
    };
    return [[segment, { ...fields, isGone: false }], ...dropped.map((other) => [other, { isGone: true }]), ...rivals.flatMap(makeWay)];
  }

  /** The first segment takes in the others, and the time between them. */
  joined(segment, others) {
    const all = [segment, ...others];
    if (!others.length) return "There is nothing to join it with.";
    if (all.some(({ lane, match }) => lane !== segment.lane || match.segments.length > 1)) return "Only single segments of one recording can be joined.";
    return this.placed(segment, { startFrame: lowest(all.map(({ startFrame }) => startFrame)), endFrame: highest(all.map(({ endFrame }) => endFrame)) }, others);
  }
}
