"""What the tests ask of a proxy, through the openai client."""

import contextlib
import http.client
import json
import subprocess
import urllib.request

import openai

from tests.playback_server import CUE
from tests.processes import THINKWORTH, serving

QUESTION = "Problem #{0}: what is {0} + 1?"
TOOLS = [{"type": "function", "function": {"name": "add"}}]
PATIENT = ("--probe-timeout", 3000)
"""With this, a reply waits for its probes however busy the machine is."""


@contextlib.contextmanager
def proxy_client(url, *flags, model="fake", **options):
    """Start a proxy, and yield a client of it. The client's ``process`` is the proxy."""
    command = [*THINKWORTH, "serve", "--model", model, "--base-url", url, *PATIENT]
    if PATIENT[0] in flags:
        del command[-2:]
    options = {"stderr": subprocess.DEVNULL} | options
    with serving([*command, *flags], "/health", **options) as (process, address):
        client = openai.OpenAI(base_url=address, api_key="none", max_retries=0)
        client.process = process
        yield client


def chat(client, question, **options):
    """Return the headers, and the reply or its chunks."""
    messages = [{"role": "user", "content": question}] if isinstance(question, str) else question
    raw = client.chat.completions.with_raw_response.create(
        model="any", messages=messages, **options
    )
    return raw.headers, raw.parse()


def fetch(client, path, body=None, headers=None):
    """Send a request exactly as it is given, and return the status and the JSON of its reply."""
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    with contextlib.closing(connection):
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return response.status, json.load(response)


def streamed(chunks, field="content"):
    deltas = (choice.delta for chunk in chunks for choice in chunk.choices)
    return "".join(getattr(delta, field, None) or "" for delta in deltas)


def metrics(client):
    text = urllib.request.urlopen(str(client.base_url.join("/metrics"))).read().decode()
    lines = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, _, value in lines}


def metric(client, name):
    """Return the sum of the series whose names start in this way."""
    return sum(value for series, value in metrics(client).items() if series.startswith(name))


def is_probe(body):
    return body.get("prompt", "").endswith(CUE)
