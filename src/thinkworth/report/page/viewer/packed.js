// Read the compressed text that assets.py wrote into the page.

export async function unpack(script) {
  const binary = atob(script.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).text();
}

const PACKED_PROBLEMS = document.querySelectorAll("script.replies");

export async function unpackProblem(problem) {
  return JSON.parse(await unpack(PACKED_PROBLEMS[problem.number]));
}
