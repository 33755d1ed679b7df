// What `evaluate` wrote: its scores, its curves and its details.

const SCORE_NAMES = {
  ap: "Average precision",
  precision_at_1: "Precision at 1",
  event_f1: "Event F1",
  ami: "Adjusted mutual information",
  f1: "F1 over frames",
  f1_event: "F1-event",
  f1_event_auc: "Its mean over thresholds",
  consistency: "Consistency",
  consistency_at_1: "Of the best matches",
  chance: "By chance",
  precision: "Precision",
  recall: "Recall",
  found: "Found",
  right: "Right",
  true: "True",
};

function evaluationOf({ metric, scores, settings, details }, at) {
  const tiles = Object.entries(SCORE_NAMES).map(([key, name]) => {
    const isCount = ["found", "right", "true"].includes(key);
    return [name, isCount || typeof scores[key] !== "number" ? scores[key] : scores[key].toFixed(3)];
  });
  const names = Object.keys(details[0] ?? {});
  return h(
    "section",
    { class: "card evaluation" },
    h("div", { class: "bar" }, h("h2", {}, `Evaluation: ${metric}`), quiet(spelled(settings, true))),
    tilesOf(tiles),
    h("div", { class: "plots" }, figureOf(data.figures[`curves-${at + 1}`]), details.length > 1 && tableOf(names, details.map((row) => names.map((name) => row[name])))),
  );
}

