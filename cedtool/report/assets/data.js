// The result, from the columns that contents.py writes to objects: lanes, segments and matches.

const data = JSON.parse(byId("data").textContent);
const columns = data.columns;
const lanes = data.lanes.map((lane, index) => ({ ...lane, index, lastFrame: lane.frames ?? Infinity, segments: [], truth: [], gaps: [] }));

function spansOf(table) {
  return table.lane.map((lane, row) => ({
    row,
    lane: lanes[lane],
    level: table.level[row],
    start: table.start[row],
    end: table.end[row],
    label: table.labels[table.label[row]],
  }));
}

for (const gap of spansOf(data.gaps)) gap.lane.gaps.push({ ...gap, label: "missing" });

const weak = new Set(data.weak);
const matchByNumber = new Map();
const segments = []; // also those that a review has added, or that are gone
let [matches, reviewable, lastNumber] = [[], [], 0];

/** `found` is how the result has it, before any review. */
function addSegment(span, number, found) {
  if (!matchByNumber.has(number)) matchByNumber.set(number, { number, segments: [], isWeak: weak.has(number) });
  lastNumber = Math.max(lastNumber, number);
  segments.push(Object.assign(span, found, { found, row: segments.length, match: matchByNumber.get(number) }));
  return span;
}

/** One that the result lacks. It is gone until an edit gives it a place. */
function newSegment(lane, number = lastNumber + 1) {
  return addSegment({ lane, level: 0 }, number, { label: "", startFrame: 0, endFrame: 0, verdict: "unreviewed", isOfKind: false, isGone: true, colour: -1 });
}

/** Lists the segments that are not gone, in their lanes and matches. */
function relist() {
  for (const holder of [...lanes, ...matchByNumber.values()]) holder.segments = [];
  const present = segments.filter(({ isGone }) => !isGone);
  for (const segment of present) for (const holder of [segment.lane, segment.match]) holder.segments.push(segment);
  reviewable = present.filter((segment) => segment !== query);
  matches = [...matchByNumber.values()].filter((match) => match.segments.length && match !== query?.match);
}

/** A saved review does not say how a verdict was given. Where a kind is finished, most had theirs with the kind. */
function markVerdictsOfKinds(decisions) {
  for (const own of Map.groupBy(decisions, ({ label }) => label).values()) {
    const byVerdict = Map.groupBy(own, ({ verdict }) => verdict);
    for (const one of own) one.isOfKind = !byVerdict.has("unreviewed") && 2 * byVerdict.get(one.verdict).length >= own.length;
  }
  return decisions;
}

function addResult() {
  const spans = spansOf(data.bars);
  const colourByLabel = new Map(data.kinds.map(({ label, colour }) => [label, colour]));
  const found = spans.map(({ row, label }) => {
    const [startFrame, endFrame, verdict] = [data.bars.start_frame[row], data.bars.end_frame[row], data.review.verdicts[row] ?? "unreviewed"];
    return { label, startFrame, endFrame, verdict, isGone: false, colour: colourByLabel.get(label) ?? -1 };
  });
  for (const [row, own] of markVerdictsOfKinds(found).entries()) addSegment(spans[row], data.bars.match[row], own);
  for (const span of spansOf(data.truth)) span.lane.truth.push(span);
}

addResult();
const query = data.has_query ? segments.at(-1) : null;
relist();
const isJoint = matches.length < reviewable.length;
const columnNamed = (name) => columns.find((column) => column.name === name);
const HEADS = { lag_s: "lag (s)", lag_frames: "lag (frames)", p_value: "p", effect_size: "effect" };
const headOf = ({ name }) => (Object.hasOwn(HEADS, name) ? HEADS[name] : name.replaceAll("_", " "));
const cellOf = (name, segment) => columnNamed(name)?.values[segment.row];

const colourOf = (segment) =>
  segment === query ? colours.ink : segment.match.isWeak ? colours.weak : (kindColour(segment.label) ?? colours.blue);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const titleOf = (match) => `${capitalised(data.nouns[0])} ${match.number}`;

/** Reads what `knots_of` in samples.py writes; with `xs` and `ys` swapped, backwards. */
function along(xs, ys, x) {
  let [at, after] = [0, xs.length - 1];
  while (after - at > 1) {
    const middle = (at + after) >> 1;
    [at, after] = xs[middle] <= x ? [middle, after] : [at, middle];
  }
  return Number((ys[at] + ((x - xs[at]) * (ys[after] - ys[at])) / (xs[after] - xs[at])).toPrecision(15));
}

