"""The real coding clients, pinned, run headless against the scripted model.

Only these installs are ever run, with a throw-away HOME and an environment built from nothing.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.scripted_model import Call
from wikitrace.store.lock import file_lock

CACHE = Path(tempfile.gettempdir()) / f"wikitrace-test-clients-{getattr(os, 'getuid', str)()}"
NODE = "node@22.20.0"  # from npm, where the machine's own is too old
OLDEST_NODE = 20


def install(package, program):
    """Once for a machine. Returns the program's path."""
    CACHE.mkdir(mode=0o700, exist_ok=True)
    assert CACHE.stat().st_uid == os.getuid(), f"{CACHE} is someone else's; set TMPDIR"
    folder = CACHE / package.replace("/", "-")
    with file_lock(CACHE / f"{folder.name}.lock", 1200):
        if not (folder / "installed").exists():
            command = ["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, package]
            done = subprocess.run(command, capture_output=True, text=True, timeout=900)
            assert done.returncode == 0, done.stderr
            (folder / "installed").touch()
    return folder / "node_modules/.bin" / program


def node():
    assert shutil.which("node") and shutil.which("npm"), "the real clients come from npm: install Node.js"
    version = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    return shutil.which("node") if int(version[1:].split(".")[0]) >= OLDEST_NODE else install(NODE, "node")


class Client:
    def __init__(self, folder, project, model):
        self.project, self.model, self.home = project, model, folder / "home"
        programs = folder / "bin"
        programs.mkdir()
        (programs / "node").symlink_to(node())
        self.path = programs / self.program
        self.path.symlink_to(install(self.package, self.program))
        for name in ("wt", "wikitrace"):
            (programs / name).symlink_to(Path(sys.executable).with_name(name))
        (programs / "python3").symlink_to(os.path.realpath(sys.executable))
        (programs / "git").symlink_to(shutil.which("git"))
        self.environment = {"HOME": str(self.home), "PATH": f"{programs}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        # A login shell sets its own PATH, as a user's profile does.
        (self.home / ".profile").write_text(f'PATH="{programs}:$PATH"\n')
        self.configure()

    def start(self, *command, code=0):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def wt(self, *arguments, code=0):
        return json.loads(self.start(self.path.with_name("wt"), *arguments, "--json", code=code))

    def session(self, prompt, *turns, **options):
        """Returns what the model was sent at each turn."""
        self.model.play(*turns)
        self.start(self.path, *self.arguments(prompt, **options))
        assert not self.model.turns, "the client stopped before the script did"
        return [self.model.heard(index) for index in range(len(self.model.requests))]

    def write(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)


class ClaudeCode(Client):
    host, package, program = "claude-code", "@anthropic-ai/claude-code@2.1.358", "claude"

    def configure(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def arguments(self, prompt, resume=False, strict=False):
        """With `strict`, only the project's own rules allow anything."""
        leave = [] if strict else ["--allowedTools", "Bash"]
        return ["-p", prompt, "--permission-mode", "default", *leave, *["--continue"] * resume]

    def shell(self, command):
        return Call("Bash", {"command": command, "description": "Run a command"})

    def mcp(self, tool, given):
        return Call(f"mcp__wikitrace__{tool}", given)

    def delegate(self, task):
        return Call("Agent", {"description": "Help", "prompt": task, "subagent_type": "general-purpose"})


class Codex(Client):
    host, package, program = "codex", "@openai/codex@0.177.3", "codex"

    def configure(self):
        self.environment["SCRIPTED_KEY"] = "dummy"
        self.write(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features = {{ plugins = false, apps = false }}
            # Or the sandbox puts an empty .git in /tmp, which other tests would take for their project's.
            sandbox_workspace_write.exclude_slash_tmp = true
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}/v1"
            wire_api = "responses"
            env_key = "SCRIPTED_KEY"
            [projects."{self.project}"]
            trust_level = "trusted"
            """,
        )

    def arguments(self, prompt, resume=False, strict=False, trust_all=True):
        """With `strict`, the sandbox lets nothing be written."""
        sandbox = "read-only" if strict else "workspace-write"
        trust = ["--dangerously-bypass-hook-trust"] * trust_all  # stands for a person's yes under /hooks
        return ["exec", "-s", sandbox, *trust, *["resume", "--last"] * resume, prompt]

    def approve(self, wanted):
        """Record a yes for some hooks, as /hooks does."""
        asks = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [self.path, "app-server"], cwd=self.project, env=self.environment, **pipes
        ) as app:
            print(*map(json.dumps, asks), sep="\n", file=app.stdin, flush=True)
            listed = next(reply for reply in map(json.loads, app.stdout) if reply.get("id") == 2)
        with open(self.home / ".codex/config.toml", "a") as settings:
            for hook in listed["result"]["data"][0]["hooks"]:
                if hook["trustStatus"] == "untrusted" and wanted(hook["eventName"]):
                    settings.write(
                        f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
                    )

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def mcp(self, tool, given):
        return Call(tool, given, "mcp__wikitrace")

    def delegate(self, task):
        return Call("spawn_agent", {"message": task}, "multi_agent_v1")


class Gemini(Client):
    host, package, program = "gemini", "@google/gemini-cli@0.72.0", "gemini"

    def configure(self):
        self.environment |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", json.dumps(settings))

    def arguments(self, prompt, resume=False, strict=False):
        approval = ["--approval-mode", "default" if strict else "yolo"]
        return ["-p", prompt, "-m", "gemini-2.5-pro", *approval, *["--resume", "latest"] * resume]

    def shell(self, command):
        return Call("run_shell_command", {"command": command, "description": "Run a command"})

    def mcp(self, tool, given):
        return Call(f"mcp_wikitrace_{tool}", given)

    def delegate(self, task):
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": task})


class OpenCode(Client):
    host, package, program = "opencode", "opencode-ai@1.19.5", "opencode"

    def configure(self):
        for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.environment[f"OPENCODE_DISABLE_{name}"] = "1"
        self.environment["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": 200_000, "output": 4000}}},
        }
        settings = {"provider": {"scripted": provider}, "model": "scripted/m"}
        self.write(".config/opencode/opencode.json", json.dumps(settings))

    def arguments(self, prompt, resume=False, strict=False):
        return ["run", *["--continue"] * resume, prompt]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def mcp(self, tool, given):
        return Call(f"wikitrace_{tool}", given)

    def delegate(self, task):
        return Call("task", {"description": "Help", "prompt": task, "subagent_type": "general"})


class OpenCode2(OpenCode):
    package = "@opencode/cli@2.2.5"

    def arguments(self, prompt, resume=False, strict=False):
        """Without --standalone, it would leave a server running."""
        return ["run", "--standalone", *["--continue"] * resume, prompt]

    def shell(self, command):
        return Call("shell", {"command": command})

    def mcp(self, tool, given):
        return Call("execute", {"code": f"return await tools.wikitrace.{tool}({json.dumps(given)})"})

    def delegate(self, task):
        return Call("subagent", {"description": "Help", "prompt": task, "agent": "general"})


class Copilot(Client):
    host, package, program = "copilot", "@github/copilot@1.0.102", "copilot"

    def configure(self):
        self.environment |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "m",
        }
        self.write(".copilot/config.json", json.dumps({"trustedFolders": [str(self.project)]}))

    def arguments(self, prompt, resume=False, strict=False):
        return ["-p", prompt, *["--allow-all-tools"] * (not strict), *["--continue"] * resume]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def mcp(self, tool, given):
        return Call(f"wikitrace-{tool}", given)

    def delegate(self, task):
        given = {"name": "help", "description": "Help", "prompt": task, "agent_type": "general-purpose"}
        return Call("task", given)
