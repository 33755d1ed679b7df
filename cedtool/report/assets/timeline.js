// A lane for each recording, with the segments of a match linked across them.

const AXIS_HEIGHT = 24;
const TRUTH_HEIGHT = 15;
const MOST_LINKS = 40;
const MOST_KEYS = 10;

class Timeline {
  /** `press(match, event)` is told of a click on a bar, and `play(lane, from, to, click)` of other frames to play. */
  constructor(press, play) {
    this.frame = byId("lanes");
    this.canvas = this.frame.querySelector("canvas");
    this.whole = [lowest(lanes.map((lane) => lane.start)), highest(lanes.map((lane) => lane.end))];
    this.range = [...this.whole];
    this.shown = new Set();
    this.chosen = null;
    this.layOut();
    this.showLegend();
    this.listen(press, play);
    redrawers.push(() => this.draw());
  }

  refresh() {
    this.layOut();
    this.showLegend();
    this.draw();
  }

  layOut() {
    const levels = (spans) => highest(spans.map((span) => span.level + 1));
    // One recording leaves room for a lane for each kind, as in figures.py.
    this.isByKind = lanes.length === 1 && kinds.size > 1 && !isJoint && !data.truth.lane.length && reviewable.every(({ label }) => label) && !query;
    const places = new Map([...kinds.keys()].map((label, at) => [label, at]));
    for (const segment of reviewable) segment.level = this.isByKind ? places.get(segment.label) : (data.bars.level[segment.row] ?? freeLevel(segment));
    const [gap, thickest, thinnest] = lanes.length > 4 ? [8, 14, 6] : [isJoint ? 34 : 10, 22, 13];
    let top = 0;
    for (const lane of lanes) {
      const hasArcs = new Set(lane.segments.map((segment) => segment.match)).size < lane.segments.length;
      const count = Math.max(levels(lane.segments), 1);
      const truthHeight = Math.max(levels(lane.truth), 0) * TRUTH_HEIGHT;
      const isTruthAbove = !lane.index && !hasArcs && lanes.length === 2; // out of the way of the links
      const room = hasArcs ? (lanes.length > 1 ? 26 : 48) : lane.index ? gap : 4;
      lane.top = top + room + (isTruthAbove ? truthHeight : 0);
      lane.rise = room - 4;
      lane.step = clamp((2 * thickest) / count, thinnest, thickest);
      lane.bottom = lane.top + count * lane.step;
      lane.truthTop = isTruthAbove ? top + room : lane.bottom;
      top += room + truthHeight + count * lane.step;
    }
    this.height = top + AXIS_HEIGHT + 6;
    this.canvas.parentElement.style.height = `${this.height}px`;
  }

  showLegend() {
    const keys = kinds.size > MOST_KEYS ? [] : [...kinds.keys()].map((label) => legendKey(kindSwatch(label), label));
    const isPlain = reviewable.some(({ label }) => !label);
    const others = [
      [isPlain, "blue", "match"],
      [isPlain, "orange", "chosen"],
      [weak.size, "weak", data.weakness],
      [query, "ink", "query"],
      [data.truth.lane.length, "truth", "true label"],
      [data.gaps.lane.length, "quiet", "missing"],
    ];
    for (const [isUsed, colour, text] of others) if (isUsed) keys.push(legendKey(swatch(`var(--${colour})`), text));
    if (reviewable.some(({ verdict }) => verdict === "rejected")) keys.push(legendKey(h("span", { class: "swatch hollow" }), "rejected"));
    byId("legend").replaceChildren(...keys, data.in_seconds ? data.origin && `Time ${data.origin}` : "In frames");
  }

