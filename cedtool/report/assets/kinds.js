// Motifs, groups and detected labels: each with its pictures, its counts and a grid of examples.

function pictureOf({ blob, type }, label) {
  return h("img", { src: blobAddress(blob, type), alt: `A picture of ${label}` });
}

/** A picture that fills its column when pressed. */
function enlargeable(picture) {
  const onclick = () => button.classList.toggle("large");
  const button = h("button", { onclick, title: "Larger or smaller" }, picture);
  return button;
}

function countsTable(own) {
  const rows = [...Map.groupBy(own, (segment) => segment.lane)].sort(([a], [b]) => a.index - b.index).map(([lane, found]) => {
    const lengths = found.map(({ start, end }) => end - start);
    return [lane.name, found.length, lengthText(sum(lengths)), lengthText(median(lengths))];
  });
  return tableOf(["recording", "count", "total", "median"], rows);
}

/** `reveal(match)` shows a match in the player. */
function showKinds(reveal) {
  const byLabel = Map.groupBy(segments, (segment) => segment.label);
  const about = h("div");
  const link = ({ match }) => h("button", { onclick: () => reveal(match), title: "Show it on the timeline" }, `#${match.number}`);
  const stage = new Stage((segment) => [cellOf("typical", segment) === true && "most typical ", link(segment)], { isGallery: true });
  const choose = (kind, at) => {
    chips.forEach((chip, own) => chip.setAttribute("aria-pressed", own === at));
    const pictures = h("div", { class: "pictures" }, kind.pictures.map((picture) => enlargeable(pictureOf(picture, kind.label))));
    about.replaceChildren(h("h3", {}, kind.label), pictures, countsTable(byLabel.get(kind.label) ?? []));
    stage.element.hidden = !kind.examples.length;
    if (kind.examples.length) stage.show(kind.examples.map((row) => segments[row]));
  };
  const chips = data.kinds.map((kind, at) =>
    h(
      "button",
      { onclick: () => choose(kind, at) },
      kind.pictures.slice(0, 1).map((picture) => pictureOf(picture, kind.label)),
      h("div", { class: "name" }, kindSwatch(kind.label), h("b", {}, named(kind.label))),
      quiet(counted(byLabel.get(kind.label)?.length ?? 0, "time")),
    ),
  );
  const section = byId("kinds");
  const title = data.task === "motifs" ? "Motifs" : "Kinds of event";
  section.append(
    h("div", { class: "bar" }, h("h2", {}, title), quiet(chips.length > 1 && "Choose one to see its best examples.")),
    h("div", { class: "chips", hidden: chips.length > 1 ? null : "" }, chips),
    h("div", { class: "kind" }, about, stage.element),
  );
  if (data.task !== "motifs") byId("explorer").after(section);
  section.hidden = false;
  choose(data.kinds[0], 0);
  return stage;
}

