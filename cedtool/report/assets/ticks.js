// Round places on an axis.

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