/** When a frame begins, on its recording's own clock; null with no rate. */
const secondsAt = ({ clock }, frame) => clock && along(clock.frames, clock.values, frame);

/** The frame that is nearest to a place on the timeline. */
function frameAt({ clock, zero, start, end }, time) {
  time = clamp(time, start, end);
  return Math.round(data.in_seconds ? along(clock.values, clock.frames, time + zero) : time);
}

/** Sets fields of a segment, and what follows from them. */
function revise(segment, fields) {
  Object.assign(segment, fields, { truth: undefined });
  const { lane, startFrame, endFrame } = segment;
  [segment.start, segment.end] = [startFrame, endFrame].map((frame) => (data.in_seconds ? secondsAt(lane, frame) - lane.zero : frame));
  return segment;
}

/** Frames of a recording that belong to no match. */
const stretchOf = (lane, startFrame, endFrame) => revise({ lane, level: 0 }, { startFrame, endFrame, isOfKind: false });

const spanIn = ({ places }, segment) => [segment.startFrame, segment.endFrame].map((frame) => along(places.frames, places.values, frame));

/** The first piece of a view that holds a segment, and where in it; null if the page has none. */
function placeIn(view, segment) {
  const span = spanIn(view, segment);
  const piece = span[0] < span[1] && view.pieces.find(({ from, to }) => from <= span[0] + 1e-5 && span[1] <= to + 1e-5);
  if (!piece) return null;
  const [from, to] = span.map((place) => Math.max(place - piece.from, 0) / (piece.stride ?? 1));
  return { piece, from, to };
}

const isPlayable = (segment) => segment.lane.views.every((view) => view.type === "film" || placeIn(view, segment));

/** The true label with the best IoU. */
function truthOf(segment) {
  if (segment.truth === undefined) {
    let best = 0;
    segment.truth = "";
    for (const span of segment.lane.truth) {
      const shared = Math.min(span.end, segment.end) - Math.max(span.start, segment.start);
      const iou = shared / (Math.max(span.end, segment.end) - Math.min(span.start, segment.start));
      if (iou > best) [best, segment.truth] = [iou, span.label || "event"];
    }
  }
  return segment.truth;
}

const typicalLength = median(segments.map((segment) => segment.end - segment.start));
const timeDecimals = typicalLength > 120 ? 0 : typicalLength > 1 ? 1 : 3;
const lengthText = (length) => (data.in_seconds ? durationText(length) : counted(Math.round(length), "frame"));

function spanText({ lane, start, end }) {
  if (!data.in_seconds) return `${start}–${end}`;
  if (!data.is_dated || lane.zero > 1e11) return [start, end].map((time) => clockTime(lane.zero + time, timeDecimals)).join("–");
  const local = (time) => time + ((lane.offsets.findLast(([from]) => from <= time) ?? lane.offsets[0])?.[1] ?? 0);
  const [from, to] = [start, end].map((time) => new Date(1000 * local(lane.zero + time)).toISOString().slice(0, 19).split("T"));
  return `${from.join(" ")}–${from[0] === to[0] ? to[1] : to.join(" ")}`;
}

/** A match's values in a column: one if its rows agree. The first row of a lag is always 0. */
function valuesIn(column, match) {
  const own = column.name.startsWith("lag_") && match.segments.length > 1 ? match.segments.slice(1) : match.segments;
  const values = own.map((segment) => column.values[segment.row]).filter(isGiven);
  return new Set(values).size === 1 ? values.slice(0, 1) : values;
}

function cellText(column, value) {
  const isLag = column.name.startsWith("lag_") && typeof value === "number";
  const text = isLag && column.name === "lag_s" && timeDecimals < 3 ? value.toFixed(2) : spelled(value);
  return isLag && value > 0 ? `+${text}` : text;
}

/** A report holds its blobs under numbers, and the server of teach sends their text. */
function blobBytes(blob) {
  const text = atob(typeof blob === "number" ? byId(`blob${blob}`).textContent : blob);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const blobAddresses = new Map();

function blobAddress(blob, type) {
  if (!blobAddresses.has(blob)) blobAddresses.set(blob, URL.createObjectURL(new Blob([blobBytes(blob)], { type })));
  return blobAddresses.get(blob);
}
