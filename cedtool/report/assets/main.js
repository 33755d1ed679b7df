// Puts a report together.

const followers = [];
let explorer = null;

function showExplorer() {
  const review = new Review(() => {
    store.keep();
    explorer.refresh();
    showReviewInFigures(review);
  });
  const store = new ReviewStore(review, () => {
    explorer.refresh();
    explorer.returnTo();
    showReviewInFigures(review);
  });
  explorer = new Explorer(review, followers);
  showReviewInFigures(review);
}

/** A link to each part, in their order. */
function showContents() {
  const parts = [...document.querySelectorAll("main > [data-title]:not([hidden])")];
  const link = (part) => h("button", { class: "link", onclick: () => part.scrollIntoView() }, part.dataset.title);
  if (parts.length > 2) byId("contents").append(...parts.map(link));
}

regroup();
byId("heading").textContent = data.heading;
byId("summary").textContent = data.summary;
byId("notes").append(...data.notes.map((note) => h("li", {}, note)));
byId("notes").hidden = !data.notes.length;
showFigures();
if (data.comparison) showComparison(data.comparison);
byId("explorer").hidden = !lanes.length;
for (const id of ["list", "player", "keys"]) byId(id).hidden = !matches.length;
if (matches.length) showExplorer();
else if (lanes.length) new Timeline(() => {}, () => {});
if (data.pairs) followers.push(showPairs(data.pairs));
if (data.sessions.length) followers.push(showSessions(data.sessions));
byId("evaluations").append(...data.evaluations.map(evaluationOf));
byId("evaluations").hidden = !data.evaluations.length;
showProvenance();
explorer?.chooseFromAddress();
showContents();
