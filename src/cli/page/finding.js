// One finding: a heading, and on demand its timeline, operations, source lines and backtraces.

/**
 * The frame's line, and the two on each side that sources.c keeps.
 * @param {Frame} frame
 */
function sourceOf({ file, line }) {
    if (!file || !line || !Object.hasOwn(results.sources, file)) return null;
    const lines = results.sources[file];
    if (lines[line] === undefined) return null;
    const numbers = [-2, -1, 0, 1, 2].map((step) => line + step).filter((each) => each in lines);
    /** @param {number} number */
    const rowOf = (number) =>
        html(number === line ? "span.here" : "span", { "data-line": number }, lines[number]);
    return html("pre.source", {}, numbers.map(rowOf));
}

/** @param {Frame} frame */
function frameWords(frame) {
    return [
        frame.function && html("code.function", { title: frame.function }, frame.short),
        html("span.place", { title: frame.file ?? frame.module }, placeOf(frame)),
    ];
}

/**
 * @param {Backtrace} backtrace
 * @param {number} position
 * @param {boolean} opensSite
 */
function frameRow(backtrace, position, opensSite) {
    const frame = results.frames[backtrace.frames[position]];
    const isSite = position === backtrace.site;
    const words = [html("span.number", {}, `#${position}`), frameWords(frame)];
    const look = `.frame${isSite ? ".site" : frame.owner === "user" ? "" : ".faint"}`;
    const source = sourceOf(frame);
    return source
        ? disclosure(look, words, () => source, isSite && opensSite)
        : html(`div${look}`, {}, words);
}

/**
 * The frames that the text report shows, and a button for all of them.
 * @param {Backtrace} backtrace
 * @param {boolean} opensSite whether the site's source shows from the start
 */
function backtraceOf(backtrace, opensSite) {
    const { frames, shown } = backtrace;
    /** @param {number[]} positions */
    const rows = (positions) =>
        positions.map((position) => frameRow(backtrace, position, opensSite));
    const list = html("div.backtrace", {}, rows(shown));
    const click = () => list.replaceChildren(...rows([...frames.keys()]));
    const button = html(
        "button.link",
        { type: "button", click },
        `Show all ${frames.length} frames`,
    );
    return append(list, shown.length < frames.length && button);
}

/**
 * @param {Operation} operation
 * @param {number} index
 */
function operationOf({ role, name, kernel, stream, thread, detail, backtrace }, index) {
    const where = [stream && `on ${streamWords(stream)}`, thread && `thread ${thread}`];
    const heading = html(
        "h3",
        {},
        role && html("span.role", {}, role),
        html("code", { title: kernel }, name),
        html("span.faint", {}, where.filter(Boolean).join(", ")),
    );
    return html(
        "section.operation",
        {},
        heading,
        detail && html("p.detail", {}, detail),
        backtraceOf(results.backtraces[backtrace], index < 2),
    );
}

const NATURAL_ORDER = new Intl.Collator("en", { numeric: true }).compare;

/** @param {string[]} values */
function shortList(values) {
    const most = 12;
    const rest = values.length > most ? ` and ${values.length - most} more` : "";
    return values.sort(NATURAL_ORDER).slice(0, most).join(", ") + rest;
}

/** @param {Finding} finding */
function factsOf(finding) {
    const href = `#${new URLSearchParams({ text: finding.fingerprint })}`;
    const rules = [finding, ...finding.variants].map(({ suppression }) => suppression);
    return html(
        "dl.facts",
        {},
        fact("Tests", shortList(finding.labels)),
        fact("Ranks", shortList(seenIn(finding, "rank"))),
        results.processes.length > 1 && fact("Processes", finding.seen.length),
        fact("Evidence", finding.evidence),
        fact("Fingerprint", html("a", { href }, finding.fingerprint)),
        fact("Suppression", html("code", {}, [...new Set(rules)].join("\n"))),
    );
}

/**
 * @param {Finding} finding
 * @param {number} count
 */
function headingOf({ severity, kind, site, message }, count) {
    const meaning = Object.hasOwn(results.kinds, kind) && results.kinds[kind];
    const heading = html(
        "span.heading",
        {},
        html("span.badge", {}, severity),
        html("span.kind", { title: meaning }, kind),
        site !== null && frameWords(results.frames[site]),
        count > 1 && html("span.count", {}, counted(count, "time")),
    );
    return [heading, html("span.message", {}, message)];
}

/** @param {Variant} variant */
function variantOf({ site, message, operations }) {
    const summary = [site !== null && frameWords(results.frames[site]), html("span", {}, message)];
    return disclosure(".variant", summary, () =>
        html("div.operations", {}, operations.map(operationOf)),
    );
}

/** @param {Finding} finding */
function bodyOf(finding) {
    const { doubt, hint, message, operations, variants } = finding;
    const others = `${counted(variants.length, "other way")} to meet this mistake`;
    /** @type {(name: string, text: string) => Element} */
    const advice = (name, text) => html("p.advice", {}, html("b", {}, name), text);
    return html(
        "div.body",
        {},
        timelineOf(finding),
        doubt && !message.includes(doubt) && advice("Harmless if", doubt),
        hint && advice("Hint", hint),
        html("div.operations", {}, operations.map(operationOf)),
        variants.length > 0 && disclosure(".variants", others, () => variants.map(variantOf)),
        factsOf(finding),
    );
}

/**
 * @param {Finding} finding
 * @param {boolean} isOpen
 */
function cardOf(finding, isOpen, count = finding.count) {
    const heading = headingOf(finding, count);
    return disclosure(`.finding.${finding.severity}`, heading, () => bodyOf(finding), isOpen);
}
