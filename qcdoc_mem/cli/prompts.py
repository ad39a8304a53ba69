"""The `prompts` subcommands."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from qcdoc_mem.cli import render
from qcdoc_mem.cli.ingest import read_files
from qcdoc_mem.cli.options import common_options, ignoring
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console import command
from qcdoc_mem.console.terminal import style
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.extraction.token_budget import count_request_tokens
from qcdoc_mem.prompts.bundled import prompts_folder
from qcdoc_mem.prompts.loading import check_prompt_sets
from qcdoc_mem.prompts.overrides import (
    AGENTS_FOLDER,
    CASES_FOLDER,
    PATTERN_KINDS,
    PATTERNS_FOLDER,
    PROMPT_FILES,
    is_prompt_folder,
)
from qcdoc_mem.service import arguments

_SAMPLE = [{"role": "user", "content": "I'm vegetarian. What should I cook tonight?"}]


@click.group(context_settings=command.CONTEXT_SETTINGS)
def prompts() -> None:
    """Copy, check and preview what the extractor is told."""


@prompts.command()
@click.argument("folder", metavar="DIR", type=Path)
@ignoring("user", "agent", "data_dir", "config")
@common_options
def eject(folder: Path, as_json: bool) -> None:
    """Copy the bundled prompts, patterns and cases into DIR. A file that is already there is left alone."""
    written, kept = [], []
    try:
        for source in sorted(filter(Path.is_file, prompts_folder().rglob("*"))):
            name = source.relative_to(prompts_folder())
            if (target := folder.expanduser() / name).exists():
                kept.append(name.as_posix())
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(source.read_bytes())
                written.append(name.as_posix())
    except OSError as error:
        kind = InvalidRequestError if isinstance(error, FileExistsError | NotADirectoryError) else BackendError
        raise kind(f"cannot write {error.filename}: {error.strerror}") from None
    left = f", and left {len(kept)} that were already there" if kept else ""
    advice = (
        f"Wrote {render.count(len(written), 'file')} to {folder}{left}.\n"
        "Start with guidance.md or categories.yaml, and delete what you do not change, so that upgrades reach it.\n"
        f"Then compare with `qcdoc-mem eval --prompts bundled --prompts {folder}`, and set prompts_dir."
    )
    click.echo(json.dumps({"written": written, "kept": kept}, indent=2) if as_json else advice)


@prompts.command()
@click.argument("folder", metavar="DIR", type=Path)
@ignoring("user", "agent", "data_dir", "config")
@common_options
def check(folder: Path, as_json: bool) -> None:
    """Check a prompts_dir, or a patterns_dir, as start-up would. Exits 2 and names each fault's file and line."""
    folder = folder.expanduser()
    kinds = (path for pattern in ("*", f"{AGENTS_FOLDER}/*/*") for path in folder.glob(pattern))
    names = {path.name.lower() for path in kinds}
    only_patterns = bool(names & {*PATTERN_KINDS}) and not names & {*PROMPT_FILES, PATTERNS_FOLDER, CASES_FOLDER}
    setting = "patterns_dir" if only_patterns else "prompts_dir"
    playbooks, problems = check_prompt_sets(*((None, folder) if only_patterns else (folder, None)))
    if problems:
        if as_json:
            click.echo(json.dumps({"ok": False, "problems": problems}, ensure_ascii=False, indent=2))
        for problem in problems[:-1]:
            click.echo(f"Error: {problem}", err=True)
        raise InvalidRequestError(problems[-1])
    found = [
        {"agent": agent, "prompt_version": each.version, "changed": sorted(each.overrides)}
        for agent, each in playbooks.items()
    ]
    lines = (
        f"{f'Agent {agent}' if agent else 'All agents'}: prompt version {each.version}, "
        f"changing {', '.join(sorted(each.overrides)) or 'nothing'}."
        for agent, each in playbooks.items()
    )
    result = {"ok": True, "problems": [], "setting": setting, "prompts": found}
    click.echo(json.dumps(result, indent=2) if as_json else "\n".join([f"Sound as a {setting}.", *lines]))


@prompts.command()
@click.argument("file", required=False)
@click.option("--prompts", "prompts_dir", metavar="DIR", help="A prompt folder.  [default: prompts_dir]")
@click.option("--at", metavar="DATE", help="When the messages without a timestamp were written.  [default: now]")
@with_session
def show(session: Session, file: str | None, at: str | None) -> None:
    """Print what a model would be sent for the conversation in FILE (or a sample), with token counts."""
    if file and is_prompt_folder(Path(file)):
        raise InvalidRequestError(f"FILE is a conversation; for a prompt folder, use --prompts {file}")
    engine, caller = session.engine("prompts show")
    conversations = (
        read_files([file], arguments.parse_time(at, "--at"), again=False) if file else [Conversation(_SAMPLE)]
    )
    calls = []
    for question in (
        each for conversation in conversations for each in engine.extraction.intake.model_requests(caller, conversation)
    ):
        sent = engine.extraction.model.prepare(question)
        tokens = count_request_tokens(sent)
        parts = {"system": sent.system, "request": sent.request, "schema": sent.schema}
        calls.append({**parts, "structured_output": sent.method, "tokens": tokens | {"total": sum(tokens.values())}})
    result = {
        "prompt_version": engine.prompt_set(caller.agent_name).version,
        "extractor": engine.extractor,
        "calls": calls,
    }
    session.show(result, lambda _: "\n".join(_lines(result)))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    for number, call in enumerate(result["calls"], 1):
        for part in ("system", "request", "schema"):
            if text := call[part]:
                title = f"{part} ({call['structured_output']})" if part == "schema" else part
                yield style(f"===== call {number}, {title}: {call['tokens'][part]:,} tokens =====", bold=True)
                yield json.dumps(text, ensure_ascii=False) if part == "schema" else text
    total = sum(call["tokens"]["total"] for call in result["calls"])
    calls = render.count(len(result["calls"]), "model call")
    yield style(f"===== {calls}, {total:,} tokens, prompt version {result['prompt_version']} =====", bold=True)
    if result["extractor"] != "model":
        yield "No model is in use, so this is not being sent."
