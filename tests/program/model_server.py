"""A loopback stand-in for a model: Anthropic's Messages API and OpenAI's chat completions.

It plays a script, one step a request, and refuses the requests that the real services refuse.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-loopback-0123456789"
VERSIONS = ("2023-06-01", "2026-10-21")
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 200
# Code in the thinking must never be taken for the answer.
THINKING = "A draft:\n```python\n" + "raise SystemExit('only a draft')\n" * 40 + "```\n"
FINISH_REASONS = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}


@dataclass
class Say:
    """HTTP 200. A `fault` ends it halfway: "cut", "drop", "hang", or an error's type."""

    text: str
    stop: str = "end_turn"
    fault: str = ""


@dataclass
class Fail:
    status: int
    type: str
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


def rewrite(code, **options):
    return Say(f"Here it is — faster.\n\n```python\n{code}```\n", **options)


def pieces(text):
    return [text[at : at + 23] for at in range(0, len(text), 23)]


def error_body(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"}


def anthropic_event(data):
    return f"event: {data['type']}\ndata: {json.dumps(data, ensure_ascii=False)}\n\n"


def openai_event(data):
    return f"data: {json.dumps(data, ensure_ascii=False)}\r\n\r\n"


def anthropic_stream(say, model):
    def block(index, start, deltas):
        return [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": one} for one in deltas),
            {"type": "content_block_stop", "index": index},
        ]

    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    message |= {"content": [], "stop_reason": None, "stop_sequence": None}
    message |= {"usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}}
    thinking = [
        {"type": "thinking_delta", "thinking": THINKING},
        {"type": "signature_delta", "signature": "c2lnbmVk"},
    ]
    text = [{"type": "text_delta", "text": piece} for piece in pieces(say.text)]
    why = {"type": "refusal", "category": "frontier_llm", "explanation": "Scripted."}
    details = {"stop_details": why if say.stop == "refusal" else None}
    events = [
        {"type": "message_start", "message": message},
        *block(0, {"type": "thinking", "thinking": "", "signature": ""}, thinking),
        {"type": "ping"},
        {"type": "an_event_of_the_future"},
        *block(1, {"type": "text", "text": ""}, text),
        {
            "type": "message_delta",
            "delta": {"stop_reason": say.stop, "stop_sequence": None} | details,
            "usage": {"output_tokens": OUTPUT_TOKENS},
        },
        {"type": "message_stop"},
    ]
    return [anthropic_event(event) for event in events]


def openai_stream(say, model):
    def chunk(choices, **rest):
        head = {"id": "c1", "object": "chat.completion.chunk", "created": 0, "model": model}
        return openai_event(head | {"choices": choices} | rest)

    def delta(content, finish=None):
        return chunk([{"index": 0, "delta": content, "finish_reason": finish}])

    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return [
        delta({"role": "assistant", "content": None, "reasoning_content": THINKING}),
        ": ping\r\n\r\n",
        *(delta({"content": piece}) for piece in pieces(say.text)),
        delta({}, FINISH_REASONS[say.stop]),
        chunk([], usage=usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}),
        "data: [DONE]\r\n\r\n",
    ]


def objection(path, headers, body):
    anthropic = path == "/v1/messages"
    if not anthropic and path != "/v1/chat/completions":
        return Fail(404, "not_found_error", path)
    # Anthropic's newer SDKs send the key as a bearer token, and a local server needs none.
    key = headers.get("Authorization", "" if anthropic else KEY).removeprefix("Bearer ")
    if anthropic:
        key = headers.get("x-api-key", key)
    if key != KEY:
        return Fail(401, "authentication_error", f"invalid key {key}")
    faults = [name for name in ("model", "messages", "stream") if not body.get(name)]
    if headers["content-type"] != "application/json":
        faults.append("content-type")
    if anthropic:
        faults += [name for name in ("temperature", "top_p", "top_k", "thinking") if name in body]
        faults += ["max_tokens"] * ("max_tokens" not in body)
        faults += ["anthropic-version"] * (headers["anthropic-version"] not in VERSIONS)
        faults += [turn["role"] for turn in body.get("messages", []) if turn["role"] != "user"]
    return Fail(400, "invalid_request_error", f"bad or missing: {faults}") if faults else None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.close_connection = True
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(body)
        step = objection(self.path, self.headers, body) or self.server.next_step()
        if isinstance(step, Fail):
            text = json.dumps(error_body(step.type, step.message)).encode()
            headers = {"content-type": "application/json", "content-length": len(text)}
            self.start(step.status, headers | step.headers)
            self.wfile.write(text)
        else:
            self.stream(step, body["model"])

    def start(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, say, model):
        anthropic = self.path == "/v1/messages"
        events = (anthropic_stream if anthropic else openai_stream)(say, model)
        if say.fault:
            # All of the text has come by then, so only the missing ending tells.
            events = events[:-3]
        if say.fault.endswith("_error"):
            frame = anthropic_event if anthropic else openai_event
            events.append(frame(error_body(say.fault, "scripted failure")))
        self.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        data = "".join(events).encode()
        # Chunks end inside events, and inside characters.
        for at in range(0, len(data), 61):
            piece = data[at : at + 61]
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        if say.fault == "hang":
            self.server.hanging.set()
            self.server.closing.wait()
        elif say.fault != "drop":
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = list(script)
        self.requests = []
        self.hanging = threading.Event()
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": self.url + "/v1",
        }

    def next_step(self):
        if self.script:
            return self.script.pop(0)
        return Fail(400, "invalid_request_error", "the script has no more steps")

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
