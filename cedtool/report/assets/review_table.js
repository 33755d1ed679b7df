// A review as a label table in CSV: written, and read back.

const ELSEWHERE = "To go on with it, run report on the file itself, with --source.";

// A spreadsheet runs a cell that begins like this, unless an apostrophe comes first (as in io/result_tables.py).
const guarded = (text) => text.replace(/^('*[=+\-@\t\r])/, "'$1");
const unguarded = (cell) => cell.replace(/^'('*[=+\-@\t\r])/, "$1");

function reviewTable() {
  const fields = {
    recording: ({ lane }) => lane.name,
    label: ({ label }) => label,
    start_frame: ({ startFrame }) => startFrame,
    end_frame: ({ endFrame }) => endFrame,
    start_s: ({ lane, startFrame }) => secondsAt(lane, startFrame),
    end_s: ({ lane, endFrame }) => secondsAt(lane, endFrame),
    review: ({ verdict }) => verdict,
    observed_frames: ({ lane }) => lane.observed_frames,
    colour: ({ label }) => (label ? kinds.get(label).colour + 1 : null),
    result_id: () => data.review.result_id,
  };
  if (lanes.some((lane) => isGiven(lane.source_fps))) fields.source_fps = ({ lane }) => lane.source_fps;
  if (isJoint) fields.match = ({ match }) => match.number;
  const quoted = (text) => (/[",;|\t\r\n]|^[\s#]|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const cell = (value) => (typeof value === "string" ? quoted(guarded(value)) : (value ?? ""));
  // Without a row, a recording in which nothing was found would pass for one that was never searched.
  const empty = lanes.filter((lane) => !lane.segments.length && lane.observed_frames);
  const blanks = empty.map((lane) => ({ lane, label: "", startFrame: 0, endFrame: lane.observed_frames, verdict: "empty", match: { number: 0 } }));
  const rows = [...reviewable, ...blanks].map((segment) => Object.values(fields).map((field) => cell(field(segment))));
  return [Object.keys(fields), ...rows].map((row) => `${row.join(",")}\n`).join("");
}

/** The rows below the header, each by column name, with its `line`. */
function rowsIn(text) {
  const header = /^.*start.frame.*$/im.exec(text);
  const separator = header && /[,;\t|]/.exec(header[0])?.[0];
  if (!separator) throw new Error("it is not a review. Choose a file that Save review wrote.");
  const cells = new RegExp(`(?: *"((?:[^"]|"")*)" *|([^${separator}\r\n]*))([${separator}]|\r\n?|\n|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.slice(header.index).matchAll(cells)) {
    rows.at(-1).push(unguarded(quoted?.replaceAll('""', '"') ?? bare.trim()));
    if (end !== separator) rows.push([]);
  }
  const names = rows[0].map((name) => name.toLowerCase().replaceAll(" ", "_"));
  const missing = ["recording", "start_frame", "end_frame"].find((name) => !names.includes(name));
  if (missing) throw new Error(`it has no column ${missing}. Choose a file that Save review wrote.`);
  const first = text.slice(0, header.index).split(/\r\n?|\n/).length;
  const byName = (row, at) => ({ ...Object.fromEntries(names.map((name, column) => [name, row[column] ?? ""])), line: first + at });
  return rows.flatMap((row, at) => (at && row.some(Boolean) ? byName(row, at) : []));
}

/** Throws what is wrong with the row. */
function decisionIn({ recording, label = "", start_frame: start, end_frame: end, review = "", colour, match, line }, laneByName) {
  const [lane, verdict, startFrame, endFrame] = [laneByName.get(recording), review.toLowerCase() || "unreviewed", Number(start), Number(end)];
  if (!VERDICTS.includes(verdict)) throw new Error(`line ${line} has the review "${review}". Write accepted, rejected or unreviewed.`);
  if (!/^\d+$/.test(start) || !/^\d+$/.test(end)) throw new Error(`the frames in line ${line} are not whole numbers. Correct them.`);
  if (!lane) throw new Error(`line ${line} is of the recording "${recording}", which is not here. ${ELSEWHERE}`);
  if (endFrame <= startFrame || endFrame > lane.lastFrame) throw new Error(`the frames in line ${line} are no stretch of ${recording}. Correct them.`);
  if (isJoint && !/^\d+$/.test(match)) throw new Error(`line ${line} has no number in a column match. ${ELSEWHERE}`);
  const number = isJoint ? Number(match) : undefined;
  return { lane, number, label: label.normalize(), startFrame, endFrame, verdict, isGone: false, colour: /^\d+$/.test(colour) ? colour - 1 : undefined };
}

/** For each row the segment that has its ends, or was found with them, or else the free one that it overlaps most. */
function segmentsFor(rows) {
  const found = segments.filter((segment) => !segment.found.isGone && segment !== query);
  const placeOf = ({ lane, match, number = match?.number }, { startFrame, endFrame }) => `${lane.index} ${isJoint && number} ${startFrame} ${endFrame}`;
  const [placed, free] = [new Map(), new Set([...found, ...reviewable])];
  for (const [own, endsOf] of [[reviewable, (one) => one], [found, (one) => one.found]]) {
    const byPlace = Map.groupBy(own.filter((one) => free.has(one)), (one) => placeOf(one, endsOf(one)));
    for (const row of rows.filter((one) => !placed.get(one))) placed.set(row, byPlace.get(placeOf(row, row))?.shift());
    for (const segment of placed.values()) free.delete(segment);
  }
  const freeByLane = Map.groupBy(free, ({ lane }) => lane);
  const unmoved = [...placed.values()].filter(Boolean).length;
  for (const row of rows.filter((one) => !placed.get(one))) {
    const shared = (segment) => (free.has(segment) && (!isJoint || segment.match.number === row.number) ? sharedFrames(row, segment.found) : 0);
    const best = freeByLane.get(row.lane)?.reduce((a, b) => (shared(b) > shared(a) ? b : a));
    if (best && shared(best) > 0 && free.delete(best)) placed.set(row, best);
  }
  return { placed, isAlike: 2 * unmoved > found.length && [...placed.values()].every(Boolean) };
}

/** The edit after which the page holds the file's rows, and no others. Throws what is wrong with the file. */
function editIn(text) {
  const lines = rowsIn(text).filter(({ review }) => review?.toLowerCase() !== "empty");
  const stated = [...new Set(lines.map((line) => line.result_id).filter(Boolean))].sort().join("+");
  if (!lines.length) throw new Error(`it holds no ${data.nouns[0]}.`);
  if (stated && stated !== data.review.result_id) throw new Error(`it is a review of another result. ${ELSEWHERE}`);
  const laneByName = new Map(lanes.map((lane) => [lane.name, lane]));
  const rows = markVerdictsOfKinds(lines.map((line) => decisionIn(line, laneByName)));
  const { placed, isAlike } = segmentsFor(rows);
  if (!stated && !isAlike) throw new Error(`its rows are those of another result. ${ELSEWHERE}`);
  const edit = new Map(reviewable.map((segment) => [segment, { isGone: true }]));
  for (const row of rows) {
    const segment = placed.get(row) ?? newSegment(row.lane, row.number);
    edit.set(segment, decisionOf({ ...row, colour: row.colour ?? segment.found.colour }));
  }
  return [...edit];
}
