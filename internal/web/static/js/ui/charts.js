// Plots. Their library is large, so it is loaded with the first of them.
import { html, useEffect, useRef, useState } from "../../vendor/view.js";
import { plural } from "../format.js";
import { Problem } from "./basics.js";

/** @typedef {typeof import("../../vendor/plot.js")} Plot */

/** Draws again when its width, or any of on, changes. @param {{label: string, on: unknown[], draw: (Plot: Plot, width: number) => Element}} props */
export function Chart({ label, on, draw }) {
  const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [width, setWidth] = useState(0);
  const [error, setError] = useState(/** @type {Error | undefined} */ (undefined));
  useEffect(() => {
    const watcher = new ResizeObserver(([entry]) => setWidth(Math.floor(entry.contentRect.width)));
    watcher.observe(/** @type {Element} */ (holder.current));
    return () => watcher.disconnect();
  }, []);
  useEffect(() => {
    let wanted = true; // imports may end in any order
    if (width) import("../../vendor/plot.js").then((Plot) => wanted && holder.current?.replaceChildren(draw(Plot, width)), setError);
    return () => { wanted = false; };
  }, [width, ...on]);
  return html`<${Problem} error=${error} /><div class="chart" role="img" aria-label=${label} ref=${holder}></div>`;
}

/** @param {{activity: Api<"Activity">}} props */
export function Histogram({ activity }) {
  const start = (/** @type {number} */ i) => new Date(Date.parse(activity.from) + 1000 * activity.step * i);
  const bars = activity.counts.map((n, i) => ({ n, from: start(i), to: start(i + 1) }));
  const most = Math.max(...activity.counts, 4);
  return html`<${Chart} label="Matches over time" on=${[activity]} draw=${(/** @type {Plot} */ Plot, /** @type {number} */ width) => Plot.plot({
    width, height: Math.min(width / 2 + 10, 290), marginLeft: 38, marginRight: 14,
    x: { type: "utc", label: null, ticks: width / 110, tickFormat: (/** @type {Date} */ at) => at.toISOString().slice(5, 16).replace(/T00:00|^.*T(?!00:00)/, "") },
    y: { grid: true, label: null, domain: [0, most], nice: true, ticks: 4, tickFormat: "~s" },
    marks: [
      Plot.rectY(bars, { x1: "from", x2: "to", y: "n", fill: "var(--accent)", insetRight: 1, tip: true, title: (bar) => `${plural(bar.n, "match", "matches")} from ${bar.from.toISOString().slice(0, 16).replace("T", " ")} UTC` }),
      Plot.ruleY([0], { stroke: "var(--quiet)" }),
    ],
  })} />`;
}

/** @type {Record<string, string>} */
const bandColours = { u: "#4f8fe8", g: "#1fa363", r: "#e2483d", i: "#e09b1a", z: "#b160d6", y: "#8c6d55" };
const colourOf = (/** @type {string} */ band) => bandColours[band] ?? "gray";

/** An upper limit points down, to fainter. */
const downward = {
  /** @param {{moveTo: Function, lineTo: Function, closePath: Function}} pen @param {number} area */
  draw(pen, area) {
    const side = Math.sqrt(area) * 0.85;
    pen.moveTo(-side, -side * 0.6);
    pen.lineTo(side, -side * 0.6);
    pen.lineTo(0, side);
    pen.closePath();
  },
};

/** @param {{points: Api<"Point">[]}} props */
export function LightCurve({ points }) {
  const of = (/** @type {string} */ kind) => points.filter((p) => p.kind === kind);
  const measured = points.filter((p) => p.error !== undefined);
  /** @param {Api<"Point">} p */
  const title = (p) => `${p.band} ${p.kind === "limit" ? "> " : "= "}${p.mag.toFixed(2)}${p.error ? ` ± ${p.error.toFixed(2)}` : ""}\nMJD ${p.mjd.toFixed(4)}\n${p.kind}${p.negative ? ", negative" : ""}`;
  const colour = (/** @type {Api<"Point">} */ p) => colourOf(p.band);
  const at = { x: "mjd", y: "mag", stroke: colour };
  const span = (/** @type {number[]} */ values, /** @type {number} */ least) => {
    const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const pad = Math.max((high - low) * 0.05, least);
    return [low - pad, high + pad];
  };
  return html`
    <${Chart} label="Light curve, with brighter upward" on=${[points]} draw=${(/** @type {Plot} */ Plot, /** @type {number} */ width) => Plot.plot({
      width, height: Math.min(Math.max(width * 0.55, 270), 420), marginLeft: 44, marginBottom: 38, marginTop: 26, color: { type: "identity" },
      x: { label: "MJD", labelArrow: false, tickFormat: (mjd) => `${Number(mjd.toFixed(4))}`, ticks: width / 120, grid: true, domain: span(points.map((p) => p.mjd), 0.01) },
      y: { label: "Magnitude", labelArrow: false, reverse: true, grid: true, domain: span(points.flatMap((p) => [p.mag - (p.error ?? 0), p.mag + (p.error ?? 0)]), 0.1) },
      marks: [
        Plot.frame({ stroke: "var(--line)" }),
        Plot.dot(of("limit"), { ...at, symbol: downward, r: 3, opacity: 0.6, ariaDescription: "limits" }),
        Plot.ruleX(measured, { x: "mjd", y1: (p) => p.mag - p.error, y2: (p) => p.mag + p.error, stroke: colour, ariaDescription: "errors" }),
        Plot.dot(of("forced"), { ...at, symbol: "square", r: 2.8, fill: "var(--card)", ariaDescription: "forced" }),
        Plot.dot(of("detection"), { ...at, r: 3.8, fill: (p) => (p.negative ? "var(--card)" : colour(p)), ariaDescription: "detections" }),
        Plot.dot(points, { x: "mjd", y: "mag", stroke: "none", tip: true, title }),
      ],
    })} />
    <div class="legend">
      ${Object.keys(bandColours).filter((band) => points.some((p) => p.band === band)).map((band) => html`<span><i style="color: ${colourOf(band)}">●</i>${band}</span>`)}
      ${points.some((p) => p.negative && p.kind === "detection") && html`<span><i>○</i>fainter than the template</span>`}
      ${of("forced").length > 0 && html`<span><i>□</i>forced</span>`}
      ${of("limit").length > 0 && html`<span><i>▽</i>upper limit</span>`}
    </div>`;
}
