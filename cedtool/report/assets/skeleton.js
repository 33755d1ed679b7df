// Joints and bones in motion. The camera follows a body that travels; a grid shows that it does.

const TILT = 0.2;
const THREE_QUARTERS = 0.45;

class SkeletonView {
  /** `camera.turn` is shared, so that segments side by side turn together. */
  constructor(view, samples, camera) {
    Object.assign(this, { view, samples, camera, isSolid: view.axes === 3 });
    this.canvas = h("canvas", { role: "img", "aria-label": "A moving skeleton", class: this.isSolid ? "turns" : null });
    this.element = h("div", { class: "view skeleton" }, this.canvas);
    if (this.isSolid) onDrag(this.canvas, (dx) => camera.turnBy(dx / 80));
    this.findExtent();
  }

  /** The joints as [right, up, near] at a sample or between two; null where missing. */
  pose(position) {
    const before = Math.floor(position);
    const [after, part] = [Math.min(before + 1, this.samples.count - 1), position - before];
    return this.view.sides.map((_, joint) => {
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
    const { sides, size } = this.view;
    const count = Math.min(this.samples.count, 60);
    const poses = Array.from({ length: count }, (_, at) => this.pose((at * (this.samples.count - 1)) / Math.max(count - 1, 1)));
    const points = poses.flat().filter(Boolean);
    this.isEmpty = !points.length;
    if (this.isEmpty) return;
    const limits = [0, 1, 2].map((axis) => extremes(points.map((point) => point[axis])));
    const mean = (own) => [0, 1, 2].map((axis) => sum(own.map((point) => point[axis])) / own.length);
    const centres = poses.map((pose) => (pose.some(Boolean) ? mean(pose.filter(Boolean)) : null));
    const follows = limits.map(([low, high], axis) => high - low > (this.isSolid && axis !== 1 ? 1.2 : 2.5) * size);
    const reach = Math.max(Math.round(count / 30), 1);
    this.track = centres.map((_, at) => {
      const near = centres.slice(Math.max(at - reach, 0), at + reach + 1).filter(Boolean);
      const centre = mean(near.length ? near : points);
      return centre.map((own, axis) => (follows[axis] ? own : sum(limits[axis]) / 2));
    });
    const offsets = poses.flatMap((pose, at) => pose.filter(Boolean).map((point) => point.map((own, axis) => own - this.track[at][axis])));
    const nearlyAll = (values) => Float64Array.from(values).sort()[Math.floor(0.998 * values.length)];
    this.halfWidth = Math.max(nearlyAll(offsets.map(([x, , z]) => Math.hypot(x, z))), size / 3);
    this.halfHeight = Math.max(nearlyAll(offsets.map(([, y]) => Math.abs(y))), size / 2);
    this.floor = limits[1][0];
    const leftwards = poses.slice(0, Math.ceil(count / 3)).flatMap((pose, at) =>
      pose.flatMap((point, joint) => (point && sides[joint] ? [point.map((own, axis) => (own - centres[at][axis]) * (3 - 2 * sides[joint]))] : [])),
    );
    const [x, , z] = leftwards.length ? mean(leftwards) : [1, 0, 0];
    this.heading = Math.atan2(z, x) + THREE_QUARTERS;
  }

  draw(share) {
    const { pen, width, height } = penFor(this.canvas);
    const position = this.samples.at(share);
    const pose = this.pose(position);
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
      this.drawGrid(pen, place, centre);
      this.drawBody(pen, pose.map((point) => point && place(point)));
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

  drawBody(pen, places) {
    const { bones, sides } = this.view;
    const tones = [colours.ink, colours.blue, colours.orange];
    const thickness = places.length > 45 ? 1.6 : 3;
    const seen = bones.filter(([a, b]) => places[a] && places[b]);
    seen.sort(([a, b], [c, d]) => places[a][2] + places[b][2] - places[c][2] - places[d][2]);
    [pen.lineCap, pen.lineWidth] = ["round", thickness];
    for (const [a, b] of seen) {
      pen.strokeStyle = tones[sides[b] || sides[a]];
      strokeLine(pen, places[a], places[b]);
    }
    for (const [joint, place] of places.entries()) {
      if (!place) continue;
      pen.fillStyle = tones[sides[joint]];
      pen.beginPath();
      pen.arc(place[0], place[1], thickness, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

