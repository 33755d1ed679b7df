// Figures that were drawn when the report was written: shown in the page's theme, and saved as they are.

const darkScheme = matchMedia("screen and (prefers-color-scheme: dark)");

async function themedAddress({ svg, theme }) {
  const text = new TextDecoder().decode(await inflated(svg));
  const swaps = new Map(Object.entries(theme).map(([name, colour]) => [colour, colours[name]]));
  const themed = text.replace(/<[^>]*>/g, (tag) => tag.replace(/#[0-9a-f]{6}\b/g, (colour) => swaps.get(colour) ?? colour));
  return URL.createObjectURL(new Blob([darkScheme.matches ? themed : text], { type: "image/svg+xml" }));
}

function figureOf(figure) {
  const picture = h("img", { alt: `${figure.title}. ${figure.caption}`, onclick: () => picture.classList.toggle("large") });
  const show = async () => {
    const before = picture.src;
    picture.src = await themedAddress(figure);
    if (before) URL.revokeObjectURL(before);
  };
  const saving = (extension, type) => {
    const onclick = async () => download(new Blob([await inflated(figure[extension])], { type }), `${data.stem}-${figure.name}.${extension}`);
    return h("button", { onclick, title: `Save as ${extension.toUpperCase()}` }, extension.toUpperCase());
  };
  redrawers.push(show);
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
  const stale = h("span", { id: "stale", class: "quiet", hidden: "" }, "These show the result before your review. To draw that, run report on the saved review, with --source.");
  byId("figures").append(h("div", { class: "bar" }, h("h2", {}, "Figures"), stale), h("div", { class: "plots" }, data.figures.map(figureOf)));
  byId("figures").hidden = !data.figures.length;
}

function showReviewInFigures(review) {
  const isDrawnOtherwise = (segment) =>
    (segment.verdict === "rejected") !== (segment.found.verdict === "rejected") || ["label", "startFrame", "endFrame", "isGone"].some((field) => segment[field] !== segment.found[field]);
  byId("stale").hidden = !review.edited.some(isDrawnOtherwise);
}

/** One measure at a time: its figure, and all its tests. */
function showComparison({ figures, summary, tests }) {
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

