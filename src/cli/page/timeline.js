// An ordering finding as a picture: a lane for the CPU and for each stream, the order that the
// program asks for as solid arrows, and the order that it lacks as a dashed one.

const ORDERING_KINDS = ["race", "host-buffer", "use-after-free", "host-access"];
const TURN = 15; // how far the missing edge stands off the boxes that it joins
const MISSING_LABEL_WIDTH = 190;

/**
 * A path that ends in an arrowhead at `to`, pointing `degrees` clockwise from the right.
 * @param {string} classes
 * @param {string} path
 * @param {Point} to
 * @param {number} degrees
 */
function arrow(classes, path, to, degrees) {
    const transform = `translate(${to.x} ${to.y}) rotate(${degrees})`;
    return svg(
        `g.arrow${classes}`,
        {},
        svg("path.line", { d: path }),
        svg("path.head", { d: "M0 0 L-8 -4 L-8 4 Z", transform }),
    );
}

/**
 * @param {Point} from
 * @param {Point} to
 */
function orderArrow(from, to) {
    const bend = (from.y + to.y) / 2;
    const path = `M${from.x} ${from.y} C${from.x} ${bend} ${to.x} ${bend} ${to.x} ${to.y}`;
    return arrow(".order", path, to, to.y > from.y ? 90 : -90);
}

/** @param {Box} box */
function drawOrder(box) {
    const { call, right, y, awaited } = box;
    if (call.blocking && !call.marked)
        return orderArrow({ x: right - GAP, y }, { x: right, y: laneMiddle(CPU_LANE) });
    /** @param {Point} from */
    const end = (from) =>
        call.type === "wait"
            ? { x: middleOf(box), y: y + (from.y < y ? -7 : 7) }
            : { x: right - GAP, y: y + BOX_HEIGHT / 2 };
    return awaited.filter((from) => from.y !== y).map((from) => orderArrow(from, end(from)));
}

/**
 * From the end of the operation that must finish first to the start of the other, along the border
 * of the first one's lane.
 * @param {Box} first
 * @param {Box} then
 * @param {string} words
 */
function drawMissingEdge(first, then, words) {
    const border = first.y + (then.y > first.y ? LANE_HEIGHT / 2 - 6 : -LANE_HEIGHT / 2 - 4);
    const out = first.right + TURN;
    const back = then.left - TURN;
    const path = `M${first.right} ${first.y} H${out} V${border} H${back} V${then.y} H${then.left}`;
    return [
        arrow(".missing", path, { x: then.left, y: then.y }, 0),
        svg("text.missing-label", { x: Math.max(out, back) + 7, y: border + 3 }, words),
    ];
}

/**
 * @param {Finding} finding
 * @param {Box[]} marked
 */
function missingEdge({ rule }, marked) {
    if (marked.length < 2 || rule === "freed-twice") return null;
    const [earlier, later] = marked;
    if (rule === "already-freed")
        return drawMissingEdge(later, earlier, "must finish before the free");
    if (earlier.call.in_graph && later.call.in_graph)
        return drawMissingEdge(earlier, later, "missing edge");
    const words = later.call.lane === CPU_LANE ? "missing synchronize" : "missing wait";
    return drawMissingEdge(earlier, later, words);
}

/** @param {Call} call */
function tooltipOf({ name, site, thread }) {
    const lines = [name, site?.function, site && placeOf(site), thread && `thread ${thread}`];
    return svg("title", {}, lines.filter(Boolean).join("\n"));
}

/**
 * @param {Box} box
 * @param {Box[]} boxes
 */
function drawEvent(box, boxes) {
    const { call, y } = box;
    const x = middleOf(box);
    const words = call.unrecorded ? "wait: no record" : call.type;
    // The label goes on the side that no arrow uses.
    const waiter = boxes.find(({ call }) => call.record === boxes.indexOf(box));
    const otherEnd = waiter ?? box.awaited[0];
    const labelY = otherEnd && otherEnd.y > y ? y - 12 : y + 20;
    return svg(
        "g.call.event",
        {},
        tooltipOf(call),
        svg(call.type === "record" ? "circle.record" : "circle.wait", { cx: x, cy: y, r: 6 }),
        svg("text.place", { x, y: labelY, "text-anchor": "middle" }, words),
    );
}

