// A segment of sound: its spectrogram with a cursor, and the sound itself while the stage plays.

const MOST_SOUND_DRIFT_S = 0.15;
let speakers = null;

/** Browsers allow sound only from a key press or a click, so one of those must call this. */
function allowSound() {
  speakers ??= new AudioContext();
  speakers.resume();
}

/** When the click is that sounds.py put near `expected`. */
function clickIn(buffer, expected) {
  const opening = buffer.getChannelData(0).subarray(0, Math.round(1.5 * expected * buffer.sampleRate));
  return opening.indexOf(highest(opening)) / buffer.sampleRate;
}

class SoundView {
  constructor(view, place) {
    Object.assign(this, place, { view, source: null });
    this.canvas = h("canvas", { role: "img", "aria-label": `A spectrogram up to ${view.highest_hz} Hz` });
    this.element = h("div", { class: "view sound" }, this.canvas);
  }

  async load() {
    const { piece, view } = this;
    piece.decoded ??= Promise.all([
      createImageBitmap(new Blob([blobBytes(piece.picture)])),
      new OfflineAudioContext(1, 1, 44100).decodeAudioData(blobBytes(piece.blob).buffer).catch(() => null), // the picture still shows
    ]);
    [this.picture, this.buffer] = await piece.decoded;
    this.zero = this.buffer && clickIn(this.buffer, view.click_s) + view.click_s;
  }

  /** `pace` is the share of the segment that passes in a second; 0 is silence. */
  draw(share, pace) {
    const { pen, width, height } = penFor(this.canvas);
    const { picture, piece, view } = this;
    const [first, last] = [this.from, this.to].map((time) => (time / (piece.to - piece.from)) * piece.columns);
    const scale = width / (last - first);
    for (let strip = Math.floor(first / picture.width); strip * picture.width < last; strip++) {
      pen.drawImage(picture, 0, strip * view.bands, picture.width, view.bands, (strip * picture.width - first) * scale, 0, picture.width * scale, height);
    }
    [pen.font, pen.fillStyle, pen.strokeStyle, pen.lineWidth, pen.textBaseline] = [`11px ${colours.font}`, "#fff", "#000", 3, "middle"];
    for (const hertz of ticksOf([1, 0.94 * view.highest_hz], roundStep((view.highest_hz * 36) / height))) {
      const label = [`– ${hertz / 1000} kHz`, 0, height * (1 - hertz / view.highest_hz)];
      pen.strokeText(...label);
      pen.fillText(...label);
    }
    drawCursor(pen, share * width, "#fff");
    this.sound(this.from + share * (this.to - this.from), pace * (this.to - this.from));
  }

  sound(time, rate) {
    const before = this.before ?? time;
    this.before = time;
    if (!rate || !speakers || !this.buffer) return this.close();
    const heard = this.source && this.began.time + (speakers.currentTime - this.began.at) * rate;
    const isInStep = this.source && this.began.rate === rate && time >= before && (speakers.state !== "running" || Math.abs(heard - time) < MOST_SOUND_DRIFT_S);
    // A short call may begin, or even end, between two drawings.
    const from = !this.source && before <= this.from ? this.from : time;
    if (isInStep || from >= this.to) return;
    this.close();
    this.source = new AudioBufferSourceNode(speakers, { buffer: this.buffer, playbackRate: rate });
    this.source.connect(speakers.destination);
    this.source.start(0, this.zero + from, this.to - from);
    this.began = { time: from, at: speakers.currentTime, rate };
  }

  close() {
    this.source?.stop();
    this.source = null;
  }
}

