// Synchrony: who leads and by how much, and the real score against those of the surrogates.

const NULLS = { shifts: "the recordings shifted in time", partners: "partners from other sessions" };
const MOST_DOTS = 2000;
const percent = (share) => (isGiven(share) ? `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)}%` : null);
const scoreOf = (match) => cellOf("score", match.segments[0]);

class Synchrony {
  constructor(choose) {
    this.onChoose = choose;
    this.sessions = data.sessions.length ? data.sessions : [{ recordings: lanes.map((lane) => lane.name) }];
    const options = this.sessions.map((session, value) => h("option", { value }, session.recordings.join(" + ")));
    this.menu = h("select", { "aria-label": "Session", onchange: () => this.show(this.sessions[this.menu.value]) }, options);
    this.menu.hidden = options.length < 2;
    this.body = h("div");
    byId("synchrony").append(h("div", { class: "bar" }, h("h2", {}, "Lags and chance"), this.menu), this.body);
    byId("synchrony").hidden = false;
    this.show(this.sessions[0]);
  }

  static holds(session, match) {
    return match.segments.every(({ lane }) => session.recordings.includes(lane.name));
  }

  choose(match) {
    this.chosen = match;
    const at = this.sessions.findIndex((session) => Synchrony.holds(session, match));
    if (at >= 0 && !Synchrony.holds(this.session, match)) this.show(this.sessions[(this.menu.value = at)]);
    for (const chart of this.charts) chart.redraw();
  }

  show(session) {
    this.session = session;
    const own = matches.filter((match) => Synchrony.holds(session, match)).slice(0, MOST_DOTS);
    const scored = own.filter((match) => Number.isFinite(scoreOf(match)));
    const best = scored.reduce((a, b) => (scoreOf(b) > scoreOf(a) ? b : a), scored[0]);
    const surrogates = (session.surrogate_scores ?? []).filter(Number.isFinite);
    const ofBest = (name) => best && cellOf(name, best.segments[0]);
    const [pair] = session.pairs?.length === 1 ? session.pairs : [{}];
    const tiles = tilesOf([
      ["Time in synchrony", percent(pair.synchrony_share)],
      ["Time by chance", percent(pair.chance_share)],
      ["p-value of the time", pair.share_p_value],
      ["Leads most", pair.leader],
      ["Best match's score", ofBest("score")],
      ["Best match's p-value", ofBest("p_value")],
      ["Best match's effect size", ofBest("effect_size")],
    ]);
    this.charts = [own.length && this.lagChart(own), surrogates.length && this.chanceChart(session, surrogates, scored)].filter(Boolean);
    const hint = !surrogates.length && !columnNamed("p_value") && h("p", { class: "quiet" }, "These scores were not tested against chance. Search again with --surrogates 199 for that.");
    this.body.replaceChildren(tiles, h("div", { class: "columns" }, this.charts, hint), ...this.pairsTable(session.pairs ?? []));
  }

  dot(match, cx, cy, tip) {
    const isChosen = match === this.chosen;
    const look = isChosen ? { r: 7, fill: "var(--orange)", stroke: "var(--ink)", "stroke-width": 2 } : { r: 5, fill: match.isWeak ? "var(--card)" : "var(--blue)", stroke: "var(--blue)", opacity: 0.8 };
    return drawn("circle", { class: "pick", cx, cy, ...look, onclick: () => this.onChoose(match) }, drawn("title", {}, `Match ${match.number}: ${tip}`));
  }

  chosenLast(items, matchOf = (match) => match) {
    return items.toSorted((a, b) => (matchOf(a) === this.chosen) - (matchOf(b) === this.chosen));
  }

  lagChart(own) {
    const [name, unit] = columnNamed("lag_s") ? ["lag_s", "s"] : ["lag_frames", "frames"];
    const lagged = own.flatMap((match) => match.segments.slice(1));
    const lagOf = (segment) => cellOf(name, segment) ?? 0;
    const reach = 1.25 * highest(lagged.map((segment) => Math.abs(lagOf(segment)))) || 1;
    const ownLanes = [...new Set(own.flatMap((match) => match.segments.map(({ lane }) => lane)))];
    const range = [lowest(ownLanes.map((lane) => lane.start)), highest(ownLanes.map((lane) => lane.end))];
    const marks = (x, y) => [
      drawn("line", { x1: x(range[0]), x2: x(range[1]), y1: y(0), y2: y(0), stroke: "var(--quiet)" }),
      ...this.chosenLast(lagged, (segment) => segment.match).map((segment) =>
        this.dot(segment.match, x(segment.start), y(lagOf(segment)), `${segment.lane.name}, ${spelled(lagOf(segment))} ${unit}`),
      ),
    ];
    const [first, second] = this.session.recordings.map((own) => h("bdi", {}, own));
    const caption = this.session.recordings.length === 2 ? ["Above 0, ", first, " leads; below 0, ", second, " does."] : ["Above 0, a recording follows ", first, "."];
    const across = { title: data.in_seconds ? "start" : "start (frame)", range, isTime: true };
    return chartOf("Lag of each match", across, { title: `lag (${unit})`, range: [-reach, reach] }, marks, ...caption);
  }

  chanceChart(session, surrogates, scored) {
    const range = padded([...surrogates, ...scored.map(scoreOf)]);
    const bins = new Array(40).fill(0);
    const width = (range[1] - range[0]) / bins.length;
    for (const score of surrogates) bins[Math.floor((score - range[0]) / width)]++;
    const top = 1.25 * highest(bins);
    const marks = (x, y) => [
      ...bins.map((count, at) => {
        const [left, right] = [at, at + 1].map((edge) => x(range[0] + edge * width));
        return drawn("rect", { x: left, width: Math.max(right - left - 1, 1), y: y(count), height: y(0) - y(count), fill: "var(--quiet)", opacity: 0.55 });
      }),
      ...this.chosenLast(scored).flatMap((match) => {
        const place = x(scoreOf(match));
        const stem = drawn("line", { x1: place, x2: place, y1: y(0), y2: y(top), stroke: "var(--orange)", "stroke-width": 2 });
        return [...(match === this.chosen ? [stem] : []), this.dot(match, place, y(top), spelled(scoreOf(match)))];
      }),
    ];
    const caption = `Dots: the real matches${weak.size ? `, hollow if ${data.weakness}` : ""}. Bars: the best score in each of ${counted(session.surrogate_scores.length, "search", "searches")} of ${NULLS[session.null] ?? "surrogates"}.`;
    const stepDown = session.null === "shifts" && scored.length > 1 && " For a match's p-value, the better matches are first set aside in those searches.";
    return chartOf("Real scores against chance", { title: "score", range }, { title: "surrogates", range: [0, top], isWhole: true }, marks, caption, stepDown);
  }

  pairsTable(pairs) {
    const fields = [
      ["first", "first"],
      ["second", "second"],
      ["in synchrony", "synchrony_share", percent],
      ["by chance", "chance_share", percent],
      ["p-value", "share_p_value"],
      ["first leads", "first_leads_share", percent],
      ["second leads", "second_leads_share", percent],
      ["mean lag (s)", "mean_lag_s"],
      ["leader", "leader"],
    ].filter(([, key]) => pairs.some((pair) => isGiven(pair[key])));
    const rows = pairs.map((pair) => fields.map(([, key, show = spelled]) => show(pair[key])));
    return pairs.length ? [tableOf(fields.map(([title]) => title), rows)] : [];
  }
}

