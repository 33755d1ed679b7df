// Bodies in motion. The camera follows them as they travel; a grid or their film shows that they do.

const TILT = 0.2;
const THREE_QUARTERS = 0.45;
const [TRAIL_S, TRAIL_DOTS] = [2, 30];
const FAINT = 0.4; // how opaque a point is that was not tracked well

const meanPoint = (own) => [0, 1, 2].map((axis) => sum(own.map((point) => point[axis])) / own.length);

class SkeletonView {
  /** `camera.turn` is shared, so that segments side by side turn together. A `film` plays underneath. */
  constructor(view, place, camera, film) {
    Object.assign(this, { view, place, camera, film, video: film?.video, isSolid: view.axes === 3 });
    this.joints = view.bodies.flatMap(({ tones }) => tones);
    this.canvas = h("canvas", { role: "img", "aria-label": "A moving skeleton", class: this.isSolid ? "turns" : null });
    const keys = view.bodies.length > 1 && h("div", { class: "keys" }, view.bodies.map(({ name, tones }) => legendKey(swatch(this.colourOf(tones[0])), name)));
    this.element = h("div", { class: "view skeleton" }, this.video, this.canvas, keys);
    if (this.isSolid) onDrag(this.canvas, (dx) => camera.turnBy(dx / 80));
  }

  async load() {
    this.samples = await samplesAt(this.place);
    this.findExtent();
  }

  get isBusy() {
    return this.film?.isBusy;
  }

  close() {
    this.film?.close();
  }

  colourOf(tone) {
    const name = this.view.tones[tone];
    return colours[name] ?? name;
  }

  /** The joints as [right, up, near] at a sample or between two; null where missing. */
  pose(position) {
    const before = Math.floor(position);
    const [after, part] = [Math.min(before + 1, this.samples.count - 1), position - before];
    return this.joints.map((_, joint) => {
      const point = [0, 0, 0];
      for (let axis = 0; axis < this.view.axes; axis++) {
        const values = this.samples.channels[joint * this.view.axes + axis];
        point[axis] = values[before] + (part * (values[after] - values[before]) || 0);
      }
      return Number.isNaN(point[0]) ? null : point;
    });
  }

  /** Where the body goes, which way it faces, and how much room it needs. */
  findExtent() {
    const { size } = this.view;
    const count = Math.min(this.samples.count, 60);
    const poses = Array.from({ length: count }, (_, at) => this.pose((at * (this.samples.count - 1)) / Math.max(count - 1, 1)));
    const points = poses.flat().filter(Boolean);
    this.isEmpty = !points.length;
    if (this.isEmpty) return;
    const limits = [0, 1, 2].map((axis) => extremes(points.map((point) => point[axis])));
    const centres = poses.map((pose) => (pose.some(Boolean) ? meanPoint(pose.filter(Boolean)) : null));
    const follows = limits.map(([low, high], axis) => high - low > (this.isSolid && axis !== 1 ? 1.2 : 2.5) * size);
    const reach = Math.max(Math.round(count / 30), 1);
    this.track = centres.map((_, at) => {
      const near = centres.slice(Math.max(at - reach, 0), at + reach + 1).filter(Boolean);
      return meanPoint(near.length ? near : points).map((own, axis) => (follows[axis] ? own : sum(limits[axis]) / 2));
    });
    const offsets = poses.flatMap((pose, at) => pose.filter(Boolean).map((point) => point.map((own, axis) => own - this.track[at][axis])));
    const nearlyAll = (values) => Float64Array.from(values).sort()[Math.floor(0.998 * values.length)];
    this.halfWidth = Math.max(nearlyAll(offsets.map(([x, , z]) => Math.hypot(x, z))), size / 3);
    this.halfHeight = Math.max(nearlyAll(offsets.map(([, y]) => Math.abs(y))), size / 2);
    this.floor = limits[1][0];
    const sides = this.view.bodies.length > 1 ? [] : this.joints;
    const leftwards = poses.slice(0, Math.ceil(count / 3)).flatMap((pose, at) =>
      pose.flatMap((point, joint) => (point && sides[joint] ? [point.map((own, axis) => (own - centres[at][axis]) * (3 - 2 * sides[joint]))] : [])),
    );
    const [x, , z] = leftwards.length ? meanPoint(leftwards) : [1, 0, 0];
    this.heading = Math.atan2(z, x) + THREE_QUARTERS;
  }