/** @param {Box} box */
function drawBox({ call, left, right, y }) {
    const [name, place] = labelsOf(call);
    const look = call.marked ? ".marked" : call.type === "host-wait" ? ".host-wait" : "";
    const top = y - BOX_HEIGHT / 2;
    const x = left + BOX_PADDING;
    return svg(
        `g.call${look}`,
        {},
        tooltipOf(call),
        svg("rect", { x: left, y: top, width: right - left, height: BOX_HEIGHT, rx: 5 }),
        svg("text.name", { x, y: y + (place ? -3 : 4) }, name),
        svg("text.place", { x, y: y + 12 }, place),
        call.role && svg("text.role", { x: left + 2, y: top - 5 }, call.role),
    );
}

/** @param {Box} box */
function drawSkipped({ call, left, y }) {
    if (!call.skipped) return null;
    const x = left - (call.marked ? MARKED_GAP : GAP / 2) - SKIPPED_WIDTH / 2;
    const tooltip = svg("title", {}, counted(call.skipped, "more call"));
    return svg(
        "text.skipped",
        { x, y: y - 6, "text-anchor": "middle" },
        tooltip,
        `+${call.skipped}`,
    );
}

/** @param {Lane} lane */
function laneLabel({ name, thread, non_blocking, parallel }) {
    const sort = thread ? `thread ${thread}` : non_blocking && "non-blocking";
    const small = html("small", {}, parallel ? "in parallel" : sort);
    return html("div", {}, html("b", {}, streamWords(name)), small);
}

/** @param {Finding} finding */
function captionOf({ timeline }) {
    if (!timeline) return "The nearby calls were not kept. Run with --timeline to see them.";
    const forgotten = timeline.truncated ? " The calls around the oldest one are forgotten." : "";
    return `In the order of submission; widths are not durations. Solid arrows: the order that the \
program asks for. +N: calls left out.${forgotten}`;
}

/** @param {Finding} finding */
function drawTimeline(finding) {
    const { lanes, calls } = timelineContent(finding);
    const boxes = layOut(calls);
    const marked = boxes.filter(({ call }) => call.marked);
    const [first, last] = [marked[0], marked[marked.length - 1]];
    const labelEnd = Math.max(first.right, last.left) + MISSING_LABEL_WIDTH;
    const width = Math.max(labelEnd, ...boxes.map(({ right }) => right + MARKED_GAP));
    const picture = svg(
        "svg",
        { width, height: lanes.length * LANE_HEIGHT, role: "img", "aria-label": finding.message },
        lanes.map((_, lane) => svg("path.lane", { d: `M0 ${laneMiddle(lane)} h100000` })),
        boxes.map(drawOrder),
        boxes.map(drawSkipped),
        missingEdge(finding, marked),
        boxes.map((box) => (isEvent(box.call) ? drawEvent(box, boxes) : drawBox(box))),
    );
    const scroller = html("div.scroller", { tabindex: 0 }, picture);
    requestAnimationFrame(() => {
        scroller.scrollLeft = (first.left + last.right - scroller.clientWidth) / 2;
    });
    return html(
        "figure.timeline",
        {},
        html("div.lanes", {}, lanes.map(laneLabel)),
        scroller,
        html("figcaption", {}, captionOf(finding)),
    );
}

/** @param {Finding} finding */
function timelineOf(finding) {
    // The catch-all warning lists many pairs, and claims nothing of any.
    const isOnePair = finding.evidence !== "undecided" && finding.operations.length > 0;
    if (!ORDERING_KINDS.includes(finding.kind) || !isOnePair) return null;
    try {
        return drawTimeline(finding);
    } catch {
        // The command passes a log's timeline on unread, and a damaged one must not hide the rest.
        return html("p.faint", {}, "The log's timeline for this finding is damaged.");
    }
}