  listen(press, play) {
    const { canvas } = this;
    let marked = null;
    const dragged = (dx, event, pressed) => {
      const lane = pressed.shiftKey && this.laneAt(pressed);
      if (!lane) return this.view(this.range[0] - dx / this.scale, this.span);
      const [from, to] = [pressed, event].map((one) => frameAt(lane, this.timeAt(one))).sort((a, b) => a - b);
      marked = [lane, from, Math.max(to, from + 1)];
      this.choose({ segments: [stretchOf(...marked)] });
    };
    canvas.addEventListener("pointerup", () => {
      if (marked) play(...marked);
      marked = null;
    });
    onDrag(canvas, dragged, (event) => {
      const [segment, lane, time] = [this.segmentAt(event), this.laneAt(event), this.timeAt(event)];
      if (segment) press(segment.match, event);
      else if (lane) play(lane, frameAt(lane, time), frameAt(lane, time + typicalLength), event);
    });
    canvas.addEventListener("mousemove", (event) => {
      const segment = this.segmentAt(event);
      const span = segment ?? this.truthAt(event) ?? this.gapAt(event);
      canvas.style.cursor = segment ? "pointer" : "";
      const parts = span ? [segment && titleOf(segment.match), span.label, span.lane.name, spanText(span)] : [];
      canvas.title = parts.filter(Boolean).join(" · ");
    });
    const wheel = (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), this.timeAt(event));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.view(this.range[0] + event.deltaX / this.scale, this.span);
      else return;
      event.preventDefault();
    };
    canvas.addEventListener("wheel", wheel, { passive: false });
    const [closer, further, all] = [1 / 2, 2, Infinity].map((factor) => () => this.zoom(factor));
    [byId("zoom-in").onclick, byId("zoom-out").onclick, byId("zoom-all").onclick] = [closer, further, all];
    this.keys = { "+": closer, "=": closer, "-": further, 0: all };
    this.frame.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.frame);
  }

  get span() {
    return this.range[1] - this.range[0];
  }

  view(start, span) {
    const [first, last] = this.whole;
    span = Math.min(Math.max(span, (typicalLength || 1) / 2), last - first);
    start = clamp(start, first, last - span);
    this.range = [start, start + span];
    this.draw();
  }

  /** By default around the chosen match, if that is in sight. */
  zoom(factor, around = null) {
    const middles = (this.chosen?.segments ?? []).map((segment) => (segment.start + segment.end) / 2);
    around ??= middles.find((time) => time > this.range[0] && time < this.range[1]) ?? this.range[0] + this.span / 2;
    const span = Math.min(this.span * factor, this.whole[1] - this.whole[0]);
    this.view(around - ((around - this.range[0]) * span) / this.span, span);
  }

  choose(match) {
    this.chosen = match;
    const [{ start, end, lane, level }] = match.segments;
    const { scrollTop, clientHeight } = this.frame;
    const top = lane.top + level * lane.step;
    if (top < scrollTop || top + lane.step > scrollTop + clientHeight - AXIS_HEIGHT) this.frame.scrollTop = top - 30;
    const isInSight = match.segments.some((segment) => this.isInSight(segment));
    this.view(isInSight ? this.range[0] : (start + end - this.span) / 2, this.span);
  }

  show(shown) {
    this.shown = new Set(shown);
    this.draw();
  }

  x(time) {
    return this.left + (time - this.range[0]) * this.scale;
  }

  timeAt(event) {
    return this.range[0] + (event.clientX - this.canvas.getBoundingClientRect().left - this.left) / this.scale;
  }

  /** Left, top, width and height; never too thin to see. */
  box({ lane, start, end, level }, least = 1.5) {
    const [from, to] = [Math.max(this.x(start), -20), Math.min(this.x(end), this.width + 20)];
    const width = Math.max(to - from, least);
    return [(from + to - width) / 2, lane.top + level * lane.step, width, lane.step - 1];
  }

  isInSight({ start, end }) {
    return end > this.range[0] && start < this.range[1];
  }

  laneAt({ clientY }) {
    const y = clientY - this.canvas.getBoundingClientRect().top + this.frame.scrollTop;
    return lanes.find(({ top, bottom }) => y >= top - 3 && y <= bottom + 1);
  }

  /** The nearest segment, if one is near enough for a finger. */
  segmentAt(event) {
    const [x, y] = [event.offsetX, event.offsetY + this.frame.scrollTop];
    let [nearest, least] = [null, 10];
    for (const segment of this.laneAt(event)?.segments ?? []) {
      if (segment === query || !this.isInSight(segment)) continue;
      const [left, top, width, height] = this.box(segment);
      const distance = Math.hypot(x - clamp(x, left, left + width), y - clamp(y, top, top + height));
      if (distance < least) [nearest, least] = [segment, distance];
    }
    return nearest;
  }

  gapAt(event) {
    const time = this.timeAt(event);
    return this.laneAt(event)?.gaps.find(({ start, end }) => start <= time && time < end);
  }

  truthAt(event) {
    const [time, y] = [this.timeAt(event), event.offsetY + this.frame.scrollTop];
    const lane = lanes.findLast(({ truthTop }) => y >= truthTop);
    const level = lane && Math.floor((y - lane.truthTop) / TRUTH_HEIGHT);
    return lane?.truth.find((span) => span.level === level && span.start <= time && time < span.end);
  }

  draw() {
    this.canvas.style.height = `${Math.min(this.height, this.frame.clientHeight)}px`;
    const { pen, width, height } = penFor(this.canvas);
    const scrolled = this.frame.scrollTop;
    pen.font = `12px ${colours.font}`;
    pen.textBaseline = "middle";
    const [only] = lanes;
    const rows = this.isByKind ? [...kinds.keys()].map((name, at) => ({ name, top: only.top + at * only.step, bottom: only.top + (at + 1) * only.step })) : lanes;
    const nameWidth = highest(rows.map(({ name }) => pen.measureText(name).width));
    this.left = Math.min(nameWidth + 12, width * 0.22);
    this.width = width;
    this.scale = (width - this.left - 2) / this.span;
    this.drawAxis(pen, height);

    const isInSight = ({ top, bottom }) => bottom + 5 * TRUTH_HEIGHT > scrolled && top < scrolled + height;
    const within = (left, draw) => {
      pen.save();
      pen.beginPath();
      pen.rect(left, 0, width, height - AXIS_HEIGHT + 4);
      pen.clip();
      pen.translate(0, -scrolled);
      draw();
      pen.restore();
    };
    within(0, () => {
      pen.fillStyle = colours.ink;
      pen.textAlign = "left";
      for (const { name, top, bottom } of rows.filter(isInSight)) pen.fillText(fitted(pen, name, this.left - 8), 0, (top + bottom) / 2);
    });
    within(this.left - 2, () => this.drawLanes(pen, lanes.filter(isInSight)));
  }

  drawAxis(pen, height) {
    const step = timeStep((this.range[1] > 86400 ? 110 : this.width < 500 ? 48 : 80) / this.scale);
    pen.strokeStyle = colours.rule;
    pen.fillStyle = colours.quiet;
    pen.textAlign = "center";
    for (const time of ticksOf(this.range, step)) {
      const [x, label] = [Math.round(this.x(time)) + 0.5, timeTick(time, step)];
      const half = pen.measureText(label).width / 2;
      strokeLine(pen, [x, 0], [x, height - AXIS_HEIGHT + 4]);
      pen.fillText(label, Math.min(x, this.width - half), height - 10);
    }
  }

  drawLanes(pen, inSight) {
    pen.font = `11px ${colours.font}`;
    pen.textAlign = "center";
    for (const lane of inSight) {
      pen.fillStyle = colours.well;
      const [left, , width] = this.box({ lane, start: lane.start, end: lane.end, level: 0 });
      pen.fillRect(left, lane.top, width, lane.bottom - lane.top - 1);
      pen.fillStyle = colours.quiet;
      for (const gap of lane.gaps.filter((own) => this.isInSight(own))) {
        const [from, , length] = this.box(gap, 0);
        pen.fillRect(from, (lane.top + lane.bottom) / 2 - 2, length, 3);
      }
    }
    let links = 0;
    // Many links across many lanes would hide the bars.
    for (const match of lanes.length > 4 && this.shown.size > MOST_LINKS ? [] : this.shown) {
      if (match.isWeak || verdictOf(match) === "rejected" || match.segments.length < 2 || !match.segments.every((segment) => this.isInSight(segment))) continue;
      this.drawLinks(pen, match.segments, colourOf(match.segments[0]), 0.1);
      if (++links === MOST_LINKS) break;
    }
    const chosen = this.chosen?.segments ?? [];
    this.drawLinks(pen, chosen, colours.orange, 0.3);
    for (const lane of inSight) {
      for (const span of lane.truth.filter((span) => this.isInSight(span))) {
        const [left, , width] = this.box(span);
        const box = [left, lane.truthTop + span.level * TRUTH_HEIGHT, width, TRUTH_HEIGHT - 1];
        drawBar(pen, box, colours.truth, span.label, colours.ink);
      }
      for (const segment of lane.segments.toReversed()) {
        if (!this.isInSight(segment)) continue;
        pen.globalAlpha = this.shown.has(segment.match) || segment === query ? 1 : 0.25;
        this.drawSegment(pen, segment, this.box(segment), colourOf(segment));
      }
      pen.globalAlpha = 1;
    }
    for (const segment of [...[...selected].flatMap((match) => match.segments), ...chosen].filter((own) => this.isInSight(own))) {
      const box = this.box(segment, 5);
      if (segment.match) this.drawSegment(pen, segment, box, kindColour(segment.label) ?? colours.orange);
      else box[3] = segment.lane.bottom - segment.lane.top - 1; // a stretch is of no kind
      [pen.strokeStyle, pen.lineWidth] = [colours.ink, 2];
      pen.strokeRect(...box);
    }
  }

  drawSegment(pen, segment, box, colour) {
    const isFaded = pen.globalAlpha < 1;
    const text = segment === query ? "query" : segment.label || String(segment.match.number);
    if (segment.verdict !== "rejected") return drawBar(pen, box, colour, isFaded ? "" : `${MARKS[segment.verdict]} ${text}`.trim(), inkOn(colour));
    drawBar(pen, box, colours.card, isFaded ? "" : text, colours.quiet);
    [pen.strokeStyle, pen.lineWidth] = [colours.quiet, 1];
    pen.strokeRect(box[0] + 0.5, box[1] + 0.5, Math.max(box[2] - 2, 0.5), box[3] - 1);
  }

  /** Bands between lanes, and arcs within one. */
  drawLinks(pen, own, colour, strength) {
    const ordered = own.toSorted((a, b) => a.lane.index - b.lane.index || a.start - b.start);
    pen.fillStyle = pen.strokeStyle = colour;
    for (const [at, next] of ordered.slice(1).entries()) {
      const [[x0, y0, w0, h0], [x1, y1, w1]] = [this.box(ordered[at]), this.box(next)];
      pen.beginPath();
      if (ordered[at].lane === next.lane) {
        const top = next.lane.top - Math.min(1.3 * next.lane.rise, 10 + Math.abs(x1 - x0) / 6);
        pen.moveTo(x0 + w0 / 2, y0);
        pen.bezierCurveTo(x0 + w0 / 2, top, x1 + w1 / 2, top, x1 + w1 / 2, y1);
        [pen.globalAlpha, pen.lineWidth] = [Math.min(4 * strength, 1), 1 + 4 * strength];
      } else {
        const middle = (y0 + h0 + y1) / 2;
        pen.moveTo(x0, y0 + h0);
        pen.bezierCurveTo(x0, middle, x1, middle, x1, y1);
        pen.lineTo(x1 + w1, y1);
        pen.bezierCurveTo(x1 + w1, middle, x0 + w0, middle, x0 + w0, y0 + h0);
        [pen.globalAlpha, pen.lineWidth] = [strength, 1];
        pen.fill();
        pen.globalAlpha = 2.5 * strength;
      }
      pen.stroke();
    }
    pen.globalAlpha = 1;
  }
}

/** For a segment that a review has added. */
function freeLevel(segment) {
  const taken = segment.lane.segments.filter((other) => other.row < segment.row && sharedFrames(segment, other) > 0).map(({ level }) => level);
  return [0, 1, 2, 3].find((level) => !taken.includes(level)) ?? 4;
}

function drawBar(pen, [left, top, width, height], colour, text, ink) {
  pen.fillStyle = colour;
  pen.fillRect(left, top, width > 4 ? width - 1 : width, height);
  if (width < 12 || height < 10) return;
  const shown = fitted(pen, text, width - 4);
  if (shown !== text && (shown.length < 4 || /\d$/.test(text))) return;
  pen.fillStyle = ink;
  pen.fillText(shown, left + width / 2, top + height / 2 + 0.5);
}

/** `text`, without its middle if it is too wide. */
function fitted(pen, text, width) {
  const letters = [...text];
  const whole = pen.measureText(text).width;
  if (whole <= width) return text;
  for (let kept = Math.min(Math.floor((letters.length * width) / whole), 60); kept > 1; kept--) {
    const short = withoutMiddle(letters, kept);
    if (pen.measureText(short).width <= width) return short;
  }
  return "";
}

function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 130 ? "#000" : "#fff";
}

