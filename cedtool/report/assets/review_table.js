// A review as a label table in CSV: written, and read back.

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
  const missing = ["recording", "label", "start_frame", "end_frame", "review"].find((name) => !names.includes(name));
  if (missing) throw new Error(`it has no column ${missing}. Choose a file that Save review wrote.`);
  const first = text.slice(0, header.index).split(/\r\n?|\n/).length;
  const byName = (row, at) => ({ ...Object.fromEntries(names.map((name, column) => [name, row[column] ?? ""])), line: first + at });
  return rows.flatMap((row, at) => (at && row.some(Boolean) ? byName(row, at) : []));
}

/** The edit that a saved review stands for. Throws what is wrong with the file. */
function editIn(text) {
  const filled = rowsIn(text).filter(({ review }) => review.toLowerCase() !== "empty");
  const rows = filled.map(({ recording, label, start_frame: start, end_frame: end, review, match, line }) => {
    const verdict = review.toLowerCase() || "unreviewed";
    if (!VERDICTS.includes(verdict)) throw new Error(`line ${line} has the review "${review}". Write accepted, rejected or unreviewed.`);
    if (!/^\d+$/.test(start) || !/^\d+$/.test(end)) throw new Error(`the frames in line ${line} are not whole numbers. Correct them.`);
    return { recording, match, line, label, startFrame: Number(start), endFrame: Number(end), verdict, isOfKind: false };
  });
  const overlap = (row, { lane, match, found }) => {
    if (lane.name !== row.recording || (row.match && Number(row.match) !== match.number)) return 0;
    return sharedFrames(row, found) / (Math.max(row.endFrame, found.endFrame) - Math.min(row.startFrame, found.startFrame));
  };
  if (rows.length === reviewable.length && rows.every((row, at) => overlap(row, reviewable[at]) > 0)) {
    return rows.map((row, at) => [reviewable[at], decisionOf(row)]);
  }
  // The rows were sorted, or some deleted: each takes the free segment that it overlaps most.
  const byRecording = Map.groupBy(reviewable, ({ lane }) => lane.name);
  const fits = rows.flatMap((row) => (byRecording.get(row.recording) ?? []).flatMap((segment) => (overlap(row, segment) > 0 ? { row, segment } : [])));
  const [edit, placed] = [new Map(), new Set()];
  for (const { row, segment } of fits.sort((a, b) => overlap(b.row, b.segment) - overlap(a.row, a.segment))) {
    if (edit.has(segment) || placed.has(row)) continue;
    edit.set(segment, decisionOf(row));
    placed.add(row);
  }
  const stray = rows.find((row) => !placed.has(row));
  if (stray) throw new Error(`line ${stray.line} fits no ${data.nouns[0]} here. Load it in the report that it was saved from.`);
  // Rows of another result may overlap ours too, but then those that nobody judged have other ends.
  const unjudged = [...edit].filter(([, row]) => row.verdict === "unreviewed");
  const moved = unjudged.filter(([{ found }, row]) => row.startFrame !== found.startFrame || row.endFrame !== found.endFrame);
  if (2 * moved.length > unjudged.length) throw new Error("it is a review of another result. Load it in the report that it was saved from.");
  return [...edit];
}

