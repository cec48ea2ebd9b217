// Asking the archive a draft's question once, in place of saving the draft as a filter.
import { html, useEffect, useRef, useState } from "../../vendor/view.js";
import { follow } from "../api.js";
import { count, plural, sentence } from "../format.js";
import { remember } from "../hooks.js";
import { Empty, Notice } from "./basics.js";
import { Waiting } from "./backtest.js";
import { Downloads, Rows } from "./rows.js";

/** How many rows the page asks for. A download has no limit but the server's. */
const mostShown = 1000;

/** @typedef {{columns: string[], rows: Api<"Match">[], warnings: string[], cut?: Api<"CutShort">}} Answer */

/** Leaves out the settings that only a filter has. @param {Api<"Candidate">} draft */
export const archiveQueryOf = ({ stream, sql, dialect, lasair, history, booleans, time_zone }) => ({ stream, sql, dialect, lasair, history, booleans, time_zone });

/** Runs one query at a time. Leaving the page cancels it. The answer is kept in the browser's history, so Back shows it again. */
function useArchiveQuery() {
  const [state, setState] = useState(/** @type {{running?: boolean, answer?: Answer, asked?: object, error?: Error}} */ (history.state?.archiveQuery ?? {}));
  useEffect(() => remember("archiveQuery", state.answer && state), [state.answer]);
  const life = useRef(new AbortController());
  useEffect(() => () => life.current.abort(), []);
  const cancel = () => { life.current.abort(); setState({}); };
  /** @param {object} asked */
  const start = (asked) => {
    life.current.abort();
    const { signal } = (life.current = new AbortController());
    setState({ running: true });
    /** @type {Answer} */
    const answer = { columns: [], rows: [], warnings: [] };
    /** @param {Api<"Event">} event */
    const add = (event) => {
      if (event.columns) answer.columns = event.columns;
      if (event.row) answer.rows.push({ row: event.row });
      if (event.warning) answer.warnings.push(event.warning);
      if (event.cut_short) answer.cut = event.cut_short;
    };
    follow("/archive/query", { body: { ...asked, limit: mostShown }, signal }, add)
      .then(() => setState({ answer, asked }), (error) => signal.aborted || setState({ error }));
  };
  return { ...state, start, cancel };
}

/** @param {{answer: Answer, asked: object}} props */
function Table({ answer: { columns, rows, warnings, cut }, asked }) {
  return html`
    ${cut?.reason === "rows" && html`<${Notice} tone="warn" title="These are only the first ${count(rows.length)} rows.">There are more. Download them, or narrow the query.<//>`}
    ${cut?.reason === "time" && html`<${Notice} tone="warn" title="Time ran out, so this answer is not complete.">Narrow the query, for example to objects that were observed recently.<//>`}
    ${warnings.map((warning) => html`<${Notice} tone="warn">${sentence(warning)}<//>`)}
    ${rows.length === 0 ? !cut && html`<${Empty} title="No stored object matches"><p>A preview over the archive shows which condition rules them out.</p><//>` : html`
      <div class="row apart"><h3>${plural(rows.length, "row")}</h3><${Downloads} route="/archive/query/download?" name="archive" body=${asked} /></div>
      <${Rows} label="Rows from the archive" columns=${columns} results=${rows} />`}`;
}

/** shortcut is given the function that runs the query. @param {{query: Api<"Candidate">, disabled: boolean, shortcut: {current: () => void}}} props */
export function ArchiveQuery({ query, disabled, shortcut }) {
  const run = useArchiveQuery();
  const wanted = archiveQueryOf(query);
  shortcut.current = () => { if (!disabled) run.start(wanted); };
  return html`
    <div class="row apart">
      <p class="quiet grow">It is asked of every stored object, and may sort, group and count.</p>
      <button class="primary" disabled=${disabled} onClick=${() => run.start(wanted)}>Run query</button>
    </div>
    <${Waiting} backtest=${run} />
    ${run.answer && JSON.stringify(run.asked) !== JSON.stringify(wanted) && html`<${Notice} tone="plain">The draft has changed since this was run.<//>`}
    ${run.answer && html`<${Table} answer=${run.answer} asked=${run.asked} />`}
    ${!run.answer && !run.running && !run.error && html`
      <${Empty} title="Ask about the objects seen so far"><p>Run the draft once, with <kbd>Ctrl</kbd> + <kbd>Enter</kbd>, and get a table that you can download. Nothing is saved.</p><//>`}`;
}
