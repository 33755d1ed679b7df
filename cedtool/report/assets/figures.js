// Figures that were drawn when the report was written: shown in the page's theme, and saved as they are.

const RENAMED_LETTERS = 12; // what drawing.py leaves room for
let newNames = new Map(); // of kinds, by the names that the figures were drawn with
const kindFigures = Object.values(data.figures).filter(({ name }) => !name.includes("-") && name !== "study");
const ofReview = [];

async function svgOf(figure) {
  const renamed = (whole, tag, text) => {
    const name = kindFigures.includes(figure) && newNames.get(text);
    if (!name) return whole;
    const shrunk = tag.replace(/[\d.]+(?=px)/, (size) => size * Math.min(RENAMED_LETTERS / name.length, 1));
    return `${shrunk}${name.replace(/[<>&]/g, (letter) => `&#${letter.charCodeAt(0)};`).replace(/\p{Cc}/gu, " ")}<`;
  };
  return new TextDecoder().decode(await inflated(figure.svg)).replace(/(<text[^>]*>)([^<]*)</g, renamed);
}

async function themedAddress(figure) {
  const text = await svgOf(figure);
  const swaps = new Map(Object.entries(figure.theme).map(([name, colour]) => [colour, colours[name]]));
  const themed = text.replace(/<[^>]*>/g, (tag) => tag.replace(/#[0-9a-f]{6}\b/g, (colour) => swaps.get(colour) ?? colour));
  return URL.createObjectURL(new Blob([darkScheme.matches ? themed : text], { type: "image/svg+xml" }));
}

function figureOf(figure) {
  if (!figure) return null;
  const picture = h("img", { alt: `${figure.title}. ${figure.caption}`, style: { "aspect-ratio": figure.shape }, onclick: () => picture.classList.toggle("large") });
  const show = async () => {
    const before = picture.src;
    picture.src = await themedAddress(figure);
    if (before) URL.revokeObjectURL(before);
  };
  const saving = (extension, type) => {
    const onclick = async () => download(new Blob([await (extension === "svg" ? svgOf(figure) : inflated(figure.pdf))], { type }), `${data.stem}-${figure.name}.${extension}`);
    return h("button", { onclick, class: extension, title: `Save as ${extension.toUpperCase()}` }, extension.toUpperCase());
  };
  redrawers.push(show);
  if (kindFigures.includes(figure)) ofReview.push(show);
  show();
  return h(
    "figure",
    { class: "plot", "data-figure": figure.name },
    h("div", { class: "bar" }, h("h3", {}, figure.title), h("span", { class: "buttons" }, saving("svg", "image/svg+xml"), saving("pdf", "application/pdf"))),
    h("div", { class: "scroll", tabindex: 0 }, picture),
    h("figcaption", { class: "quiet" }, figure.caption),
  );
}

function showFigures() {
  const stale = h("span", { id: "stale", class: "quiet", hidden: "" }, "To draw your review in full, save it and run report or export on that file.");
  byId("figures").append(h("div", { class: "bar" }, h("h2", {}, "Figures"), stale), h("div", { class: "plots" }, kindFigures.map(figureOf)));
  byId("figures").hidden = !kindFigures.length;
}

/** They take the new names of kinds. What no longer agrees with the review fades, and cannot be saved. */
function showReviewInFigures(review) {
  const { edited } = review;
  const names = new Map(edited.filter(({ label, found }) => label !== found.label).map(({ label, found }) => [found.label, label]));
  const isRenamed = ([old, label]) => /^(kind|motif|group) \d+$/.test(old) && segments.every((one) => one.isGone || (one.found.label === old) === (one.label === label));
  const isReshaped = (one) =>
    (one.verdict === "rejected") !== (one.found.verdict === "rejected") || ["startFrame", "endFrame", "isGone", "colour"].some((field) => one[field] !== one.found[field]);
  const isStale = edited.some((one) => !(one.isGone && one.found.isGone) && isReshaped(one)) || ![...names].every(isRenamed);
  byId("stale").hidden = !isStale && !names.size;
  byId("figures").classList.toggle("stale", isStale);
  for (const button of byId("figures").querySelectorAll("button")) button.disabled = isStale || (names.size > 0 && button.matches(".pdf"));
  if (isStale || String([...names]) === String([...newNames])) return;
  newNames = names;
  for (const show of ofReview) show();
}

/** One measure at a time: its figure, and all its tests. */
function showComparison({ summary, tests }) {
  const figures = tests.map(({ measure }) => data.figures[`comparison-${measure}`]);
  const body = h("div", { class: "plots" });
  const views = new Map();
  const show = (at) => {
    const { columns, rows } = tests[at];
    if (!views.has(at)) views.set(at, [figureOf(figures[at]), h("div", { class: "tests" }, tableOf(columns, rows))]);
    buttons.forEach((button, own) => button.setAttribute("aria-pressed", own === at));
    body.replaceChildren(...views.get(at));
  };
  const buttons = figures.map(({ title }, at) => h("button", { onclick: () => show(at) }, title));
  byId("comparison").append(h("div", { class: "bar" }, h("h2", {}, "Comparison"), quiet(h("bdi", {}, summary))), h("div", { class: "chips" }, buttons), body);
  byId("comparison").hidden = false;
  show(0);
}

