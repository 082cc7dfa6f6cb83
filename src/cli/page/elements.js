// Making elements. All text reaches the page through append() here, as text nodes, so nothing that
// the checked program wrote is ever parsed as markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Array<Child>} Children */
/** @typedef {Record<string, string | number | false | null | undefined | EventListener>} Attributes */

// Control characters but tab and newline, and those that reorder text, are shown by their codes.
const HIDDEN_CHARACTERS = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

/** @param {string | number} text */
function visible(text) {
    return String(text).replace(
        HIDDEN_CHARACTERS,
        (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
}

/**
 * False, null, undefined and "" are left out.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Children} children
 */
function append(parent, ...children) {
    for (const child of children) {
        if (Array.isArray(child)) for (const each of child) append(parent, each);
        else if (child instanceof Node) parent.append(child);
        else if (child || child === 0) parent.append(visible(child));
    }
    return parent;
}

/**
 * @param {string} namespace
 * @param {string} name may end in classes, as in "span.badge.error"
 * @param {Attributes} attributes functions become event listeners
 * @param {Children} children
 */
function build(namespace, name, attributes, children) {
    const [tag, ...classes] = name.split(".");
    const element = document.createElementNS(namespace, tag);
    element.classList.add(...classes);
    for (const [key, value] of Object.entries(attributes)) {
        if (typeof value === "function") element.addEventListener(key, value);
        else if (value || value === 0) element.setAttribute(key, String(value));
    }
    return append(element, children);
}

/** @type {(name: string, attributes: Attributes, ...children: Children) => Element} */
const html = (name, attributes, ...children) =>
    build("http://www.w3.org/1999/xhtml", name, attributes, children);

/** @type {typeof html} */
const svg = (name, attributes, ...children) =>
    build("http://www.w3.org/2000/svg", name, attributes, children);

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A <details> whose content is made when it is first opened.
 * @param {string} classes
 * @param {Child} summary
 * @param {() => Child} makeContent
 */
function disclosure(classes, summary, makeContent, isOpen = false) {
    const fill = () => details.children.length === 1 && append(details, makeContent());
    /** @type {Element} */
    const details = html(
        `details${classes}`,
        { toggle: fill, open: isOpen && "open" },
        html("summary", { click: fill }, summary),
    );
    if (isOpen) fill();
    return details;
}

/**
 * @param {string[]} headings
 * @param {Children[]} rows
 */
function table(headings, rows) {
    /** @type {(tag: string, cells: Children) => Element} */
    const rowOf = (tag, cells) =>
        html(
            "tr",
            {},
            cells.map((cell) => html(tag, {}, cell)),
        );
    const body = html(
        "tbody",
        {},
        rows.map((row) => rowOf("td", row)),
    );
    return html(
        "div.scroller",
        {},
        html("table", {}, html("thead", {}, rowOf("th", headings)), body),
    );
}

/**
 * One term of a <dl>, or nothing if it has no value.
 * @param {string} name
 * @param {Child} value
 */
function fact(name, value) {
    return value && html("div", {}, html("dt", {}, name), html("dd", {}, value));
}

const NUMBERS = new Intl.NumberFormat("en");

/**
 * @param {number} count
 * @param {string} one
 */
function counted(count, one, many = `${one}s`) {
    return `${NUMBERS.format(count)} ${count === 1 ? one : many}`;
}

/**
 * Cuts from the middle, since a place ends in its line number.
 * @param {string} text
 * @param {number} length
 */
function clipped(text, length) {
    const end = 8;
    return text.length > length ? `${text.slice(0, length - end - 1)}…${text.slice(-end)}` : text;
}
