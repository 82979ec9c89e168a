"""The real command, through pygls's client."""

import asyncio
import json
import subprocess
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from typer.testing import CliRunner

from rulelang.cli import app
from rulelang.stdlib.fuzzy.hedges import HEDGES

FAN = """use "parts.model" as parts
fuzzy fan {
  input heat in 0..parts.top {
    low = triangle(0, 0, 40)
  }
  output speed in 0..100 {
    low = triangle(0, 20, 40)
    fast = triangle(60, 80, 100)
  }
  if heat is low then speed is low
}
"""


async def edit(folder):
    client, published = LanguageClient("test", "1"), asyncio.Queue()

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def receive(parameters):
        published.put_nowait(parameters)

    uri, parts = (folder / "fan.model").as_uri(), (folder / "parts.model").as_uri()
    document = types.TextDocumentIdentifier(uri)

    versions = [1]

    async def errors():
        while ((report := await published.get()).uri, report.version) != (uri, versions[-1]):
            pass
        return [each for each in report.diagnostics if each.severity == types.DiagnosticSeverity.Error]

    async def change(text):
        whole = types.TextDocumentContentChangeWholeDocument(text)
        versions.append(versions[-1] + 1)
        versioned = types.VersionedTextDocumentIdentifier(version=versions[-1], uri=uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(versioned, [whole]))
        return await errors()

    def start(uri, text):
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "rulelang", 1, text)))

    async def definition(*place):
        found = await client.text_document_definition_async(types.DefinitionParams(document, types.Position(*place)))
        return found.uri, found.range.start.line, found.range.start.character

    async def hover(*place):
        found = await client.text_document_hover_async(types.HoverParams(document, types.Position(*place)))
        return found.contents.value

    async def offers(*place):
        found = await client.text_document_completion_async(types.CompletionParams(document, types.Position(*place)))
        return {each.label for each in found}

    async def formatted():
        request = types.DocumentFormattingParams(document, types.FormattingOptions(2, True))
        return [each.new_text for each in await client.text_document_formatting_async(request)]

    await client.start_io(sys.executable, "-P", "-m", "rulelang", "lsp", "--stdio")
    try:
        await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        client.initialized(types.InitializedParams())
        start(uri, FAN)
        assert await errors() == []
        assert await definition(9, 14) == (uri, 3, 4)
        assert await definition(9, 32) == (uri, 6, 4)
        assert await definition(9, 6) == (uri, 2, 8)
        assert await definition(2, 26) == (parts, 0, 6)
        assert await hover(2, 26) == "const top = 40"
        assert (await hover(3, 12)).startswith("triangle(")
        assert {"heat", "triangle", "if"} <= await offers(9, 5)

        assert await change(FAN.replace("speed is low", "speed is "))
        assert await offers(9, 31) == {"low", "fast", "any", *HEDGES}
        assert await formatted() == []

        [error] = await change('const a = 1\r\nshow "😀", b, a\r\n')
        assert error.range == types.Range(types.Position(1, 11), types.Position(1, 12))  # the face is two units
        assert await definition(1, 14) == (uri, 0, 6)

        assert await change("extern f(x)\r\nconst  a=f(1)\r\n") == []  # running it would fail: `f` is unbound
        assert await formatted() == ["extern f(x)\r\nconst a = f(1)\r\n"]

        untitled = "untitled:Untitled-1"
        start(untitled, FAN.partition("\n")[2].replace("parts.top", "50"))
        while not ((report := await published.get()).uri == untitled and report.diagnostics):
            pass
        assert any(each.message.startswith("No rule fires for `speed`") for each in report.diagnostics)

        assert await change("\n" + FAN) == []
        assert await definition(1, 7) == (parts, 0, 0)
        start(parts, "const top = nothing\n")
        while not (found := await errors()):  # a slow proof publishes twice
            pass
        error = found[0]
        assert error.range.start.line == 1
        assert "parts.model:1:13" in error.message
    finally:
        await asyncio.wait_for(client.shutdown_async(None), 10)
        client.exit(None)
        await client.stop()


def test_an_editor_gets_every_service(tmp_path):
    folder = tmp_path.resolve() / "my modèls"
    folder.mkdir()
    (folder / "parts.model").write_text("const top = 40\n")
    asyncio.run(asyncio.wait_for(edit(folder), 25))


@pytest.mark.parametrize(("methods", "status"), [(["initialize", "shutdown"], 0), (["initialize"], 1)])
def test_it_ends_quietly_with_the_status_that_the_protocol_asks_for(methods, status):
    requests = [{"id": at, "method": each} for at, each in enumerate(methods)]
    requests[0]["params"] = {"capabilities": {}}
    texts = [json.dumps({"jsonrpc": "2.0", **each}) for each in [*requests, {"method": "exit"}]]
    sent = "".join(f"Content-Length: {len(text)}\r\n\r\n{text}" for text in texts).encode()
    done = subprocess.run([sys.executable, "-P", "-m", "rulelang", "lsp"], input=sent, check=False, capture_output=True)
    assert (done.returncode, done.stderr, done.stdout.count(b'"result"')) == (status, b"", len(methods))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    done = CliRunner().invoke(app, ["lsp"])
    assert done.exit_code == 1
    assert 'pip install "rulelang[lsp]"' in done.stderr
