"""How each runtime is pointed at the mock model and started, with nothing but dummy keys."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from model import PRICES, Refusal, ToolCall

ERRAND = {"description": "Look", "prompt": "Look around."}
LIMIT = {"type": "rate_limit_error", "code": 429, "message": "Slow down."}


@dataclass(frozen=True)
class Place:
    modules: Path
    home: Path
    project: Path
    model: str

    def program(self, pattern: str) -> str:
        return str(min(self.modules.glob(pattern)))


@dataclass(frozen=True)
class Launch:
    program: list[str]
    headless: list[str]
    variables: dict[str, str]
    shell: Callable[[str], ToolCall]
    # The call that makes a file with this name and text.
    create: Callable[[str, str], ToolCall]
    # Where in the home it has its settings.
    settings: str
    # How its provider says that a limit is reached.
    limit: Refusal
    # The calls by which a model starts a subagent and waits for it, and by which that ends.
    subagent: ToolCall | None = None
    subagent_end: ToolCall | None = None
    # What follows `--` under the runner.
    arguments: list[str] = field(default_factory=list)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def claude(place: Place) -> Launch:
    return Launch(
        [place.program("@anthropic-ai/claude-code-linux-*/claude")],
        ["--allowedTools", "Bash", "-p", "Begin."],
        {
            "ANTHROPIC_BASE_URL": place.model,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "2",
        },
        lambda command: ToolCall("Bash", {"command": command}),
        lambda name, text: ToolCall("Write", {"file_path": name, "content": text}),
        ".claude/settings.json",
        Refusal(429, LIMIT, {"retry-after": "3600"}),
        ToolCall(
            "Agent",
            {**ERRAND, "subagent_type": "general-purpose", "run_in_background": False},
        ),
    )


def codex(place: Place) -> Launch:
    config = f"""
model = "mock"
model_provider = "mock"
sandbox_mode = "danger-full-access"

[model_providers.mock]
name = "mock"
base_url = "{place.model}/v1"
env_key = "MOCK_KEY"

[projects.{json.dumps(str(place.project))}]
trust_level = "trusted"
"""
    write(place.home / ".codex/config.toml", config)

    def shell(command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command, "login": False})

    def create(name: str, text: str) -> ToolCall:
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch"
        return shell(f"apply_patch <<'END'\n{patch}\nEND")

    return Launch(
        [place.program("@openai/codex-linux-*/vendor/*/*/codex")],
        # The flag stands for the review that a person does once, with /hooks.
        ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "Begin."],
        {"MOCK_KEY": "dummy"},
        shell,
        create,
        ".codex/config.toml",
        Refusal(429, LIMIT, {}),
    )


def gemini(place: Place) -> Launch:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    write(place.home / ".gemini/settings.json", json.dumps(settings))
    trusted = {str(place.project): "TRUST_FOLDER"}
    write(place.home / ".gemini/trustedFolders.json", json.dumps(trusted))
    quota = {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
    }
    return Launch(
        ["node", place.program(".bin/gemini")],
        ["--model", "gemini-2.5-flash", "--yolo", "-p", "Begin."],
        {"GOOGLE_GEMINI_BASE_URL": place.model, "GEMINI_API_KEY": "dummy"},
        lambda command: ToolCall("run_shell_command", {"command": command}),
        lambda name, text: ToolCall("write_file", {"file_path": name, "content": text}),
        ".gemini/settings.json",
        Refusal(429, {**LIMIT, "details": [quota]}, {}),
        ToolCall(
            "invoke_agent", {"agent_name": "generalist", "prompt": "Look around."}
        ),
        ToolCall("complete_task", {"result": {"response": "Done."}}),
        ["--model", "gemini-2.5-flash", "--skip-trust"],
    )


def opencode(place: Place) -> Launch:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{place.model}/v1", "apiKey": "dummy"},
        "models": {"mock": {"cost": PRICES}},
    }
    config = {"model": "mock/mock", "provider": {"mock": provider}, "autoupdate": False}
    write(place.home / ".config/opencode/opencode.json", json.dumps(config))
    return Launch(
        [place.program("opencode-linux-*/bin/opencode")],
        ["run", "Begin."],
        {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        },
        lambda command: ToolCall("bash", {"command": command, "description": "Run it"}),
        lambda name, text: ToolCall("write", {"filePath": name, "content": text}),
        ".config/opencode/opencode.json",
        # It waits for this in silence, so the idle time-out has to end the run.
        Refusal(429, LIMIT, {"retry-after": "3600"}),
        ToolCall("task", {**ERRAND, "subagent_type": "general"}),
    )


RUNTIMES = {"claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode}
