// The settings and inputs that made the result.

function showProvenance() {
  const settings = Object.entries(data.settings).flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, h("bdi", {}, spelled(value, true)))]);
  const digest = (text) => h("span", { title: text }, text ? text.slice(0, 12) : "");
  const inputs = data.inputs.map(({ path, state, sha256 }) => [path, state, digest(sha256)]);
  const recordings = lanes.map((lane) => [lane.name, lane.frames, lane.fps && String(Number(lane.fps.toPrecision(6))), lane.frames && lengthText(lane.end - lane.start), lane.segments.length]);
  byId("provenance").hidden = !settings.length && !lanes.length && data.evaluations.length > 0;
  const unknown = h("p", { class: "quiet" }, "This result does not record its settings. Only a .parquet result does.");
  byId("provenance").append(
    h("div", { class: "bar" }, h("h2", {}, "Settings and inputs"), quiet(`Report by cedtool ${data.version}`)),
    h(
      "div",
      { class: "columns" },
      h("div", {}, h("h3", {}, "Settings"), settings.length ? h("dl", { class: "facts" }, settings) : unknown),
      h(
        "div",
        {},
        inputs.length > 0 && [h("h3", {}, counted(inputs.length, "file")), tableOf(["file", "when reported", "SHA-256"], inputs)],
        lanes.length > 0 && [h("h3", {}, counted(lanes.length, "recording")), tableOf(["name", "frames", "per second", "length", "segments"], recordings)],
      ),
    ),
  );
}

