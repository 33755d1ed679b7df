// Counts of words as a raster. Segments side by side share their rows, in order of time.

const MOST_WORDS = 60;
const vocabularies = new Map();

/** Gives the views the words with the most counts in them, earliest first, and the largest count. */
function shareWords(views) {
  const cells = views.flatMap((one) => one.cells);
  const words = [...Map.groupBy(cells, (cell) => cell.word)].map(([word, own]) => {
    const total = sum(own.map((cell) => cell.amount));
    return { word, total, time: sum(own.map((cell) => cell.at * cell.amount)) / total };
  });
  const kept = words.sort((a, b) => b.total - a.total).slice(0, MOST_WORDS);
  // Sorted by its own times, any one segment would look like a sequence.
  kept.sort((a, b) => (views.length > 1 ? a.time - b.time : collator.compare(a.word, b.word)));
  const [rows, most] = [new Map(kept.map(({ word }, row) => [word, row])), highest(cells.map((cell) => cell.amount))];
  for (const one of views) Object.assign(one, { rows, most }).canvas.ariaLabel = `Counts of ${[...rows.keys()].join(", ")}`;
}

class RasterView {
  constructor(view, place) {
    Object.assign(this, place, { view, frames: place.to - place.from, cells: [], canvas: h("canvas", { role: "img" }) });
    this.element = h("div", { class: "view raster" }, this.canvas);
  }

  /** A cell's `at` is in frames from the segment's start. */
  async load() {
    const { view, piece, from, to } = this;
    const values = new Float32Array(await (piece.buffer ??= inflated(piece.blob)));
    if (!vocabularies.has(view.words)) vocabularies.set(view.words, JSON.parse(new TextDecoder().decode(blobBytes(view.words))));
    const [names, count] = [vocabularies.get(view.words), values.length / 3];
    for (let cell = 0; cell < count; cell++) {
      const [frame, word, amount] = [0, 1, 2].map((column) => values[column * count + cell]);
      if (frame >= from && frame < to) this.cells.push({ at: frame - from, word: names[word], amount });
    }
  }

  draw(share) {
    const { pen, width, height } = penFor(this.canvas);
    const thickness = Math.min((height - 8) / this.rows.size, 28);
    const [top, left] = [(height - thickness * this.rows.size) / 2, thickness >= 10 ? Math.min(width / 4, 70) : 0];
    const step = (width - left) / this.frames;
    [pen.font, pen.textBaseline, pen.fillStyle] = [`${Math.min(thickness, 11)}px ${colours.font}`, "middle", colours.quiet];
    if (left) for (const [word, row] of this.rows) pen.fillText(fitted(pen, word, left - 8), 5, top + (row + 0.5) * thickness);
    pen.fillStyle = colours.blue;
    for (const { at, word, amount } of this.cells) {
      if (!this.rows.has(word)) continue;
      pen.globalAlpha = 0.2 + (0.8 * amount) / this.most;
      pen.fillRect(left + at * step, top + this.rows.get(word) * thickness, Math.max(step - 0.5, 1.5), thickness - 0.5);
    }
    drawCursor(pen, left + share * (width - left));
  }
}

