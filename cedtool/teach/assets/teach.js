// Asks about one clip after another. The server keeps the answers; see server.py.

const KEYS = "0123456789abcdefghijklmopqrtvxyz"; // by class; the other letters are commands
const percent = (share) => `${Math.round(100 * share)}%`;
const laneOf = (number) => lanes.find(({ name }) => name === data.recordings[number]);

let [state, standing, isBusy, isWide, isFinished] = [null, null, false, hasSound, false];

async function ask(action, body = {}) {
  const response = await fetch(action + location.search, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  if (!response?.ok) throw new Error("teach does not answer. Run the same command again, and open the new address.");
  const reply = await response.json();
  if (reply.fault) throw new Error(reply.fault);
  return reply;
}

/** Keys are passed over until the next clip shows, so that none answers a clip unseen. */
async function act(action, body, said = "") {
  if (isBusy || isFinished) return;
  document.body.ariaBusy = byId("finish").disabled = isBusy = true;
  try {
    state = await ask(action, body);
    say(state.clip ? said : "Every clip has its answer.");
    await showClip();
    showChoices();
    followStanding();
  } catch (error) {
    say(error.message, true);
  }
  document.body.ariaBusy = byId("finish").disabled = isBusy = false;
}

const answer = (label) => state?.clip && act("answer", { span: state.clip.span, label }, label === null ? "Skipped." : `Saved: ${label}`);
const goTo = (lane, ...frames) => act("go", { span: [data.recordings.indexOf(lane.name), ...frames] });

function showClip() {
  stage.element.hidden = !state.clip;
  if (!state.clip) return stage.hold(0);
  const { span: [number, ...frames], wide = frames, views, fault } = state.clip;
  const lane = Object.assign(laneOf(number), { views, fault });
  for (const address of blobAddresses.values()) setTimeout(() => URL.revokeObjectURL(address), 5000);
  blobAddresses.clear();
  timeline.choose({ segments: [stretchOf(lane, ...frames)] });
  const [from, to] = isWide ? wide : frames;
  for (const [at, name] of ["--from", "--to"].entries()) stage.element.style.setProperty(name, `${(100 * (frames[at] - from)) / (to - from)}%`);
  byId("wide").ariaPressed = isWide;
  return stage.show([stretchOf(lane, from, to)]);
}

function showChoices() {
  const row = (label, at) => [
    h("button", { onclick: () => answer(label) }, h("kbd", {}, KEYS[at]), " ", swatch(at ? data.palette[(at - 1) % data.palette.length] : "transparent"), named(label)),
    state.counts[at],
    standing?.judged[at] ? `${standing.held_back[at]} of ${standing.judged[at]}` : "",
    standing?.judged[at] ? percent(standing.shares[at]) : "",
  ];
  const [other, ...rows] = state.labels.map(row);
  byId("choices").replaceChildren(tableOf(["Label", "Answers", "Foreseen", "Time"], [...rows, other]));
  byId("progress").textContent = counted(sum(state.counts), "answer");
  byId("undo").disabled = !state.can_undo;
}

let [isFollowing, isStale] = [false, false];

/** One request at a time, and always one after the last answer. */
async function followStanding() {
  isStale = true;
  if (isFollowing) return;
  for (isFollowing = true; isStale && !isFinished; ) {
    isStale = false;
    standing = await ask("standing").catch(() => standing);
    if (standing) showStanding();
  }
  isFollowing = false;
}

function showStanding() {
  const { accuracy: own, ethogram } = standing;
  const figures = own && [
    h("b", {}, percent(own.share)),
    ` of the clips are coded right, likely ${percent(own.low)} to ${percent(own.high)}. `,
    quiet(`From ${own.clips} clips drawn at random, each judged without its answer. Always giving the commonest answer would get ${percent(own.commonest)}.`),
  ];
  byId("accuracy").replaceChildren(...(figures ?? [quiet("It shows after about 30 answers. Some clips are drawn at random to measure it.")]));
  segments.length = 0;
  matchByNumber.clear();
  data.bars.level = ethogram.map(() => 0);
  for (const [at, [number, startFrame, endFrame, own]] of ethogram.entries()) {
    revise(addSegment({ lane: laneOf(number), level: 0 }, at + 1, { label: state.labels[own], colour: own - 1, verdict: "unreviewed", isGone: false }), { startFrame, endFrame });
  }
  relist();
  regroup();
  timeline.shown = new Set(matches);
  timeline.refresh();
  showChoices();
}

function widen() {
  isWide = !isWide;
  if (state) showClip();
}

async function finish() {
  try {
    await ask("finish");
    isFinished = true;
    stage.hold(0);
    for (const control of document.querySelectorAll("footer button, form *")) control.disabled = true;
    say("Finished. All answers are saved, and this page can be closed.");
  } catch (error) {
    say(error.message, true);
  }
}

const stage = new Stage(() => (isWide ? "the middle is in question" : ""));
const atMoment = (event) => {
  const lane = timeline.laneAt(event);
  const frame = lane && frameAt(lane, timeline.timeAt(event));
  if (lane) goTo(lane, frame, frame + 1);
};
const timeline = new Timeline((_, event) => atMoment(event), (lane, from, to, click) => (click ? atMoment(click) : goTo(lane, from, to)));
const commands = {
  s: () => answer(null),
  u: () => act("undo", {}, "Undone."),
  w: widen,
  n: () => byId("name").focus(),
  " ": () => stage.toggle(),
  ArrowLeft: () => stage.step(-1),
  ArrowRight: () => stage.step(1),
  ...timeline.keys,
};
byId("clip").append(stage.element);
for (const [id, command] of Object.entries({ skip: commands.s, undo: commands.u, wide: widen, finish })) byId(id).onclick = command;
byId("naming").onsubmit = (event) => {
  event.preventDefault();
  if (isBusy) return; // the name stays, for the clip that is coming
  answer(byId("name").value);
  byId("name").value = "";
  byId("name").blur();
};
document.addEventListener("keydown", (event) => {
  if (event.target === byId("name")) return event.key === "Escape" && event.target.blur();
  const label = event.key.length === 1 ? state?.labels[KEYS.indexOf(event.key)] : undefined;
  const command = label === undefined ? commands[event.key] : () => answer(label);
  if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) command();
});
act("state");
