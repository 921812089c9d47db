"""The providers' own SDKs read the loopback model server as the tests mean it to be read."""

import importlib
import site

import pytest
from model_server import INPUT_TOKENS, KEY, OUTPUT_TOKENS, THINKING, Fail, ModelServer, Say
from pip_tools import installed, site_packages

TEXT = "Faster — and the same ✓\n```python\nx = 1\n```\n"
QUESTION = {"model": "any", "messages": [{"role": "user", "content": "hello"}]}


@pytest.fixture(scope="module", autouse=True)
def sdks():
    # This SDK speaks the version of the API that kernelgate does, 2023-06-01.
    site.addsitedir(site_packages(installed("sdks", "anthropic==0.121.*", "openai==3.76.*")))


@pytest.fixture
def anthropic():
    return importlib.import_module("anthropic")


@pytest.fixture
def openai():
    return importlib.import_module("openai")


def ask_anthropic(anthropic, server, key=KEY, retries=0, **options):
    client = anthropic.Anthropic(base_url=server.url, api_key=key, max_retries=retries)
    with client.messages.stream(**QUESTION, max_tokens=64000, system="s", **options) as stream:
        return stream.get_final_message()


def ask_openai(openai, server):
    client = openai.OpenAI(base_url=server.url + "/v1", api_key=KEY, max_retries=0)
    return list(client.chat.completions.create(**QUESTION, stream=True))


@pytest.mark.parametrize("stop", ["end_turn", "max_tokens", "refusal"])
def test_anthropic_sdk_reads_thinking_text_ending_and_usage(anthropic, stop):
    with ModelServer(Say(TEXT, stop)) as server:
        message = ask_anthropic(anthropic, server, output_config={"effort": "high"})
    thinking, text = message.content
    assert (thinking.thinking, text.text, message.stop_reason) == (THINKING, TEXT, stop)
    usage = message.usage
    assert (usage.input_tokens, usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)


def test_anthropic_sdk_retries_what_is_passing(anthropic):
    script = Fail(429, "rate_limit_error"), Fail(529, "overloaded_error"), Say(TEXT)
    with ModelServer(*script) as server:
        assert ask_anthropic(anthropic, server, retries=2).content[1].text == TEXT
    assert len(server.requests) == 3


def test_anthropic_sdk_sees_the_failures(anthropic):
    with ModelServer(Say(TEXT, fault="overloaded_error"), Say(TEXT, fault="cut")) as server:
        with pytest.raises(anthropic.AuthenticationError):
            ask_anthropic(anthropic, server, key="wrong")
        with pytest.raises(anthropic.BadRequestError, match="temperature"):
            ask_anthropic(anthropic, server, extra_body={"temperature": 0})
        with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
            ask_anthropic(anthropic, server)
        assert ask_anthropic(anthropic, server).stop_reason is None


def test_openai_sdk_reads_text_ending_usage_and_errors(openai):
    with ModelServer(Say(TEXT, "max_tokens"), Say(TEXT, fault="server_error")) as server:
        *chunks, last = ask_openai(openai, server)
        with pytest.raises(openai.APIError, match="scripted failure"):
            ask_openai(openai, server)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == TEXT
    assert chunks[-1].choices[0].finish_reason == "length"
    assert last.usage.completion_tokens == OUTPUT_TOKENS
