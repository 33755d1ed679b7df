// Synchrony: each pair over its whole session, and the lags and tests of its moments.

const percent = (share) => (isGiven(share) ? `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)}%` : null);
const hintsOf = (...hints) => hints.filter(Boolean).map((hint) => h("p", { class: "quiet" }, hint));
const verdictLine = (text) => h("p", { class: "finding" }, h("bdi", {}, text));

/** A field is a title, a key and how to show its values. One that no row has is left out. */
function fieldsTable(rows, fields) {
  const given = fields.filter(([, key]) => rows.some((row) => isGiven(row[key])));
  return tableOf(given.map(([title]) => title), rows.map((row) => given.map(([, key, show = (value) => value]) => isGiven(row[key]) ? show(row[key], row) : "")));
}

/** One of some groups of `recordings` at a time, which follows the chosen match and leads it. */
class GroupMenu {
  constructor(noun, title, groups, viewOf) {
    const options = groups.map(({ recordings }, value) => h("option", { value }, recordings.join(" + ")));
    // A browser would restore a menu's choice on reloading, but not what the page shows for it.
    this.menu = h("select", { "aria-label": noun, autocomplete: "off", hidden: groups.length < 2 ? "" : null, onchange: () => this.pick(Number(this.menu.value)) }, options);
    Object.assign(this, { groups, viewOf, views: [], body: h("div") });
    this.parts = [h("div", { class: "bar" }, h("h2", {}, title), this.menu), this.body];
    if (groups.length) this.show(0);
  }

  holds(at, match) {
    const [names, { recordings }] = [match?.segments.map(({ lane }) => lane.name) ?? [], this.groups[at]];
    return recordings.every((name) => names.includes(name));
  }

  show(at) {
    this.at = this.menu.value = at;
    this.body.replaceChildren((this.views[at] ??= this.viewOf(this.groups[at], at)));
  }

  pick(at) {
    this.show(at);
    const first = matches.find((match) => this.holds(at, match));
    if (first && !this.holds(at, this.chosen)) explorer.choose(first);
  }

  choose(match) {
    this.chosen = match;
    const at = this.groups.findIndex((_, own) => this.holds(own, match));
    if (at >= 0 && !this.holds(this.at, match)) this.show(at);
  }
}

function pairView(row, at) {
  const figure = data.figures[`pair-${at + 1}`];
  const tiles = tilesOf([
    ["Synchrony", row.synchrony],
    ["By chance", row.chance],
    ["Effect size", row.effect_size],
    ["p-value", row.p_value],
    ["p-value among false partners", row.partner_p_value],
    ["The lowest that these sessions allow", row.lowest_partner_p_value],
    isGiven(row.lag_s) ? ["Lag (s)", row.lag_s] : ["Lag (frames)", row.lag_frames],
    ["Leader", row.leader],
  ]);
  const hints = hintsOf(
    !figure && row.profile && `The page has no room for this figure. Draw it with export --figure pair-${at + 1}.`,
    !row.profile && isGiven(row.synchrony) && "Only a .parquet result keeps the strength by time and lag. Run synchrony with -o pairs.parquet.",
    figure && !data.moment_settings && "To mark and play single moments, run discover sd, and give its result to report with --moments.",
  );
  return h("div", {}, verdictLine(row.verdict), tiles, figureOf(figure), hints);
}

/** A result of `synchrony`: verdicts, the study, and one pair at a time. */
function showPairs({ verdicts, rows }) {
  const { study } = data.figures;
  const groups = rows.map((row, at) => ({ ...row, at, recordings: [row.first, row.second] }));
  const menu = new GroupMenu("Pair", "Over the whole session", groups, pairView);
  const link = (at, { recordings }) =>
    h("button", { class: "link", onclick: () => (menu.pick(at), menu.body.scrollIntoView({ block: "nearest" })) }, h("bdi", {}, recordings.join(" + ")));
  const fixed = (decimals) => (value) => value.toFixed(decimals);
  const table = fieldsTable(groups, [
    ["pair", "at", link],
    ["synchrony", "synchrony", fixed(3)],
    ["effect", "effect_size", fixed(2)],
    ["p", "p_value"],
    ["p, partners", "partner_p_value"],
    ["lag (s)", "lag_s", fixed(2)],
    ["leader", "leader"],
  ]);
  const overview = [h("div", { class: "bar" }, h("h2", {}, study ? "The study" : "All pairs")), verdicts.map(verdictLine), table, figureOf(study)];
  byId("pairs").append(h("div", {}, rows.length > 1 && overview.flat(), menu.parts));
  byId("pairs").hidden = false;
  return menu;
}

function sessionView({ recordings, pairs = [], names_leader }, at) {
  const figure = data.figures[`session-${at + 1}`];
  const own = matches.filter((match) => match.segments.every(({ lane }) => recordings.includes(lane.name)));
  const scoreOf = ({ segments: [first] }) => cellOf("tested_score", first) ?? cellOf("score", first);
  const best = own.reduce((a, b) => (scoreOf(b) > scoreOf(a) ? b : a), own[0])?.segments[0];
  const tiles = tilesOf([["score", "score"], ["p-value", "p_value"], ["effect size", "effect_size"]].map(([title, name]) => [`Best match's ${title}`, best && cellOf(name, best)]));
  const table = fieldsTable(pairs, [
    ["first", "first"],
    ["second", "second"],
    ["time in synchrony", "synchrony_share", percent],
    ["by chance", "chance_share", percent],
    ["p-value", "share_p_value"],
    ["first leads", "first_leads_share", percent],
    ["second leads", "second_leads_share", percent],
    ["mean lag (s)", "mean_lag_s"],
    ["leader", names_leader && "leader"],
  ]);
  const hints = hintsOf(
    !figure && best && `The page has no room for this figure. Draw it with export --figure session-${at + 1}.`,
    !columnNamed("p_value") && "These scores were not tested against chance. Search again with --surrogates 199 for that.",
  );
  return h("div", {}, tiles, pairs.length > 0 && table, figureOf(figure), hints);
}

function showSessions(sessions) {
  const menu = new GroupMenu("Session", "Lags and chance", sessions, sessionView);
  byId("synchrony").append(...menu.parts);
  byId("synchrony").hidden = false;
  return menu;
}
