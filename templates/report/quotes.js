// Showing a judge's evidence in the text that it was taken from.

const quotesOf = (trial) => trial.judgements.flatMap((judgement) => judgement.evidence ?? []);

// The words on either side tell one occurrence of a quote from another.
function locate(text, { before, quote, after }) {
  const inContext = text.indexOf(before + quote + after);
  const start = inContext < 0 ? text.indexOf(quote) : inContext + before.length;
  return start < 0 || !quote ? null : [start, start + quote.length];
}

// `text` as nodes, with a <mark> around the quotes that point at one of `pointers`. Quotes that overlap share one.
function highlighted(text, quotes, ...pointers) {
  const ranges = quotes.filter((quoted) => pointers.includes(quoted.pointer)).map((quoted) => locate(text, quoted));
  const nodes = [];
  let done = 0;
  for (const [start, end] of ranges.filter(Boolean).sort((a, b) => a[0] - b[0])) {
    if (start >= done) nodes.push(text.slice(done, start), element("mark", { "data-start": start, tabindex: -1 }));
    nodes.at(-1).append(text.slice(Math.max(start, done), end));
    done = Math.max(done, end);
  }
  return [...nodes, text.slice(done)];
}

const parentOf = (pointer) => pointer.slice(0, pointer.lastIndexOf("/") + 1);

// What a rubric looked at, an object at a time: first those that hold a quote, and all of them on request.
function subjectView(trial) {
  const quotes = quotesOf(trial);
  const objects = new Map();
  for (const [pointer, text] of trial.subject) {
    if (!objects.has(parentOf(pointer))) objects.set(parentOf(pointer), []);
    objects.get(parentOf(pointer)).push([pointer, text]);
  }
  const objectView = (parent) =>
    element(
      "div.subject",
      parent.length > 1 && element("code", parent.slice(0, -1)),
      element(
        "dl",
        objects
          .get(parent)
          .map(([pointer, text]) => [
            element("dt", pointer.slice(parent.length).replaceAll("~1", "/").replaceAll("~0", "~")),
            element("dd.text", { "data-pointer": pointer }, highlighted(text, quotes, pointer)),
          ]),
      ),
    );
  const cited = new Set(quotes.map(({ pointer }) => parentOf(pointer)));
  const quoted = [...objects.keys()].filter((parent) => cited.has(parent));
  const others = [...objects.keys()].filter((parent) => !cited.has(parent));
  const rest = element("details", element("summary", quoted.length ? "The rest" : "All of it"));
  rest.addEventListener("toggle", () => rest.append(element("div", others.map(objectView))), { once: true });
  rest.open = !quoted.length && !trial.turns.length;
  return element("section", element("h3", "What was judged"), quoted.map(objectView), others.length > 0 && rest);
}

function evidenceView(quoted, trial) {
  const inSubject = trial.subject?.some(([pointer, text]) => pointer === quoted.pointer && locate(text, quoted));
  const jump = () => {
    const source = [...document.querySelectorAll("[data-pointer]")].find((dd) => dd.dataset.pointer === quoted.pointer);
    const [start] = locate(source.textContent, quoted);
    const mark = [...source.querySelectorAll("mark")].findLast((each) => Number(each.dataset.start) <= start);
    mark.scrollIntoView({ block: "center" });
    mark.focus();
  };
  return element(
    "blockquote",
    element("p.text", quoted.before, element("mark", quoted.quote), quoted.after),
    inSubject
      ? element("button.link", { onclick: jump, title: "Show it in its source" }, quoted.pointer || "/")
      : element("small", quoted.pointer),
  );
}
