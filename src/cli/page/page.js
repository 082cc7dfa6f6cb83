// The page: its header, the filters, the list of findings, and what follows it.

const BATCH = 100; // findings that are added to the list at a time
const MOST_OPENED = 3; // a list this short starts with every finding open

/**
 * Each gives a finding's values for one filter. The address keeps the choices: #kind=race&rank=1.
 * @type {Record<string, (finding: Finding) => string[]>}
 */
const FILTERS = {
    severity: (finding) => [finding.severity],
    kind: (finding) => [finding.kind],
    test: (finding) => finding.labels,
    rank: (finding) => seenIn(finding, "rank"),
    mode: (finding) => (isComparison ? [modesOf(finding)] : []),
};

/**
 * Errors come first; in a comparison, what differs comes before that.
 * @param {Finding} finding
 */
function groupOf(finding) {
    const isShared = isComparison && modesOf(finding) === "both";
    return (isShared ? 2 : 0) + (finding.severity === "error" ? 0 : 1);
}

const findings = [0, 1, 2, 3].flatMap((group) =>
    results.findings.filter((finding) => groupOf(finding) === group),
);

function showHeader() {
    const { summary, tests, processes, problems, per_test, comparison } = results;
    /** @type {(count: number, severity: string) => Element} */
    const total = (count, severity) =>
        html(count ? `span.total.${severity}` : "span.total", {}, counted(count, severity));
    const checked = [
        `${counted(summary.calls, "call")} checked`,
        summary.unchecked_calls && `${NUMBERS.format(summary.unchecked_calls)} unchecked`,
        counted(summary.launches, "launch", "launches"),
        counted(processes.length, "process", "processes"),
        per_test && counted(tests.length, "test"),
        summary.suppressed && `${NUMBERS.format(summary.suppressed)} suppressed`,
    ];
    const failures = per_test || comparison ? [] : tests.filter((test) => test.failed);
    const totals = [total(summary.errors, "error"), total(summary.warnings, "warning")];
    document.title = `streamsan: ${totals.map((each) => each.textContent).join(", ")}`;
    byId("without-scripts").remove();
    append(
        byId("header"),
        totals,
        html("span.faint", {}, checked.filter(Boolean).join(" · ")),
        !per_test && html("code.command", {}, tests[0]?.name),
        failures.map((test) => html("p.problem", {}, "The command failed: ", test.message)),
        problems.map((problem) => html("p.problem", {}, problem)),
    );
    append(byId("comparison"), comparison && verdictOf(comparison));
}

/**
 * An option's value is "*" for any, or "=" and the choice, which may be any text.
 * @param {string} name
 */
function selectFor(name) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const value of findings.flatMap(FILTERS[name]))
        counts.set(value, (counts.get(value) ?? 0) + 1);
    const options = [...counts.keys()].sort(NATURAL_ORDER).map((value) => {
        const words = name === "rank" ? `rank ${value}` : clipped(value, 60);
        return html("option", { value: `=${value}` }, `${words} (${counts.get(value)})`);
    });
    const any = html("option", { value: "*" }, `Any ${name}`);
    return counts.size > 0 && html("select", { name, "aria-label": name }, any, options);
}

const filterForm = /** @type {HTMLFormElement} */ (byId("filters"));

function followForm() {
    const choices = new URLSearchParams();
    for (const [name, value] of new FormData(filterForm)) {
        if (name === "text" && value) choices.set(name, String(value));
        else if (name !== "text" && value !== "*") choices.set(name, String(value).slice(1));
    }
    showFindings(choices);
    history.replaceState(null, "", `#${choices}`);
}

function followAddress() {
    const choices = new URLSearchParams(location.hash.slice(1));
    for (const select of filterForm.querySelectorAll("select"))
        select.value = choices.has(select.name) ? `=${choices.get(select.name)}` : "*";
    filterForm.text.value = choices.get("text") ?? "";
    showFindings(choices);
}

function showFilters() {
    filterForm.hidden = findings.length === 0;
    byId("matches").before(...Object.keys(FILTERS).flatMap((name) => selectFor(name) || []));
    filterForm.addEventListener("submit", (event) => event.preventDefault());
    filterForm.addEventListener("input", followForm);
}

