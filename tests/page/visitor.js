// What page_test.c's steps use to look at the page and to work its controls.

const said = [];
const say = (...values) => said.push(...values.map(String));
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);

function choose(name, value) {
    const [control] = all(`#filters [name=${name}]`);
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
}

// Opening one thing may reveal more.
function openAll() {
    const closed = all("details:not([open]) > summary, button.link");
    for (const each of closed) each.click();
    if (closed.length) openAll();
}

function visit(steps) {
    try {
        steps();
    } catch (error) {
        say(error);
    }
    const answer = document.createElement("samp");
    answer.textContent = said.join("|");
    document.body.replaceChildren(answer);
}
