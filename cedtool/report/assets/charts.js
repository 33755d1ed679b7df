// Small SVG charts that fit their width.

/** A step of 1, 2 or 5 times a power of ten that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

function timeStep(least) {
  const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  if (!data.in_seconds) return Math.max(roundStep(least), 1);
  return least < 1 ? roundStep(least) : (steps.find((step) => step >= least) ?? 86400 * Math.max(roundStep(least / 86400), 1));
}

function timeTick(time, step) {
  if (!data.in_seconds) return String(time);
  if (step >= 86400) return `${time / 86400}d`;
  return clockTime(time, Math.max(0, -Math.floor(Math.log10(step))));
}

function ticksOf([low, high], step) {
  const first = Math.ceil(low / step - 1e-9);
  const count = clamp(Math.floor(high / step + 1e-9) - first + 1, 0, 100);
  return Array.from({ length: count }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

function padded(values, share = 0.06) {
  const [low, high] = [lowest(values), highest(values)];
  const margin = (high - low) * share || Math.abs(low) * share || 1;
  return [low - margin, high + margin];
}

/**
 * An axis is {title, range, isTime, isWhole}. `marks(x, y)` gives the elements to draw, where `x`
 * and `y` turn values into places. Call `redraw` on the result when the marks change.
 */
function chartOf(title, across, up, marks, ...caption) {
  const picture = drawn("svg", { role: "img", "aria-label": title });
  const figure = h("figure", { class: "chart" }, h("h3", {}, title), picture, h("p", { class: "quiet" }, ...caption));
  const scale = ({ range }, from, to) => (value) => from + ((value - range[0]) / (range[1] - range[0])) * (to - from);
  const ticks = (axis, most) => {
    const least = (axis.range[1] - axis.range[0]) / most;
    const step = axis.isTime ? timeStep(least) : Math.max(roundStep(least), axis.isWhole ? 1 : 0);
    return ticksOf(axis.range, step).map((value) => [value, axis.isTime ? timeTick(value, step) : String(value)]);
  };
  figure.redraw = () => {
    const [left, right, top, bottom] = [50, picture.clientWidth - 22, 16, picture.clientHeight - 36];
    if (right <= left) return;
    const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
    const text = (content, attributes) => drawn("text", { "text-anchor": "middle", ...attributes }, content);
    picture.replaceChildren(
      ...ticks(up, 5).flatMap(([value, label]) => [
        drawn("line", { class: "rule", x1: left, x2: right, y1: y(value), y2: y(value) }),
        text(label, { x: left - 6, y: y(value) + 4, "text-anchor": "end" }),
      ]),
      ...ticks(across, (right - left) / 56).map(([value, label]) => text(label, { x: x(value), y: bottom + 16 })),
      text(across.title, { x: (left + right) / 2, y: bottom + 32 }),
      text(up.title, { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }),
      ...marks(x, y),
    );
  };
  new ResizeObserver(figure.redraw).observe(figure);
  return figure;
}

