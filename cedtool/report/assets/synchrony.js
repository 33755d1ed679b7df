// Synchrony: each pair over its whole session, and the lags and tests of its moments.

const NULLS = { shifts: "the recordings shifted in time", partners: "partners from other sessions" };
const MOST_DOTS = 2000;
const percent = (share) => (isGiven(share) ? `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)}%` : null);
const scoreOf = (match) => cellOf("tested_score", match.segments[0]) ?? cellOf("score", match.segments[0]);

/** A browser would restore a menu's choice on reloading, but not what the page shows for it. */
function menuOf(label, names, onChoose) {
  const options = names.map((name, value) => h("option", { value }, name));
  const menu = h("select", { "aria-label": label, autocomplete: "off", onchange: () => onChoose(Number(menu.value)) }, options);
  menu.hidden = options.length < 2;
  return menu;
}

/** A result of `synchrony`: verdicts, the study, and one pair at a time. */
class PairsCard {
  constructor({ verdicts, study, rows, has_moments }, choose) {
    Object.assign(this, { rows, hasMoments: has_moments, views: new Map(), body: h("div") });
    const pick = (at) => {
      this.show(at);
      const first = matches.find((match) => this.holds(at, match));
      if (first && !this.holds(at, this.chosen)) choose(first);
    };
    this.menu = menuOf("Pair", rows.map((row) => `${row.first} + ${row.second}`), pick);
    const spaced = { style: { margin: "6px 0 12px" } };
    const overview = [
      h("div", { class: "bar" }, h("h2", {}, study ? "The study" : "All pairs")),
      verdicts.map((text) => h("p", { class: "verdict", ...spaced }, h("bdi", {}, text))),
      h("div", { class: "columns", ...spaced }, study && figureOf(study), this.table(pick)),
    ];
    const heading = h("div", { class: "bar" }, h("h2", {}, "Over the whole session"), this.menu);
    byId("pairs").append(h("div", {}, rows.length > 1 && overview.flat(), heading, this.body));
    byId("pairs").hidden = false;
    if (rows.length) this.show(0);
  }

  holds(at, match) {
    const names = match?.segments.map(({ lane }) => lane.name) ?? [];
    return names.includes(this.rows[at].first) && names.includes(this.rows[at].second);
  }

  choose(match) {
    this.chosen = match;
    const at = this.rows.findIndex((_, own) => this.holds(own, match));
    if (at >= 0 && !this.holds(this.at, match)) this.show(at);
  }

  table(pick) {
    const fields = [["synchrony", "synchrony"], ["effect", "effect_size"], ["p", "p_value"], ["p, partners", "partner_p_value"], ["lag (s)", "lag_s"], ["leader", "leader"]];
    const given = fields.filter(([, key]) => this.rows.some((row) => isGiven(row[key])));
    const link = (row, at) =>
      h("button", { style: { height: "auto" }, onclick: () => (pick(at), this.body.scrollIntoView({ block: "nearest" })) }, h("bdi", {}, `${row.first} + ${row.second}`));
    const cell = (row, key) => (key.endsWith("p_value") || typeof row[key] !== "number" ? row[key] : row[key].toFixed(key === "synchrony" ? 3 : 2));
    return tableOf(["pair", ...given.map(([title]) => title)], this.rows.map((row, at) => [link(row, at), ...given.map(([, key]) => cell(row, key))]));
  }

  show(at) {
    this.at = this.menu.value = at;
    if (!this.views.has(at)) this.views.set(at, this.viewOf(this.rows[at], at));
    this.body.replaceChildren(this.views.get(at));
  }

  viewOf(row, at) {
    const tiles = tilesOf([
      ["Synchrony", row.synchrony],
      ["By chance", row.chance],
      ["Effect size", row.effect_size],
      ["p-value", row.p_value],
      ["p-value among false partners", row.partner_p_value],
      isGiven(row.lag_s) ? ["Lag (s)", row.lag_s] : ["Lag (frames)", row.lag_frames],
      ["Leader", row.leader],
    ]);
    const hints = [
      !row.figure && row.profile && `The page has no room for this figure. Draw it with export --figure pair-${at + 1}.`,
      !row.profile && isGiven(row.synchrony) && "Only a .parquet result keeps the strength by time and lag. Run synchrony with -o pairs.parquet.",
      row.figure && !this.hasMoments && "To mark and play single moments, run discover sd, and give its result to report with --moments.",
    ];
    const verdict = h("p", { class: "verdict", style: { "font-size": "16px", "margin-bottom": "10px" } }, h("bdi", {}, row.verdict));
    return h("div", {}, verdict, tiles, row.figure && figureOf(row.figure), hints.filter(Boolean).map((hint) => h("p", { class: "quiet" }, hint)));
  }
}

class Synchrony {
  constructor(choose) {
    this.onChoose = choose;
    this.sessions = data.sessions.length ? data.sessions : [{ recordings: lanes.map((lane) => lane.name) }];
    this.menu = menuOf("Session", this.sessions.map((session) => session.recordings.join(" + ")), (at) => {
      this.show(this.sessions[at]);
      const first = matches.find((match) => Synchrony.holds(this.session, match));
      if (first) choose(first); // so that the player and the list follow
    });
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
    const stepDown = session.null === "shifts" && scored.length > 1 && " A match is tested without what it owes to a shared trend. For its p-value, the better matches are first set aside in those searches.";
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

