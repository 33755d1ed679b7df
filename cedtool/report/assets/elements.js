// Building elements and spelling values. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const lowest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const highest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const median = (values) => {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(values.length - 1) >> 1] + sorted[values.length >> 1]) / 2;
};
const isGiven = (value) => value !== null && value !== undefined && value !== "";

function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => isGiven(child) && child !== false));
  return element;
}

const quiet = (...text) => h("span", { class: "quiet" }, ...text);
const named = (text, shown = text) => h("bdi", { class: "name", title: text }, shown);
/** `kept` letters from the two ends, which is where names tend to differ. */
const withoutMiddle = (letters, kept) => `${letters.slice(0, kept - (kept >> 1)).join("")}…${letters.slice(-(kept >> 1)).join("")}`;
const shortened = (text, most) => ([...text].length > most ? withoutMiddle([...text], most - 1) : text);
const swatch = (colour) => h("span", { class: "swatch", style: { "background-color": colour } });
const legendKey = (mark, text) => h("span", { class: "key" }, mark, h("bdi", {}, text));
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Numbers get three digits, or with `inFull` all that they need. */
function spelled(value, inFull = false) {
  if (!isGiven(value)) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map((own) => spelled(own, inFull)).join(", ");
  if (typeof value === "object") return Object.entries(value).map(([key, own]) => `${key}: ${spelled(own, inFull)}`).join("; ");
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  if (inFull) return String(Number(value.toPrecision(12)));
  const size = Math.abs(value);
  return size >= 1000 ? value.toFixed(0) : size < 1e-4 ? value.toExponential(1) : value.toPrecision(3);
}

/** Seconds as m:ss, h:mm:ss or with days, with this many decimals. */
function clockTime(seconds, decimals) {
  const rounded = Number(Math.abs(seconds).toFixed(decimals));
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const [days, hours, minutes] = [rounded / 86400, (rounded / 3600) % 24, (rounded / 60) % 60].map(Math.floor);
  const head = days ? `${days}d ${two(hours)}:${two(minutes)}` : hours ? `${hours}:${two(minutes)}` : minutes;
  return `${seconds < 0 && rounded ? "−" : ""}${head}:${rest}`;
}

function durationText(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${seconds < 1 ? Number(seconds.toPrecision(2)) : (seconds / size).toFixed(1)} ${unit}`;
}

function tableOf(names, rows) {
  const isAmount = (value) => typeof value === "number" || /^-?[\d.,]+(%| [a-z]+)?$/.test(value);
  const isNumber = names.map((_, at) => at > 0 && rows.some((row) => isAmount(row[at])));
  const kind = (at) => ({ class: isNumber[at] ? "number" : null });
  const cell = (value, at) => h("td", kind(at), value instanceof Node ? value : h("bdi", {}, spelled(value)));
  const head = h("thead", {}, h("tr", {}, names.map((name, at) => h("th", kind(at), name))));
  const body = h("tbody", {}, rows.map((row) => h("tr", {}, row.map(cell))));
  return h("div", { class: "scroll short", tabindex: 0 }, h("table", {}, head, body));
}

function tilesOf(entries) {
  const tile = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, h("bdi", {}, spelled(value))));
  return h("dl", { class: "tiles" }, entries.filter(([, value]) => isGiven(value)).map(tile));
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const darkScheme = matchMedia("screen and (prefers-color-scheme: dark)");
const colours = {};
const redrawers = [readColours]; // called when the scheme changes

function readColours() {
  const style = getComputedStyle(document.documentElement);
  for (const name of ["card", "ink", "quiet", "rule", "well", "truth", "weak", "blue", "orange"]) {
    colours[name] = style.getPropertyValue(`--${name}`).trim();
  }
  colours.font = style.fontFamily;
}

readColours();
darkScheme.addEventListener("change", () => redrawers.forEach((redraw) => redraw()));

/** A cleared context in CSS pixels, sharp on any screen. */
function penFor(canvas) {
  const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  const size = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

function strokeLine(pen, ...points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

function drawCursor(pen, x, colour = colours.orange) {
  [pen.globalAlpha, pen.strokeStyle, pen.lineWidth] = [1, colour, 1.5];
  strokeLine(pen, [x, 0], [x, pen.canvas.clientHeight]);
}

/** Calls `moved(dx, event, press)` during a drag, and `clicked(event)` for a press that was none. */
function onDrag(element, moved, clicked = () => {}) {
  let [last, hasMoved, press] = [null, false, null];
  element.addEventListener("pointerdown", (event) => {
    [last, hasMoved, press] = [event.clientX, false, event];
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (last === null || (!hasMoved && Math.abs(event.clientX - last) < 4)) return;
    moved(event.clientX - last, event, press);
    [last, hasMoved] = [event.clientX, true];
  });
  element.addEventListener("lostpointercapture", () => (last = null));
  element.addEventListener("click", (event) => hasMoved || clicked(event));
}

