// Puts the parts together, and keeps them agreed on the chosen match.

const redrawers = [];
let synchrony = null;
let pairsCard = null;
let explorer = null;

function roleOf(segment) {
  if (segment === query) return "query";
  const leader = cellOf("leader", segment);
  if (!leader) return "";
  const lead = segment.match.segments.find(({ lane }) => lane.name === leader) ?? segment;
  const [own, leading] = [segment, lead].map((one) => cellOf(data.in_seconds ? "lag_s" : "lag_frames", one));
  const behind = own - leading;
  return segment === lead ? "leads" : behind > 0 ? `${lengthText(behind)} later` : "";
}

function describe(match) {
  const facts = listedColumns.flatMap((column) => {
    const values = valuesIn(column, match);
    if (values.length !== 1 || /^(leader|lag_s|lag_frames)$/.test(column.name)) return []; // the panels tell those
    if (column.name === "typical") return values[0] ? "typical" : [];
    if (typeof values[0] === "boolean") return `${values[0] ? "" : "not "}${headOf(column)}`;
    return `${headOf(column)} ${cellText(column, values[0])}`;
  });
  byId("chosen").textContent = titleOf(match);
  byId("chosen-facts").textContent = [match.segments[0].label, ...facts].filter(Boolean).join(" · ");
  return explorer.kindsCard.show(match.segments[0].label);
}

/** Resolves once the cards have their final heights. */
function choose(match) {
  const { list, timeline, stage, controls } = explorer;
  list.choose(match);
  timeline.choose(match);
  synchrony?.choose(match);
  pairsCard?.choose(match);
  stage.show(query ? [query, ...match.segments] : match.segments);
  controls.pick(match.segments[0]);
  return Promise.all([describe(match), stage.ready]);
}

let remembering = 0;

/** Browsers limit how often the address may change, and a held key would pass that. */
function chooseAndRemember(match) {
  clearTimeout(remembering);
  remembering = setTimeout(() => history.replaceState(null, "", `#match=${match.number}`), 300);
  return choose(match);
}

async function reveal(match) {
  await chooseAndRemember(match);
  if (explorer.kindsCard.isFirst) byId("explorer").scrollIntoView({ block: "start" });
  byId("player").scrollIntoView({ block: "nearest" });
}

/** The list then holds this kind only, so that the keys go through it. */
function chooseKind(kind) {
  explorer.list.filter(kind.label);
  return chooseAndRemember(kind.segments[0].match);
}

async function moveKind(steps) {
  const all = [...kinds.values()];
  if (!all.length) return;
  await chooseKind(all[clamp(all.indexOf(kinds.get(explorer.kindsCard.label)) + steps, 0, all.length - 1)]);
  byId("kinds").scrollIntoView({ block: "nearest" });
}

function move(rows) {
  explorer.list.move(rows);
  byId("player").scrollIntoView({ block: "nearest" });
}

/** Shows what the review has changed. */
function refresh() {
  const { list, timeline, stage, controls } = explorer;
  regroup();
  list.refresh();
  timeline.showLegend();
  timeline.draw();
  stage.refresh();
  controls.show();
  describe(list.chosen);
}

