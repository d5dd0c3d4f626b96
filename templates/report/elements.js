// Building elements. Text only ever becomes a text node or an attribute's value, so none is read as markup.

const byId = (id) => document.getElementById(id);

// The parts as one flat list, without those that are empty or false.
const present = (parts) => parts.flat(Infinity).filter((part) => part || part === 0);

// element("p.quiet", {title: "…", onclick() {…}}, "text", otherElement). Attributes are optional.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (value != null) made.setAttribute(name, value);
  }
  for (const child of present(children)) made.append(child);
  return made;
}

const badge = (state, words = state) => element("span.badge", { "data-status": state }, words);
const linkButton = (words, onclick) => element("button.link", { onclick }, words);
const smallPrint = (...parts) =>
  element(
    "p.details",
    present(parts).map((part) => element("span", part)),
  );
const folded = (summary, ...content) => element("details", element("summary", summary), content);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(2)} s`);
