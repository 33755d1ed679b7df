// Segments side by side, playing to one clock. Only their samples arrive later, so no key meets what was shown before.

const USUAL_FPS = 25; // for recordings with no rate
const WATCHABLE_S = [0.5, 60]; // segments outside these lengths play faster or slower
const REST_S = 0.6;
const TURN_GAP_S = 0.3;
const MOST_PANELS = 12;
const VIEWS = { traces: TracesView, skeleton: SkeletonView, raster: RasterView, sound: SoundView };
const hasSound = lanes.some((lane) => lane.views.some((view) => view.type === "sound"));

const secondsOf = ({ lane, start, end, startFrame, endFrame }) =>
  data.in_seconds ? end - start : (endFrame - startFrame) / (lane.fps ?? USUAL_FPS);

const framesOf = (own) => own.map(({ startFrame, endFrame }) => [startFrame, endFrame]).join();

class Stage {
  /** `aside(segment)` gives what stands beside a segment's name, and `pick` is told of a pressed one. A gallery shows one view of each. */
  constructor(aside, { hasLags = false, isGallery = false, pick = () => {} } = {}) {
    Object.assign(this, { aside, isGallery, pick, all: [], panels: [], time: 0, length: 1, pace: 1, isInSight: true, isLoaded: false });
    this.isPlaying = !hasSound && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.camera = { turn: 0, turnBy: (angle) => ((this.camera.turn -= angle), this.wake()) };
    const options = (entries) => entries.map(([value, text]) => h("option", { value }, text));
    const timings = [["together", "Start together"], ["stretched", "Stretch to fit"], ["turns", "One after another"], ...(hasLags ? [["lagged", "With the real lag"]] : [])];
    this.grid = h("div", { class: "panels" });
    this.button = h("button", { class: "play", onclick: () => this.toggle() }, "Play");
    this.slider = h("input", { type: "range", max: 1000, "aria-label": "Position", oninput: () => this.hold((this.length * this.slider.value) / 1000) });
    this.readout = h("output", { class: "quiet", "aria-live": "off" });
    this.speed = h("select", { "aria-label": "Speed" }, options([0.25, 0.5, 1, 2, 4].map((speed) => [speed, `${speed}×`])));
    this.speed.value = 1;
    this.timing = h("select", { "aria-label": "Timing", onchange: () => this.schedule() }, options(timings));
    if (hasSound) this.timing.value = "turns";
    this.transport = h("div", { class: "transport" }, this.button, this.slider, this.readout, this.speed, this.timing);
    this.element = h("div", { class: "stage" }, this.grid, this.transport);
    new ResizeObserver(() => this.wake()).observe(this.grid);
    new IntersectionObserver((entries) => {
      this.isInSight = entries.at(-1).isIntersecting;
      this.wake();
    }).observe(this.element);
    document.addEventListener("visibilitychange", () => this.draw());
    redrawers.push(() => this.wake());
  }

  /** Resolves once their samples are there. */
  show(all) {
    for (const view of this.views) view.close?.();
    [this.all, this.frames] = [all, framesOf(all)];
    this.panels = all.slice(0, MOST_PANELS).map((segment) => this.panelOf(segment));
    const count = this.panels.length;
    this.grid.style.setProperty("--across", count === 4 && !this.isGallery ? 2 : count === 4 || count > 6 ? 4 : Math.min(count, 3));
    this.grid.classList.toggle("crowded", count > 3);
    this.grid.classList.toggle("layered", this.panels.some(({ views }) => views.length > 1));
    const rest = all.length > count ? [quiet(`The first ${count} of ${all.length} segments.`)] : [];
    this.grid.replaceChildren(...this.panels.map(({ element }) => element), ...rest);
    this.transport.hidden = !this.views.some((view) => view.draw);
    this.timing.hidden = count < 2;
    this.mark(this.marked);
    this.schedule();
    return this.load();
  }

  async load() {
    const { panels, views } = this;
    [this.isLoaded, this.element.ariaBusy] = [false, true];
    await Promise.all(views.map((view) => view.load?.()));
    if (panels !== this.panels) return;
    shareTraces(views.filter((view) => view instanceof TracesView));
    shareWords(views.filter((view) => view instanceof RasterView));
    [this.isLoaded, this.element.ariaBusy] = [true, false];
    this.wake();
  }

  /** Shows the segments again if their ends have moved. */
  refresh() {
    if (this.frames !== framesOf(this.all)) this.show(this.all);
  }

  mark(segment) {
    this.marked = segment;
    for (const { element, segment: own } of this.panels) {
      element.classList.toggle("marked", own === segment);
      element.classList.toggle("selected", selected.has(own.match));
    }
  }

  shareOf({ begin, length }) {
    return clamp((this.time - begin) / length, 0, 1);
  }

  /** The frame that a segment has reached, if it is on the stage. */
  frameOf(segment) {
    const panel = this.panels.find((one) => one.segment === segment);
    const { startFrame, endFrame } = segment;
    return panel && Math.min(startFrame + Math.floor(this.shareOf(panel) * (endFrame - startFrame) + 1e-6), endFrame - 1);
  }

  /** Pause at a segment's first or last frame. */
  holdAt(segment, isEnd) {
    const panel = this.panels.find((one) => one.segment === segment);
    if (panel) this.hold(panel.begin + (isEnd ? panel.length : 0));
  }

