// The settings and inputs that made the result.

function showProvenance() {
  const unknown = h("p", { class: "quiet" }, "This result does not record its settings. Only a .parquet result does.");
  const fact = ([name, value]) => [h("dt", {}, name), h("dd", {}, h("bdi", {}, spelled(value, true)))];
  const runs = [["Settings", data.settings], ["Settings of the moments", data.moment_settings]].filter(([, own]) => own).map(([title, own]) => [title, Object.entries(own).flatMap(fact)]);
  const digest = (text) => h("span", { title: text }, text ? text.slice(0, 12) : "");
  const inputs = data.inputs.map(({ path, state, sha256 }) => [path, state, digest(sha256)]);
  const lost = ({ gaps }) => gaps.reduce((sum, { start, end }) => sum + end - start, 0);
  const missing = (lane) => (lost(lane) ? `${lengthText(lost(lane))} (${Math.round((100 * lost(lane)) / (lane.end - lane.start))}%)` : "");
  const recordings = lanes.map((lane) => [lane.name, lane.frames, lane.fps && String(Number(lane.fps.toPrecision(6))), lane.frames && lengthText(lane.end - lane.start), missing(lane), lane.segments.length]);
  byId("provenance").hidden = !runs[0][1].length && !lanes.length && data.evaluations.length > 0;
  byId("provenance").append(
    h("div", { class: "bar" }, h("h2", {}, "Settings and inputs"), quiet(`Report by cedtool ${data.version}`)),
    h(
      "div",
      { class: "columns" },
      h("div", {}, runs.flatMap(([title, facts]) => [h("h3", {}, title), facts.length ? h("dl", { class: "facts" }, facts) : unknown])),
      h(
        "div",
        {},
        inputs.length > 0 && [h("h3", {}, counted(inputs.length, "file")), tableOf(["file", "when reported", "SHA-256"], inputs)],
        lanes.length > 0 && [h("h3", {}, counted(lanes.length, "recording")), tableOf(["name", "frames", "per second", "length", "missing", "segments"], recordings)],
      ),
    ),
  );
}