  draw(share, pace) {
    const { pen, width, height } = penFor(this.canvas);
    const position = this.samples.at(share);
    const pose = this.pose(position);
    this.film?.draw(share, pace);
    if (!this.isEmpty) {
      const along = (position / Math.max(this.samples.count - 1, 1)) * (this.track.length - 1);
      const [from, to] = [this.track[Math.floor(along)], this.track[Math.ceil(along)]];
      const centre = from.map((own, axis) => own + (along % 1) * (to[axis] - own));
      const scale = 0.42 * Math.min(width / this.halfWidth, height / this.halfHeight);
      const [turn, tilt] = this.isSolid ? [this.heading + this.camera.turn, TILT] : [0, 0];
      const place = (point) => {
        const [x, y, z] = point.map((own, axis) => own - centre[axis]);
        const [right, near] = [x * Math.cos(turn) + z * Math.sin(turn), z * Math.cos(turn) - x * Math.sin(turn)];
        return [width / 2 + scale * right, height / 2 - scale * (y * Math.cos(tilt) - near * Math.sin(tilt)), near];
      };
      if (this.film) this.film.placeAt(place([0, 0, 0]), scale);
      else this.drawGrid(pen, place, centre);
      this.drawBodies(pen, place, position, scale * this.view.size);
    }
    if (!pose.some(Boolean)) {
      [pen.fillStyle, pen.font, pen.textAlign] = [colours.quiet, `13px ${colours.font}`, "center"];
      pen.fillText("Not tracked in this frame", width / 2, height / 2);
    }
  }

  drawGrid(pen, place, centre) {
    const step = Math.max(this.halfHeight, this.halfWidth) / 2;
    const other = this.isSolid ? 2 : 1;
    const at = (a, b) => place(this.isSolid ? [a, this.floor, b] : [a, b, 0]);
    const [a, b] = [centre[0], centre[other]];
    const reach = (this.isSolid ? 3 : 8) * step;
    [pen.strokeStyle, pen.lineWidth] = [colours.rule, 1];
    for (const line of ticksOf([a - reach, a + reach], step)) strokeLine(pen, at(line, b - reach), at(line, b + reach));
    for (const line of ticksOf([b - reach, b + reach], step)) strokeLine(pen, at(a - reach, line), at(a + reach, line));
  }

  /** `size` is that of a body, in pixels. */
  drawBodies(pen, place, position, size) {
    const placed = (at) => this.pose(at).map((point) => point && place(point));
    // The dots stay where they were dropped.
    const step = Math.ceil((TRAIL_S * this.view.fps) / this.samples.stride / TRAIL_DOTS);
    const last = Math.floor(position / step);
    const earlier = Array.from({ length: this.isSolid ? 0 : Math.min(last + 1, TRAIL_DOTS) }, (_, at) => placed((last - at) * step));
    const sureness = this.samples.channels.slice(this.joints.length * this.view.axes).map((values) => (values[Math.round(position)] > 0.5 ? 1 : FAINT));
    const places = placed(position);
    let first = 0;
    [pen.lineCap, pen.lineJoin] = ["round", "round"];
    for (const body of this.view.bodies) {
      const own = [first, (first += body.tones.length)];
      if (body.head !== null) this.drawTrail(pen, body, earlier.map((pose) => pose[own[0] + body.head]));
      this.drawBody(pen, body, places.slice(...own), sureness.slice(...own), size);
    }
    pen.globalAlpha = 1;
  }

  /** Dotted, so that it is not taken for a tail. */
  drawTrail(pen, { head, tones }, heads) {
    pen.fillStyle = this.colourOf(tones[head]);
    for (const [at, place] of heads.entries()) {
      pen.globalAlpha = 0.8 * (1 - at / heads.length);
      if (place) pen.fillRect(place[0] - 1.2, place[1] - 1.2, 2.4, 2.4);
    }
  }

  drawBody(pen, { bones, tones, head, trunk }, places, sureness, size) {
    const thickness = places.length > 45 ? 1.6 : clamp(size / 40, 1.6, 3);
    const isSeen = (bone) => bone.every((joint) => places[joint]);
    const toneOf = ([a, b]) => this.colourOf([1, 2].includes(tones[b]) ? tones[b] : tones[a]);
    if (head !== null && !this.isSolid && !this.film) {
      [pen.globalAlpha, pen.strokeStyle, pen.lineWidth] = [0.2, this.colourOf(tones[head]), size / 5];
      pen.beginPath();
      for (const [a, b] of trunk.filter(isSeen)) {
        pen.moveTo(...places[a]);
        pen.lineTo(...places[b]);
      }
      pen.stroke();
    }
    pen.lineWidth = thickness;
    for (const [a, b] of bones.filter(isSeen).sort(([a, b], [c, d]) => places[a][2] + places[b][2] - places[c][2] - places[d][2])) {
      [pen.globalAlpha, pen.strokeStyle] = [Math.min(sureness[a], sureness[b]), toneOf([a, b])];
      strokeLine(pen, places[a], places[b]);
    }
    for (const [joint, place] of places.entries()) {
      if (!place) continue;
      [pen.globalAlpha, pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [sureness[joint], this.colourOf(tones[joint]), colours.ink, 1.5];
      pen.beginPath();
      pen.arc(place[0], place[1], joint === head ? clamp(size / 18, 5, 11) : thickness, 0, 2 * Math.PI);
      pen.fill();
      if (joint === head) pen.stroke();
    }
  }
}
