// Reads what samples.py packs: for each channel a Float64Array, with NaN where data is missing.

const MISSING = -32768;

const inflated = (blob) => new Response(new Blob([blobBytes(blob)]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();

async function unpacked({ blob, count, steps, middles }) {
  const bytes = new Uint8Array(await inflated(blob));
  const half = bytes.length / 2;
  return steps.map((step, channel) => {
    const values = new Float64Array(count);
    for (let at = 0, from = channel * count, level = 0; at < count; at++, from++) {
      const folded = bytes[from] | (bytes[half + from] << 8);
      level = ((level + ((folded >> 1) ^ -(folded & 1))) << 16) >> 16;
      values[at] = level === MISSING ? NaN : (level + middles[channel]) * step;
    }
    return values;
  });
}

/** The samples at a segment's place in a view. */
async function samplesAt({ piece, from, to }) {
  const first = Math.min(Math.floor(from), piece.count - 1);
  const last = clamp(Math.ceil(to) - 1, first, piece.count - 1);
  const channels = await (piece.channels ??= unpacked(piece));
  return {
    channels: channels.map((values) => values.subarray(first, last + 1)),
    steps: piece.steps,
    stride: piece.stride,
    count: last + 1 - first,
    /** Which sample, or how far between two, is on show when this share of the segment is over. */
    at: (share) => clamp(from + share * (to - from) - first, 0, last - first),
    shareAt: (sample) => (first + sample - from) / (to - from),
  };
}

function extremes(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

