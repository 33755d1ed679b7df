// The columns of a table as lines, with a cursor. Segments side by side show the same columns.

const TRACE_HEIGHT = 38;
const MOST_TRACES = 8;

/** Gives the views the columns that move most in them, each with the range that holds it in all. */
function shareTraces(views) {
  const byName = new Map();
  for (const { view, samples } of views) {
    for (const [at, name] of view.names.entries()) {
      const [low, high] = extremes(samples.channels[at]);
      if (!byName.has(name)) byName.set(name, { name, order: byName.size, range: 0, movement: 0 });
      if (low > high) continue;
      const trace = byName.get(name);
      trace.range = Math.max(trace.range, high - low, 12 * samples.steps[at]);
      trace.movement += (high - low) / view.scales[at];
    }
  }
  const shared = [...byName.values()].sort((a, b) => b.movement - a.movement);
  for (const one of views) one.shared = shared.filter(({ name }) => one.view.names.includes(name));
}

class TracesView {
  constructor(view, place) {
    this.view = view;
    this.load = async () => (this.samples = await samplesAt(place));
    this.canvas = h("canvas", { role: "img", "aria-label": "The columns that move most in this segment" });
    this.labels = h("div", { class: "labels" });
    this.element = h("div", { class: "view traces" }, this.canvas, this.labels);
  }

  /** As many traces as there is room for, each centred on itself and all on the shared scale. */
  layOut(width, height) {
    const { samples } = this;
    const count = clamp(Math.floor(height / TRACE_HEIGHT), 1, MOST_TRACES);
    const shown = this.shared.slice(0, count).sort((a, b) => a.order - b.order);
    const room = height / shown.length;
    this.path = new Path2D();
    this.traces = shown.map(({ name, range }, row) => {
      const channel = this.view.names.indexOf(name);
      const values = samples.channels[channel];
      const middle = sum(extremes(values)) / 2;
      let isDown = false;
      for (const [at, value] of values.entries()) {
        const place = [width * samples.shareAt(at), (row + 0.5) * room + 6 - ((value - middle) / range) * (room - 19)];
        if (!Number.isNaN(value)) isDown ? this.path.lineTo(...place) : this.path.moveTo(...place);
        isDown = !Number.isNaN(value);
      }
      const decimals = clamp(-Math.floor(Math.log10(2 * samples.steps[channel])), 0, 12);
      return { name, values, decimals, readout: h("span") };
    });
    this.labels.replaceChildren(...this.traces.map(({ name, readout }) => h("div", {}, named(name), readout)));
    this.size = `${width} ${height}`;
  }

  draw(share) {
    const { pen, width, height } = penFor(this.canvas);
    if (this.size !== `${width} ${height}`) this.layOut(width, height);
    pen.lineJoin = "round";
    [pen.strokeStyle, pen.lineWidth] = [colours.blue, 1.4];
    pen.stroke(this.path);
    drawCursor(pen, share * width);
    for (const { values, decimals, readout } of this.traces) {
      const value = values[Math.floor(this.samples.at(share) + 1e-6)];
      readout.textContent = Number.isNaN(value) ? "missing" : value.toFixed(decimals);
    }
  }
}

