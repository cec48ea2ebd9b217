// A filter in the making: its form, and what the server thinks of it.
import { useEffect, useState } from "../../vendor/view.js";
import { call } from "../api.js";
import { defaultStream } from "../surveys.js";

/**
 * @typedef {object} Draft
 * @property {string} name @property {string} description @property {boolean} public @property {string} stream
 * @property {string} form sqlite, mysql or lasair
 * @property {string} sql @property {string} selected @property {string} tables @property {string} conditions
 * @property {string} repeats @property {string} payload @property {string} lateness @property {string} retention
 * @property {string} meaning sqlite, flink, ksqldb or native, for the form sqlite
 * @property {boolean} booleans @property {string} time_zone @property {string} start
 * @property {string} on @property {string} history @property {string} backfill
 */

/** Starts from a filter, or from nothing. @param {Partial<Api<"Filter">>} f @returns {Draft} */
export const draftOf = (f) => ({
  name: f.name ?? "", description: f.description ?? "", public: f.public ?? false, stream: f.stream ?? (f.sql ? "" : defaultStream),
  form: f.lasair ? "lasair" : f.dialect === "mysql" ? "mysql" : "sqlite", sql: f.sql ?? "", selected: "", tables: "objects", conditions: "", ...f.lasair,
  repeats: f.repeats ?? "every", payload: f.payload ?? "plain", lateness: f.lateness ?? "", retention: f.retention ?? "",
  meaning: f.dialect && f.dialect !== "mysql" ? f.dialect : "sqlite", booleans: f.booleans ?? false, time_zone: f.time_zone ?? "", start: f.start ?? "",
  on: f.on ?? "alert", history: f.history ?? "packet", backfill: f.backfill ?? "",
});

/** @param {Draft} d @returns {Api<"Candidate">} */
export function queryOf({ form, sql, selected, tables, conditions, stream, repeats, payload, lateness, retention, on, history, backfill, meaning, booleans, time_zone, start }) {
  const text = form === "lasair" ? { lasair: { selected, tables, conditions } } : form === "mysql" ? { sql, dialect: form } : { sql, dialect: meaning, booleans, time_zone };
  return /** @type {Api<"Candidate">} */ ({ ...text, stream, repeats, payload, lateness, retention, start, on, history, backfill });
}

/** Keeps a draft in the browser's tab, so that a look at another page loses nothing. @param {string} key @param {Draft} first */
export function useDraft(key, first) {
  const [draft, setDraft] = useState(() => /** @type {Draft} */ ({ ...first, ...JSON.parse(sessionStorage.getItem(key) ?? "null") }));
  const changed = JSON.stringify(draft) !== JSON.stringify(first);
  const forget = () => sessionStorage.removeItem(key);
  useEffect(() => (changed ? sessionStorage.setItem(key, JSON.stringify(draft)) : forget()), [draft]);
  // edition counts the changes that did not come from an editor, which must then start afresh.
  const [edition, setEdition] = useState(0);
  const set = (/** @type {Partial<Draft>} */ change) => setDraft((old) => ({ ...old, ...change }));
  const replace = (/** @type {Partial<Draft>} */ change) => { set(change); setEdition(edition + 1); };
  return { draft, changed, edition, set, replace, forget };
}

/** Checks a query once its author pauses. current says whether the answer is for the latest text. @param {string} route @param {Api<"Candidate">} query */
export function useCheck(route, query) {
  const [state, setState] = useState(/** @type {{of?: string, checked?: Api<"Checked">, error?: Error}} */ ({}));
  const of = JSON.stringify([route, query]);
  const blank = !(query.sql ?? query.lasair?.selected)?.trim();
  useEffect(() => {
    const life = new AbortController();
    const check = () => call(route, { body: query, signal: life.signal }).then((checked) => setState({ of, checked }), (error) => life.signal.aborted || setState({ of, error }));
    const timer = blank ? 0 : setTimeout(check, 350);
    return () => { clearTimeout(timer); life.abort(); };
  }, [of]);
  return { checked: blank ? undefined : state.checked, error: state.error, blank, current: state.of === of };
}
