"""The `prompts` commands: `eject`, `check` and `show`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from qcdoc_mem.cli.conversation_files import read_into_spool
from qcdoc_mem.cli.formatting import bold, format_count
from qcdoc_mem.cli.options import common_options, ignore_options
from qcdoc_mem.cli.session import Session, print_json, with_session
from qcdoc_mem.console import command
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.extraction.token_budget import count_request_tokens
from qcdoc_mem.formats.chats.spool import open_spool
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
from qcdoc_mem.providers.model import PreparedRequest
from qcdoc_mem.service import arguments

_SAMPLE_MESSAGES = [{"role": "user", "content": "I'm vegetarian. What should I cook tonight?"}]


@click.group(context_settings=command.CONTEXT_SETTINGS)
def prompts() -> None:
    """Copy, check and preview the extractor's prompts."""


@prompts.command()
@click.argument("folder", metavar="DIR", type=Path)
@ignore_options("user", "agent", "data_dir", "config")
@common_options
def eject(folder: Path, as_json: bool) -> None:
    """Copy the bundled prompts, patterns and cases into DIR. A file that is already there is left alone."""
    written_names = []
    kept_names = []
    try:
        for source in sorted(prompts_folder().rglob("*")):
            if not source.is_file():
                continue
            name = source.relative_to(prompts_folder())
            target = folder.expanduser() / name
            if target.exists():
                kept_names.append(name.as_posix())
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(source.read_bytes())
                written_names.append(name.as_posix())
    except (FileExistsError, NotADirectoryError) as error:
        raise InvalidRequestError(f"cannot write {error.filename}: {error.strerror}") from None
    except OSError as error:
        raise BackendError(f"cannot write {error.filename}: {error.strerror}") from None

    if as_json:
        click.echo(json.dumps({"written": written_names, "kept": kept_names}, indent=2))
        return
    headline = f"Wrote {format_count(len(written_names), 'file')} to {folder}"
    if kept_names:
        headline += f", and left {len(kept_names)} that were already there"
    click.echo(
        f"{headline}.\n"
        "Start with guidance.md or categories.yaml. Delete files that you do not change, so that they get upgrades.\n"
        f"Then compare with `qcdoc-mem eval --prompts bundled --prompts {folder}`, and set prompts_dir."
    )


@prompts.command()
@click.argument("folder", metavar="DIR", type=Path)
@ignore_options("user", "agent", "data_dir", "config")
@common_options
def check(folder: Path, as_json: bool) -> None:
    """Check a prompts_dir or a patterns_dir, as start-up would. Exits with 2 and gives each error's file and line."""
    folder = folder.expanduser()
    if _contains_only_patterns(folder):
        setting = "patterns_dir"
        prompt_sets, problems = check_prompt_sets(prompts_dir=None, patterns_dir=folder)
    else:
        setting = "prompts_dir"
        prompt_sets, problems = check_prompt_sets(prompts_dir=folder, patterns_dir=None)

    if problems:
        if as_json:
            print_json({"ok": False, "problems": problems})
        for problem in problems[:-1]:
            click.echo(f"Error: {problem}", err=True)
        raise InvalidRequestError(problems[-1])  # This prints the last one in the same form, and sets the exit code.

    entries = []
    lines = [f"Valid as a {setting}."]
    for agent, prompt_set in prompt_sets.items():
        changed_files = sorted(prompt_set.overrides)
        entries.append({"agent": agent, "prompt_version": prompt_set.version, "changed": changed_files})
        label = f"Agent {agent}" if agent else "All agents"
        lines.append(f"{label}: prompt version {prompt_set.version}, changing {', '.join(changed_files) or 'nothing'}.")
    if as_json:
        click.echo(json.dumps({"ok": True, "problems": [], "setting": setting, "prompts": entries}, indent=2))
    else:
        click.echo("\n".join(lines))


def _contains_only_patterns(folder: Path) -> bool:
    """Tell whether a folder is laid out as a patterns_dir rather than as a prompts_dir."""
    paths = [*folder.glob("*"), *folder.glob(f"{AGENTS_FOLDER}/*/*")]
    names = {path.name.lower() for path in paths}
    has_patterns = not names.isdisjoint(PATTERN_KINDS)
    has_prompts = not names.isdisjoint([*PROMPT_FILES, PATTERNS_FOLDER, CASES_FOLDER])
    return has_patterns and not has_prompts


@prompts.command()
@click.argument("file", required=False)
@click.option("--prompts", "prompts_dir", metavar="DIR", help="A prompt folder.  [default: prompts_dir]")
@click.option(
    "--at", metavar="DATE", help="When the messages without a timestamp were written.  [default: the file's date]"
)
@with_session
def show(session: Session, file: str | None, at: str | None) -> None:
    """Print what a model would be sent for the conversation in FILE (or a sample), with token counts."""
    if file and is_prompt_folder(Path(file)):
        raise InvalidRequestError(f"FILE is a conversation; for a prompt folder, use --prompts {file}")
    engine, caller = session.engine_and_caller("prompts show")
    calls = []
    for conversation in _read_conversations(file, at):
        for request in engine.extraction.intake.model_requests(caller, conversation):
            calls.append(_describe_call(engine.extraction.model.prepare(request)))
    result = {
        "prompt_version": engine.prompt_set(caller.agent_name).version,
        "extractor": engine.extractor,
        "calls": calls,
    }
    session.print_result(result, _format_calls)


def _read_conversations(file: str | None, at: str | None) -> list[Conversation]:
    if not file:
        return [Conversation(_SAMPLE_MESSAGES)]
    with open_spool(arguments.parse_time(at, "--at"), again=False) as spool:
        read_into_spool([file], spool)
        return list(spool)


def _describe_call(request: PreparedRequest) -> dict[str, Any]:
    tokens = count_request_tokens(request)
    return {
        "system": request.system,
        "request": request.request,
        "schema": request.schema,
        "structured_output": request.method,
        "tokens": {**tokens, "total": sum(tokens.values())},
    }


def _format_calls(result: Mapping[str, Any]) -> str:
    lines = []
    total_tokens = 0
    for number, call in enumerate(result["calls"], 1):
        tokens = call["tokens"]
        total_tokens += tokens["total"]
        for part in ("system", "request"):
            if call[part]:
                lines.append(_format_heading(f"call {number}, {part}: {tokens[part]:,} tokens"))
                lines.append(call[part])
        if call["schema"]:
            method = call["structured_output"]
            lines.append(_format_heading(f"call {number}, schema ({method}): {tokens['schema']:,} tokens"))
            lines.append(json.dumps(call["schema"], ensure_ascii=False))

    calls = format_count(len(result["calls"]), "model call")
    lines.append(_format_heading(f"{calls}, {total_tokens:,} tokens, prompt version {result['prompt_version']}"))
    if result["extractor"] != "model":
        lines.append("No model is in use, so this is not being sent.")
    return "\n".join(lines)


def _format_heading(text: str) -> str:
    return bold(f"===== {text} =====")
