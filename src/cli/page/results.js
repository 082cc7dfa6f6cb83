// The results, as page_data.c writes them. Frames, backtraces and a timeline's calls repeat, so each
// is stored once, and named by its index. docs/formats.md describes the members that logs have too.

/**
 * @typedef {object} Frame
 * @property {string | null} function
 * @property {string | null} [short] the function's name for use in a line of text
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} module
 * @property {string} offset
 * @property {string} owner
 *
 * @typedef {object} Backtrace
 * @property {number[]} frames
 * @property {number[]} shown the positions in `frames` that the text report shows
 * @property {number | null} site a position in `frames`
 *
 * @typedef {object} Operation
 * @property {string} name
 * @property {string} [role]
 * @property {string} [kernel]
 * @property {string} [stream]
 * @property {string} [detail]
 * @property {number} thread
 * @property {number} backtrace
 *
 * @typedef {{name: string, thread?: number, non_blocking?: boolean, parallel?: boolean}} Lane
 *
 * @typedef {object} Call
 * @property {"work" | "record" | "wait" | "host-wait"} type
 * @property {number} lane
 * @property {string} name
 * @property {Frame} [site]
 * @property {number} [thread]
 * @property {number} [operation]
 * @property {boolean} [marked]
 * @property {number} [skipped]
 * @property {number} [record]
 * @property {boolean} [unrecorded]
 * @property {number} [stream]
 * @property {boolean} [all_streams]
 * @property {boolean} [blocking]
 * @property {boolean} [in_graph]
 * @property {string} [role] added by the page
 * @property {string} [note] added by the page, to be shown in place of the site
 *
 * @typedef {object} Variant one call path or pair of lines that meets a mistake
 * @property {string} message
 * @property {number | null} site
 * @property {Operation[]} operations
 * @property {string | null} suppression
 *
 * @typedef {Variant & Mistake} Finding
 *
 * @typedef {object} Mistake
 * @property {string} kind
 * @property {"error" | "warning"} severity
 * @property {string} evidence
 * @property {string} [rule]
 * @property {string} [hint]
 * @property {string} [doubt]
 * @property {string} fingerprint
 * @property {number} count
 * @property {string[]} labels
 * @property {Variant[]} variants the others
 * @property {[process: number, count: number][]} seen
 * @property {{lanes: Lane[], calls: number[], truncated: boolean}} [timeline]
 *
 * @typedef {object} Process
 * @property {string} host
 * @property {number} pid
 * @property {number | null} rank
 * @property {string | null} label
 * @property {string} [mode]
 * @property {string} command
 * @property {boolean} finished
 * @property {number} calls
 *
 * @typedef {{runs: number, endings: Record<string, number>}} Trials
 * @typedef {Trials & {summary: Record<string, number>, without_checker: Trials | null}} Side
 * @typedef {{verdict: string, agree: boolean, can_tell: boolean}} Verdict
 * @typedef {Verdict & {legacy: Side, per_thread: Side}} Comparison
 * @typedef {{name: string, failed: boolean, message: string | null, comparison?: Comparison}} Test
 *
 * @typedef {object} Results
 * @property {Record<string, number>} summary
 * @property {Test[]} tests
 * @property {boolean} per_test
 * @property {Comparison} [comparison]
 * @property {Process[]} processes
 * @property {string[]} notes
 * @property {string[]} problems
 * @property {Record<string, string>} kinds what each means
 * @property {Finding[]} findings
 * @property {Frame[]} frames
 * @property {Backtrace[]} backtraces
 * @property {Call[]} calls
 * @property {Record<string, Record<number, string>>} sources by file and line
 */

/** @type {Results} */
const results = JSON.parse(byId("results").textContent ?? "");

const MODES = ["legacy", "per-thread"];

/**
 * The distinct values of one member among the processes that made the finding.
 * @param {Finding} finding
 * @param {"rank" | "mode"} key
 */
function seenIn(finding, key) {
    const values = finding.seen.map(([process]) => results.processes[process][key] ?? null);
    return [...new Set(values)].filter((value) => value !== null).map(String);
}

/** @param {Operation} operation */
function siteOf(operation) {
    const { frames, site } = results.backtraces[operation.backtrace];
    return site === null ? undefined : results.frames[frames[site]];
}

/** @param {string} path */
function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * "io.cu:14", or "libcudf.so+0x1a2b" without debug information.
 * @param {Frame} frame
 */
function placeOf(frame) {
    if (frame.file) return baseName(frame.file) + (frame.line ? `:${frame.line}` : "");
    return frame.module ? `${baseName(frame.module)}+${frame.offset}` : frame.offset;
}

/** @param {string} stream logs say "legacy", "per-thread" or "stream 3" */
function streamWords(stream) {
    return MODES.includes(stream) ? `${stream} stream` : stream;
}
