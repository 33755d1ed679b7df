// The result, from the columns that contents.py writes to objects: lanes, segments and matches.

const data = JSON.parse(byId("data").textContent);
const columns = data.columns;
const lanes = data.lanes.map((lane, index) => ({ ...lane, ...data.review.recordings[index], index, segments: [], truth: [] }));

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

const segments = spansOf(data.bars);
const [weak, accepted] = [new Set(data.weak), new Set(data.review.accepted)];
const matchByNumber = new Map();
for (const segment of segments) {
  const number = data.bars.match[segment.row];
  if (!matchByNumber.has(number)) matchByNumber.set(number, { number, segments: [], isWeak: weak.has(number) });
  segment.match = matchByNumber.get(number);
  segment.match.segments.push(segment);
  const [startFrame, endFrame] = [data.bars.start_frame[segment.row], data.bars.end_frame[segment.row]];
  // As the result has it, before any review.
  segment.found = { label: segment.label, startFrame, endFrame, verdict: accepted.has(segment.row) ? "accepted" : "unreviewed", isOfKind: false };
  Object.assign(segment, segment.found);
  segment.lane.segments.push(segment);
}
for (const span of spansOf(data.truth)) span.lane.truth.push(span);

const query = data.has_query ? segments.at(-1) : null;
const matches = [...matchByNumber.values()].filter((match) => match !== query?.match);
const reviewable = query ? segments.slice(0, -1) : segments;
const isJoint = matches.length < reviewable.length;
const columnNamed = (name) => columns.find((column) => column.name === name);
const HEADS = { lag_s: "lag (s)", lag_frames: "lag (frames)", p_value: "p", effect_size: "effect" };
const headOf = ({ name }) => (Object.hasOwn(HEADS, name) ? HEADS[name] : name.replaceAll("_", " "));
const cellOf = (name, segment) => columnNamed(name)?.values[segment.row];

const colourOf = (segment) =>
  segment === query ? colours.ink : segment.match.isWeak ? colours.weak : (kinds.get(segment.label)?.colour ?? colours.blue);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const titleOf = (match) => `${capitalised(data.nouns[0])} ${match.number}`;

/** When a frame begins, on its recording's own clock; null with no rate. */
function secondsAt({ clock, fps }, frame) {
  if (!clock) return null;
  const { frames, seconds } = clock;
  let [at, after] = [0, frames.length];
  while (after - at > 1) {
    const middle = (at + after) >> 1;
    [at, after] = frames[middle] <= frame ? [middle, after] : [at, middle];
  }
  return seconds[at] + (frame - frames[at]) / (after < frames.length ? (frames[after] - frames[at]) / (seconds[after] - seconds[at]) : fps);
}

/** Sets fields of a segment, and what follows from them. */
function revise(segment, fields) {
  Object.assign(segment, fields, { truth: undefined });
  const { lane, startFrame, endFrame } = segment;
  [segment.start, segment.end] = [startFrame, endFrame].map((frame) => (data.in_seconds ? secondsAt(lane, frame) - lane.zero : frame));
}

/** Where a segment's ends are now, on the scale on which it was found to run `from` and `to`. */
function nudgedSpan([from, to], { startFrame, endFrame, found }) {
  const perFrame = (to - from) / (found.endFrame - found.startFrame);
  return [from + (startFrame - found.startFrame) * perFrame, to + (endFrame - found.endFrame) * perFrame];
}

/** The piece of a view that holds a segment, and where in it; null if the page has none. */
function placeIn(view, segment) {
  if (!view.spans[segment.row]) return null;
  const [index, ...span] = view.spans[segment.row];
  const [piece, [from, to]] = [view.pieces[index], nudgedSpan(span, segment)];
  const slack = (to - from) / (segment.endFrame - segment.startFrame) / 2;
  return { piece, from: Math.max(from, 0), to: Math.min(to, piece.length), isWhole: from > -slack && to < piece.length + slack };
}

const isPlayable = (segment) => segment.lane.views.every((view) => placeIn(view, segment)?.isWhole ?? true);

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
  const [from, to] = [start, end].map((time) => new Date(1000 * (lane.zero + time)).toISOString().slice(0, 19).split("T"));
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

function blobBytes(number) {
  const text = atob(byId(`blob${number}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const blobAddresses = new Map();

function blobAddress(number, type) {
  if (!blobAddresses.has(number)) blobAddresses.set(number, URL.createObjectURL(new Blob([blobBytes(number)], { type })));
  return blobAddresses.get(number);
}

