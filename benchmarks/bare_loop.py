"""The least that a client can do: make the same requests, and append the replies.

python benchmarks/bare_loop.py URL PROBLEMS OUT CONCURRENCY
"""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def work(session, url, problems, out):
    for problem in problems:
        turn = {"role": "user", "content": json.loads(problem)["problem"]}
        body = {"model": "fake", "messages": [turn], "max_tokens": 32768, "stream": True}
        body["stream_options"] = {"include_usage": True}
        pieces = []
        async with session.post(f"{url}/chat/completions", json=body) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    for choice in json.loads(line[6:])["choices"]:
                        pieces += choice["delta"].values()
        out.write(json.dumps({"text": "".join(pieces)}) + "\n")
        out.flush()


async def main(url, problems, out, concurrency):
    with Path(problems).open() as waiting, Path(out).open("a") as file:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(
                *(work(session, url, waiting, file) for _ in range(int(concurrency)))
            )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
