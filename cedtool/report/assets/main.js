// Puts the parts together, and keeps them agreed on the chosen match.

const redrawers = [];
let synchrony = null;
let explorer = null;

function roleOf(segment) {
  if (segment === query) return "query";
  const leader = cellOf("leader", segment);
  if (!leader) return "";
  const lead = segment.match.segments.find(({ lane }) => lane.name === leader) ?? segment;
  const behind = segment.lane.zero - lead.lane.zero + segment.start - lead.start;
  return segment === lead ? "leads" : behind > 0 ? `${lengthText(behind)} later` : "";
}

function choose(match) {
  const { list, timeline, stage } = explorer;
  list.choose(match);
  timeline.choose(match);
  synchrony?.choose(match);
  stage.show(query ? [query, ...match.segments] : match.segments);
  const facts = tellingColumns.flatMap((column) => {
    const values = valuesIn(column, match);
    if (values.length !== 1 || /^(leader|lag_s|lag_frames)$/.test(column.name)) return []; // the panels tell those
    if (typeof values[0] === "boolean") return `${values[0] ? "" : "not "}${headOf(column)}`;
    return `${headOf(column)} ${cellText(column, values[0])}`;
  });
  byId("chosen").textContent = titleOf(match);
  byId("chosen-facts").textContent = [match.segments[0].label, ...facts].filter(Boolean).join(" · ");
}

let remembering = 0;

/** Browsers limit how often the address may change, and a held key would pass that. */
function chooseAndRemember(match) {
  choose(match);
  clearTimeout(remembering);
  remembering = setTimeout(() => history.replaceState(null, "", `#match=${match.number}`), 300);
}

function reveal(match) {
  chooseAndRemember(match);
  byId("explorer").scrollIntoView({ block: "start" });
}

function chooseFromAddress() {
  const number = Number(/^#match=(\d+)$/.exec(location.hash)?.[1]);
  choose(matches.find((match) => match.number === number) ?? explorer.list.chosen ?? explorer.list.shown[0]);
}

function onKey(event) {
  const { list, timeline, stage } = explorer;
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select")) return;
  if (target.matches("[type=search]") && !["ArrowDown", "ArrowUp"].includes(key)) {
    if (key === "Enter" || key === "Escape") target.blur();
    return;
  }
  // Elsewhere on the page, the arrows and the space bar scroll as usual.
  const { top, bottom } = byId("explorer").getBoundingClientRect();
  const isHere = top < 0.75 * innerHeight && bottom > 0.25 * innerHeight;
  const isTaken = key === " " ? target.matches("button") && isTabbing : target.matches("#kinds input, .short");
  const frames = event.shiftKey ? 10 : 1;
  const here = {
    ArrowDown: () => list.move(1),
    ArrowUp: () => list.move(-1),
    ArrowRight: () => stage.step(frames),
    ArrowLeft: () => stage.step(-frames),
    " ": () => stage.toggle(),
  };
  const actions = {
    j: here.ArrowDown,
    k: here.ArrowUp,
    "+": () => timeline.zoom(1 / 2),
    "=": () => timeline.zoom(1 / 2),
    "-": () => timeline.zoom(2),
    0: () => timeline.zoom(Infinity),
    "/": () => byId("filter").focus(),
    ...(isHere && !isTaken ? here : {}),
  };
  if (Object.hasOwn(actions, key)) {
    event.preventDefault();
    actions[key]();
  }
}

// The space bar presses a button that Tab has reached, but not one that was last clicked.
let isTabbing = false;
addEventListener("keydown", (event) => (isTabbing ||= event.key === "Tab"));
addEventListener("pointerdown", () => (isTabbing = false));

function showExplorer() {
  byId("explorer").hidden = false;
  const timeline = new Timeline(chooseAndRemember);
  redrawers.push(() => timeline.draw());
  if (!matches.length) {
    for (const id of ["list", "player", "keys"]) byId(id).hidden = true;
    return;
  }
  const stage = new Stage(roleOf, { hasLags: data.task === "sd" });
  byId("player").append(stage.element);
  explorer = { timeline, stage, list: new MatchList(chooseAndRemember, (shown) => timeline.show(shown)) };
  redrawers.push(() => stage.wake());
  byId("previous").onclick = () => explorer.list.move(-1);
  byId("next").onclick = () => explorer.list.move(1);
  addEventListener("keydown", onKey);
  addEventListener("hashchange", chooseFromAddress);
}

readColours();
byId("heading").textContent = data.heading;
byId("summary").textContent = data.summary;
byId("notes").append(...data.notes.map((note) => h("li", {}, note)));
byId("notes").hidden = !data.notes.length;
if (lanes.length) showExplorer();
if (data.kinds.length) {
  const stage = showKinds(reveal);
  redrawers.push(() => stage.wake());
}
if (data.task === "sd" && lanes.length) synchrony = new Synchrony(chooseAndRemember);
byId("evaluations").append(...data.evaluations.map(evaluationOf));
byId("evaluations").hidden = !data.evaluations.length;
showProvenance();
if (explorer) chooseFromAddress();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  readColours();
  for (const redraw of redrawers) redraw();
});
