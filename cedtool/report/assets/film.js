// A segment of video: from a clip in the page or, if the reader asks, from the original file.

const RATES = [0.1, 8]; // browsers play no slower or faster than about this
const MOST_DRIFT_S = 0.3;
const LEFT_OUT = "This clip is not in the report. Raise --max-video to include it.";
let playsOriginals = false;

const placeholder = (...content) => h("div", { class: "view absent" }, ...content);

class FilmView {
  constructor(view, address, [from, to], isCut) {
    Object.assign(this, { from, to, size: view.size, frame: view.frame_s, hasFailed: false });
    this.video = h("video", { playsinline: "", preload: "auto", disablepictureinpicture: "", src: address });
    this.video.muted = true;
    const [x, y, width, height] = view.crop ?? [0, 0, ...view.size];
    if (!isCut) {
      const percent = (part, whole) => `${(100 * part) / whole}%`;
      Object.assign(this.video.style, {
        left: percent(-x, width),
        top: percent(-y, height),
        width: percent(view.size[0], width),
        height: percent(view.size[1], height),
      });
    }
    this.element = h("div", { class: "view film" }, h("div", { class: "window", style: { "--shape": width / height } }, this.video));
    this.video.onerror = () => {
      this.hasFailed = true;
      const cause = isCut ? `This browser does not play ${view.container === "mp4" ? "H.264" : "WebM"} video. On Linux, install FFmpeg.` : `${view.file} is not where it was, or this browser cannot play it.`;
      this.element.replaceWith(placeholder(cause));
      this.video.remove();
    };
  }

  /** Under a skeleton: where its corner is, and how large its pixels are. */
  placeAt([left, top], scale) {
    const pixels = { left, top, width: scale * this.size[0], height: scale * this.size[1] };
    for (const [side, value] of Object.entries(pixels)) this.video.style[side] = `${value}px`;
  }

  get isBusy() {
    return !this.hasFailed && (this.video.readyState < 2 || this.video.seeking);
  }

  /** `pace` is the share of the segment that passes in a second; 0 holds the picture. */
  draw(share, pace) {
    const { video } = this;
    if (this.hasFailed || !video.readyState || video.seeking) return;
    // Aim inside a frame: at its edge, a browser may show its neighbour.
    const last = Math.min(this.to, video.duration || Infinity) - this.frame / 2;
    const target = Math.min(this.from + share * (this.to - this.from) + this.frame / 4, last);
    const [rate, drift] = [pace * (this.to - this.from), target - video.currentTime];
    if (rate < RATES[0] || rate > RATES[1] || Math.max(target, video.currentTime) >= last) {
      video.pause();
      if (Math.abs(drift) > this.frame / 8) video.currentTime = target;
    } else if (Math.abs(drift) > MOST_DRIFT_S * Math.max(rate, 1)) {
      video.currentTime = target;
    } else {
      const catchingUp = Math.abs(drift) > 0.04 ? 1 + 0.15 * Math.sign(drift) : 1;
      if (video.playbackRate !== rate * catchingUp) video.playbackRate = rate * catchingUp;
      if (video.paused) video.play().catch(() => {}); // fails if it is paused again before it starts
    }
  }

  close() {
    this.video.onerror = null;
    this.video.removeAttribute("src");
    this.video.load();
  }
}

/** `reopen` shows the segments again, once the reader has allowed the original files. */
function filmOf(view, segment, reopen) {
  const [clip, linked] = [placeIn(view, segment), spanIn(view, segment)];
  if (clip) return new FilmView(view, blobAddress(clip.piece.blob, `video/${view.container}`), [clip.from, clip.to], true);
  if (playsOriginals) return new FilmView(view, view.link, linked, false);
  const onclick = () => {
    playsOriginals = true;
    reopen();
  };
  const button = h("button", { onclick }, "Play from ", h("bdi", {}, view.file));
  return { element: placeholder(h("p", {}, LEFT_OUT), button) };
}