/**
 * Frames and backtraces are shared, so each is searched once.
 * @param {string} text in lower case
 * @returns {(finding: Finding) => boolean}
 */
function searchFor(text) {
    /** @param {(string | null | undefined)[]} strings */
    const holds = (...strings) => strings.some((string) => string?.toLowerCase().includes(text));
    const inFrames = results.frames.map((frame) =>
        holds(frame.function, frame.file, frame.module, placeOf(frame)),
    );
    const inBacktraces = results.backtraces.map(({ frames }) =>
        frames.some((each) => inFrames[each]),
    );
    /** @param {Variant} variant */
    const inVariant = ({ message, operations }) =>
        holds(message) ||
        operations.some(({ kernel, backtrace }) => holds(kernel) || inBacktraces[backtrace]);
    return (finding) =>
        holds(finding.fingerprint, finding.kind) || [finding, ...finding.variants].some(inVariant);
}

/**
 * The findings that match, and are not in the list yet.
 * @type {Finding[]}
 */
let unlisted = [];

/** @param {number} opened how many of the new rows start open */
function listMore(opened) {
    const rowOf = isComparison ? comparedRow : cardOf;
    const rows = unlisted.splice(0, BATCH).map((finding, index) => rowOf(finding, index < opened));
    append(byId("findings"), rows);
    byId("more").hidden = unlisted.length === 0;
    byId("more").textContent = `Show more (${NUMBERS.format(unlisted.length)} left)`;
}

function emptyListWords() {
    if (findings.length) return "No finding matches.";
    return results.processes.length ? "No findings." : "No process made a CUDA call.";
}

/** @param {URLSearchParams} choices */
function showFindings(choices) {
    const text = choices.get("text")?.trim().toLowerCase();
    unlisted = findings.filter(text ? searchFor(text) : () => true);
    for (const [name, valuesOf] of Object.entries(FILTERS)) {
        const choice = choices.get(name);
        if (choice !== null) unlisted = unlisted.filter((each) => valuesOf(each).includes(choice));
    }
    const count = unlisted.length;
    const share = count < findings.length ? `${NUMBERS.format(count)} of ` : "";
    byId("matches").textContent = share + counted(findings.length, "finding");
    byId("findings").replaceChildren();
    append(byId("findings"), !count && html("p.empty", {}, emptyListWords()));
    listMore(count <= MOST_OPENED ? count : 1);
}

/** @param {Test} test */
function testRow({ name, failed, message, comparison }) {
    return [
        html("a", { href: `#${new URLSearchParams({ test: name })}` }, name),
        failed ? html("b.failed", {}, "failed") : "passed",
        ...(isComparison ? [comparison?.legacy, comparison?.per_thread].map(endingsOf) : []),
        message,
    ];
}

/** @param {Process} process */
function processRow({ host, pid, finished, rank, label, calls, command }) {
    const id = finished ? pid : `${pid} (did not finish)`;
    return [host, id, rank, label, NUMBERS.format(calls), html("code", {}, command)];
}

function showAppendix() {
    const { tests, processes, notes, per_test } = results;
    const failed = tests.filter((test) => test.failed);
    const noteList = () =>
        html(
            "ul",
            {},
            notes.map((note) => html("li", {}, note)),
        );
    const testTable = () =>
        table(
            ["Test", "Result", ...(isComparison ? MODES : []), "Why"],
            [...failed, ...tests.filter((test) => !test.failed)].map(testRow),
        );
    const processTable = () =>
        table(["Host", "Process", "Rank", "Test", "Calls", "Command"], processes.map(processRow));
    const testWords = `${counted(tests.length, "test")}, ${failed.length} failed`;
    const processWords = counted(processes.length, "process", "processes");
    append(
        byId("appendix"),
        notes.length > 0 && disclosure(".appendix", counted(notes.length, "note"), noteList, true),
        per_test && disclosure(".appendix", testWords, testTable, failed.length > 0),
        processes.length > 0 && disclosure(".appendix", processWords, processTable),
    );
}

showHeader();
showFilters();
showAppendix();
followAddress();
window.addEventListener("hashchange", () => {
    followAddress();
    byId("header").scrollIntoView();
});
byId("more").addEventListener("click", () => listMore(0));
