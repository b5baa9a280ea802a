// Build parts of the document, and put figures into words. A string always becomes a text node.

export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  fill(node, ...children);
  return node;
}

// Children may be nested in arrays, and those that are false, 0 or empty are left out.
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export const byId = (id) => document.getElementById(id);
export const quiet = (...children) => element("span", { class: "quiet" }, children);
export const whole = (number) => number.toLocaleString("en-US");
export const counted = (count, one, many = `${one}s`) =>
  `${whole(count)} ${count === 1 ? one : many}`;

// "partial" is a wrong answer that earns part of the score, and "unscored" one that has no gold.
export const OUTCOMES = {
  correct: { name: "correct", sign: "✓" },
  partial: { name: "partly right", sign: "◐" },
  wrong: { name: "wrong", sign: "✗" },
  no_answer: { name: "no answer", sign: "–" },
  unfinished: { name: "unfinished", sign: "…" },
  undecided: { name: "undecided", sign: "?" },
  unscored: { name: "not scored", sign: "·" },
};

export function outcomeMark(outcome) {
  const { sign, name } = OUTCOMES[outcome];
  return element("span", { class: `mark ${outcome}`, "aria-label": name }, sign);
}
