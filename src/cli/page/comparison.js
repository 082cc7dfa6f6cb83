// Legacy and per-thread default streams, side by side.

const isComparison = Boolean(results.comparison) || results.processes.some(({ mode }) => mode);

/** @param {Trials | undefined} trials */
function endingsOf(trials) {
    if (!trials?.runs) return "not run";
    return Object.entries(trials.endings)
        .map(([ending, runs]) => (trials.runs > 1 ? `${ending} (${counted(runs, "run")})` : ending))
        .join(", ");
}

/**
 * @param {Side} side
 * @param {number} mode
 */
function sideOf(side, mode) {
    /** @param {string} key */
    const number = (key) => NUMBERS.format(side.summary[key]);
    const facts = html(
        "dl.facts",
        {},
        fact("Exit status", endingsOf(side)),
        fact("Errors", number("errors")),
        fact("Warnings", number("warnings")),
        fact("Calls on the legacy stream", number("legacy_calls")),
        fact("On per-thread streams", number("per_thread_calls")),
        fact("On created streams", number("created_stream_calls")),
        side.without_checker && fact("Status without the checker", endingsOf(side.without_checker)),
    );
    return html("section.side", {}, html("h2", {}, MODES[mode]), facts);
}

/** @param {Comparison} comparison */
function verdictOf({ agree, can_tell, verdict, legacy, per_thread }) {
    const look = can_tell ? (agree ? "" : ".differs") : ".unknown";
    return [
        html(`p.verdict${look}`, {}, verdict),
        html("div.sides", {}, [legacy, per_thread].map(sideOf)),
    ];
}

/**
 * A cell for each mode, above the finding, which takes the whole width for its timeline's sake.
 * @param {Finding} finding
 * @param {boolean} isOpen
 */
function comparedRow(finding, isOpen) {
    const cells = MODES.map((mode) => {
        const count = finding.seen
            .filter(([process]) => results.processes[process].mode === mode)
            .reduce((sum, [, times]) => sum + times, 0);
        return count
            ? html(`div.cell.${finding.severity}`, {}, html("b", {}, mode), counted(count, "time"))
            : html("div.cell", {}, html("b", {}, mode), "not seen");
    });
    return html("div.compared", {}, html("div.sides", {}, cells), cardOf(finding, isOpen, 1));
}

/**
 * "only legacy", "only per-thread" or "both".
 * @param {Finding} finding
 */
function modesOf(finding) {
    const modes = seenIn(finding, "mode");
    return modes.length === 1 ? `only ${modes[0]}` : "both";
}