function chooseFromAddress() {
  const { list } = explorer;
  const wanted = matchByNumber.get(Number(/^#match=(\d+)$/.exec(location.hash)?.[1]));
  if (wanted && wanted !== query?.match) reveal(wanted);
  else choose(list.chosen ?? (explorer.kindsCard.isFirst ? [...kinds.values()][0].segments[0].match : list.shown[0]));
}

const isMostlyInSight = (id) => {
  const { top, bottom } = byId(id).getBoundingClientRect();
  return top < innerHeight / 2 && bottom > innerHeight / 2;
};

function onKey(event) {
  const { list, timeline, controls, kindsCard } = explorer;
  const { target, shiftKey } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isTyping = target.matches("[type=search]");
  if (key === "z" && (event.ctrlKey || event.metaKey) && !isTyping) return controls.undo(shiftKey);
  if (event.ctrlKey || event.metaKey || event.altKey || (target.matches("select") && !/^[a-z]$/.test(key))) return;
  if (isTyping && !["ArrowDown", "ArrowUp"].includes(key)) {
    if (key === "Enter" && !list.shown.includes(list.chosen)) list.move(1);
    if (key === "Enter" || key === "Escape") target.blur();
    return;
  }
  const { top, bottom } = byId("explorer").getBoundingClientRect();
  const isAtKinds = isMostlyInSight("kinds");
  const isAtExplorer = !isAtKinds && top < 0.75 * innerHeight && bottom > 0.25 * innerHeight;
  const { stage } = isAtKinds ? kindsCard : explorer;
  const isTaken = key === " " ? target.matches("button, summary") && isTabbing : target.matches(".short");
  const frames = shiftKey ? 10 : 1;
  // Elsewhere on the page, the arrows and the space bar scroll as usual.
  const playing = { ArrowRight: () => stage.step(frames), ArrowLeft: () => stage.step(-frames), " ": () => stage.toggle() };
  const choosing = { ArrowDown: () => list.move(1), ArrowUp: () => list.move(-1) };
  const actions = {
    j: () => move(1),
    k: () => move(-1),
    l: () => moveKind(1),
    h: () => moveKind(-1),
    "+": () => timeline.zoom(1 / 2),
    "=": () => timeline.zoom(1 / 2),
    "-": () => timeline.zoom(2),
    0: () => timeline.zoom(Infinity),
    "/": () => byId("filter").focus(),
    Escape: () => (list.filter(""), list.choose(list.chosen)),
    ...controls.keys,
    ...((isAtExplorer || isAtKinds) && !isTaken ? playing : {}),
    ...(isAtExplorer && !isTaken ? choosing : {}),
  };
  if (Object.hasOwn(actions, key)) {
    event.preventDefault();
    actions[key](shiftKey);
  }
}

// The space bar presses a button that Tab has reached, but not one that was last clicked.
let isTabbing = false;
addEventListener("keydown", (event) => (isTabbing ||= event.key === "Tab"));
addEventListener("pointerdown", () => (isTabbing = false));

function showExplorer() {
  byId("explorer").hidden = false;
  if (!matches.length) {
    const timeline = new Timeline(chooseAndRemember);
    redrawers.push(() => timeline.draw());
    for (const id of ["list", "player", "keys"]) byId(id).hidden = true;
    return;
  }
  explorer = { choose: chooseAndRemember, chooseKind, move, moveKind, refresh };
  const controls = new ReviewControls(explorer);
  regroup();
  const timeline = new Timeline(chooseAndRemember);
  const stage = new Stage(roleOf, { hasLags: data.task === "sd", pick: (segment) => segment === query || controls.pick(segment) });
  const kindsCard = new KindsCard(chooseKind, reveal, controls.forKind);
  Object.assign(explorer, { controls, timeline, stage, kindsCard, list: new MatchList(chooseAndRemember, (shown) => timeline.show(shown)) });
  byId("player").append(stage.element, controls.forMatch);
  redrawers.push(() => timeline.draw(), () => stage.wake(), () => kindsCard.stage.wake());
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
showFigures();
if (data.comparison) showComparison(data.comparison);
if (lanes.length) showExplorer();
if (data.pairs) pairsCard = new PairsCard(data.pairs, chooseAndRemember);
if (data.task === "sd" && lanes.length) synchrony = new Synchrony(chooseAndRemember);
byId("evaluations").append(...data.evaluations.map(evaluationOf));
byId("evaluations").hidden = !data.evaluations.length;
showProvenance();
if (explorer) chooseFromAddress();
darkScheme.addEventListener("change", () => {
  readColours();
  for (const redraw of redrawers) redraw();
});