  get views() {
    return this.panels.flatMap(({ views }) => views);
  }

  /** A skeleton that lies on its film shares one view with that. */
  viewsOf(segment) {
    const { views } = segment.lane;
    const isOnFilm = Boolean(views[1]?.is_on_film);
    const film = views[0]?.type === "film" && filmOf(views[0], segment, () => this.show(this.all));
    const under = film.video && isOnFilm && placeIn(views[1], segment) ? film : null;
    return views.slice(0, this.isGallery ? 1 + isOnFilm : Infinity).flatMap((view) => {
      if (view.type === "film") return under || (this.isGallery && isOnFilm) ? [] : film;
      const place = placeIn(view, segment);
      if (place) return new VIEWS[view.type](view, place, this.camera, under);
      return view.type === "sound" ? { element: placeholder(LEFT_OUT) } : [];
    });
  }

  panelOf(segment) {
    const [{ lane }, views] = [segment, this.viewsOf(segment)];
    const frame = h("span", { class: "quiet frame" });
    const truth = truthOf(segment);
    const caption = h(
      "figcaption",
      {},
      h("div", {}, h("b", { class: "name" }, named(lane.name)), quiet(this.aside(segment))),
      h("div", {}, h("span", { class: "quiet name" }, spanText(segment), truth && " · ", truth && named(truth)), frame),
    );
    const cause = lane.fault || "The report holds no data for this segment. Search for fewer matches to see it.";
    const shown = views.length ? views.map((view) => view.element) : placeholder(cause);
    const element = h("figure", { class: "panel", "data-frames": `${segment.startFrame} ${segment.endFrame}`, onclick: (event) => this.pick(segment, event) }, caption, shown);
    return { segment, views, frame, element };
  }

  /** Give each panel its `begin` and `length` on the stage's clock, and start that from 0. */
  schedule() {
    const startOf = ({ segment }) => (data.in_seconds ? segment.lane.zero + segment.start : segment.startFrame / USUAL_FPS);
    const [first, longest] = [lowest(this.panels.map(startOf)), highest(this.panels.map(({ segment }) => secondsOf(segment)))];
    let turn = 0;
    for (const panel of this.panels) {
      panel.begin = { lagged: startOf(panel) - first, turns: turn }[this.timing.value] ?? 0;
      panel.length = this.timing.value === "stretched" ? longest : secondsOf(panel.segment);
      turn += panel.length + TURN_GAP_S;
    }
    this.length = highest(this.panels.map(({ begin, length }) => begin + length));
    const isRealTime = this.views.some((view) => view.video || view.sound);
    const isWatchable = isRealTime || (this.length >= WATCHABLE_S[0] && this.length <= WATCHABLE_S[1]);
    this.pace = isWatchable ? 1 : roundStep(this.length / (this.length < 1 ? 4 : 20));
    this.time = 0;
    this.wake();
  }

  toggle() {
    this.isPlaying = !this.isPlaying;
    if (hasSound) allowSound();
    if (this.isPlaying && this.time >= this.length) this.time = 0;
    this.wake();
  }

  hold(time) {
    [this.isPlaying, this.time] = [false, clamp(time, 0, this.length)];
    this.wake();
  }

  /** Pause, this many frames of the first segment further on. */
  step(frames) {
    if (!this.panels.length) return;
    const [{ segment, length }] = this.panels;
    const frame = length / (segment.endFrame - segment.startFrame);
    this.hold((Math.floor(Math.min(this.time, this.length) / frame + 1e-6) + frames) * frame);
  }

  /** Draw soon, and go on drawing for as long as anything moves. */
  wake() {
    this.animation ||= requestAnimationFrame((now) => {
      const isRunning = this.isPlaying && this.isInSight && this.isLoaded && !this.transport.hidden;
      if (isRunning && this.before && !this.views.some((view) => view.isBusy)) {
        const rate = this.pace * this.speed.value;
        this.time += rate * Math.min((now - this.before) / 1000, 0.25);
        if (this.time > this.length + REST_S * rate) this.time = 0;
      }
      [this.before, this.animation] = [isRunning && now, 0];
      this.draw();
      if (isRunning || (this.isInSight && this.views.some((view) => view.isBusy))) this.wake();
    });
  }

  draw() {
    if (!this.isLoaded) return;
    const isRunning = this.isPlaying && this.isInSight && !document.hidden;
    for (const panel of this.panels) {
      const { segment, views, frame, begin, length } = panel;
      const pace = isRunning && this.time >= begin ? (this.pace * this.speed.value) / length : 0;
      for (const view of views) view.draw?.(this.shareOf(panel), pace);
      frame.textContent = views.some((view) => view.draw) ? `frame ${this.frameOf(segment)}` : "";
    }
    const time = Math.min(this.time, this.length);
    const clock = this.length < 100 ? `${time.toFixed(timeDecimals || 1)} s` : clockTime(time, 0);
    this.readout.textContent = data.in_seconds ? clock + (this.pace === 1 ? "" : ` at ${Number(this.pace.toPrecision(1))}×`) : "";
    this.slider.value = (1000 * time) / this.length;
    const verb = this.isPlaying ? "Pause" : "Play";
    if (this.button.textContent !== verb) this.button.textContent = verb;
  }
}

