// The address holds the filters and the open problem, so that Back and links restore them:
// #problems?task=math500&outcome=wrong&in=math500&open=17

export function readAddress() {
  const [tab, query] = location.hash.slice(1).split(/\?(.*)/s);
  return { tab, state: Object.fromEntries(new URLSearchParams(query)) };
}

export function addressOf(state, tab = "problems") {
  const query = String(new URLSearchParams(Object.entries(state).filter(([, value]) => value)));
  return query ? `#${tab}?${query}` : `#${tab}`;
}

export function addressOfProblem(problem, filters) {
  return addressOf({ ...filters, in: problem.task, open: problem.link });
}
