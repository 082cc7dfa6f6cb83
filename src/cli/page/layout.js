// Which calls a timeline shows, and where. Calls go from left to right in the order of their
// submission, and a box is as wide as its label: no time was measured.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{call: Call, left: number, right: number, y: number, awaited: Point[]}} Box */

const CPU_LANE = 0;

// In pixels. page.css has the lane's height too.
const LANE_HEIGHT = 76;
const BOX_HEIGHT = 38;
const BOX_PADDING = 9;
const EVENT_WIDTH = 38;
const SKIPPED_WIDTH = 40;
const GAP = 10;
const MARKED_GAP = 26; // leaves room for the missing edge to turn
const STAGGER = 22; // between the starts of two calls in a row
const NAME_CHARACTER = 7.25;
const PLACE_CHARACTER = 6.35;

/**
 * For a log with no timeline: only the finding's own pair, which it lists later one first.
 * @param {Finding} finding
 */
function pairAlone({ operations, rule }) {
    const skipped = ["captured", "noticed", rule === "before-allocation" ? "" : "allocated"];
    const pair = operations.filter(({ role }) => !role || !skipped.includes(role)).slice(0, 2);
    /** @type {Lane[]} */
    const lanes = [{ name: "CPU" }];
    /** @type {Call[]} */
    const calls = pair.reverse().map((operation) => ({
        type: "work",
        name: operation.name,
        marked: true,
        operation: operations.indexOf(operation),
        lane: operation.stream ? lanes.push({ name: operation.stream }) - 1 : CPU_LANE,
    }));
    return { lanes, calls };
}

/**
 * Takes a call's role and site from the finding. A graph's node stays where it was captured.
 * @param {Call} call
 * @param {Finding} finding
 * @returns {Call}
 */
function withRole(call, { operations }) {
    if (call.operation === undefined) return call;
    const operation = operations[call.operation];
    if (call.in_graph) return { ...call, role: `${operation.role}, in a graph` };
    return { ...call, role: operation.role, site: siteOf(operation) };
}

/**
 * A checksum shows that the CPU changed a copy's source, but not where. The write lies somewhere
 * before the call that noticed it, or before the end.
 * @param {Call[]} calls
 * @param {Finding} finding
 * @returns {Call[]}
 */
function withUnseenWrite(calls, { rule }) {
    if (calls.filter(({ marked }) => marked).length > 1 || !rule?.startsWith("source-"))
        return calls;
    const name = rule === "source-unmapped" ? "CPU unmap" : "CPU write";
    const noticed = calls.findIndex(({ role }) => role === "noticed");
    const place = noticed < 0 ? calls.length : noticed;
    /** @type {Call} */
    const write = { type: "work", lane: CPU_LANE, marked: true, name, note: "line unknown" };
    // A wait names its record by index, and no record comes after this place.
    return [...calls.slice(0, place), write, ...calls.slice(place)];
}

/** @param {Finding} finding */
function timelineContent(finding) {
    const { lanes, calls } = finding.timeline
        ? { ...finding.timeline, calls: finding.timeline.calls.map((call) => results.calls[call]) }
        : pairAlone(finding);
    return {
        lanes,
        calls: withUnseenWrite(
            calls.map((call) => withRole(call, finding)),
            finding,
        ),
    };
}

/** @param {Call} call */
function isEvent({ type }) {
    return type === "record" || type === "wait";
}

/**
 * A bare name and a place. The tooltip has both in full.
 * @param {Call} call
 */
function labelsOf({ name, site, note, marked }) {
    const bare = name
        .replace(/^kernel |\(anonymous namespace\)::/g, "")
        .replace(/(?<=\w)[<(].*/, "")
        .replace(/.*::/, "");
    const place = site && !site.file && site.function ? site.function : site && placeOf(site);
    const labels = [bare, note ?? place?.replace(/(?<=\w)[<(].*/, "").replace(/.*::/, "") ?? ""];
    return labels.map((label) => clipped(label, marked ? 30 : 21));
}

/** @param {Call} call */
function widthOf(call) {
    if (isEvent(call)) return call.unrecorded ? 2.5 * EVENT_WIDTH : EVENT_WIDTH;
    const [name, place] = labelsOf(call);
    const longest = Math.max(name.length, call.role?.length ?? 0) * NAME_CHARACTER;
    return Math.max(longest, place.length * PLACE_CHARACTER) + 2 * BOX_PADDING;
}

/** @param {number} lane */
function laneMiddle(lane) {
    return lane * LANE_HEIGHT + LANE_HEIGHT / 2 + 4;
}

/** @param {Box} box */
function middleOf({ left, right }) {
    return (left + right) / 2;
}

/**
 * What a wait waits for: a record, or the last work so far on one stream or on all.
 * @param {Call} call
 * @param {Box[]} boxes those before it
 * @param {Map<number, Box>} lastByLane
 * @param {number} submitted where the wait starts
 * @returns {Point[]}
 */
function awaitedBy({ record, stream, all_streams }, boxes, lastByLane, submitted) {
    if (stream && !lastByLane.has(stream)) return [{ x: submitted, y: laneMiddle(stream) }];
    if (record !== undefined) return [{ x: middleOf(boxes[record]), y: boxes[record].y }];
    return [...lastByLane]
        .filter(([lane]) => lane !== CPU_LANE && (all_streams || lane === stream))
        .map(([, box]) => ({ x: isEvent(box.call) ? middleOf(box) : box.right, y: box.y }));
}

/**
 * A call starts after the one before it on its lane, after what it waits for, and after the CPU's
 * last wait. Nothing else holds it back, so unordered work overlaps.
 * @param {Call[]} calls
 */
function layOut(calls) {
    /** @type {Box[]} */
    const boxes = [];
    /** @type {Map<number, Box>} */
    const lastByLane = new Map();
    let submitted = GAP;
    for (const call of calls) {
        const awaited = awaitedBy(call, boxes, lastByLane, submitted);
        const ready = Math.max(0, ...awaited.map(({ x }) => x));
        const last = lastByLane.get(call.lane);
        const gap = call.marked || last?.call.marked ? MARKED_GAP : GAP;
        const free = (last?.right ?? 0) + gap + (call.skipped ? SKIPPED_WIDTH : 0);
        const left = Math.max(free, submitted, call.type === "wait" ? ready : 0);
        const holdsCpu = call.type === "host-wait" || call.blocking;
        const right = Math.max(left + widthOf(call), holdsCpu ? ready + MARKED_GAP : 0);
        const box = { call, left, right, y: laneMiddle(call.lane), awaited };
        boxes.push(box);
        lastByLane.set(call.lane, box);
        submitted = holdsCpu ? right + GAP : left + STAGGER;
    }
    return boxes;
}
