"""Where tools are known to write, and where credentials lie. Paths are from the home folder."""

SYSTEM = ("/dev", "/proc", "/tmp", "/var/tmp", "/run/lock", "/var/folders")

# Each with the files that show a project to need it. It is then made if it is missing, as the tool would.
_NODE, _JVM = ("package.json",), ("pom.xml", "build.gradle", "build.gradle.kts", "build.sbt")
MADE = {
    ".npm": _NODE,
    "go/pkg": ("go.mod", "go.work"),
    ".cargo": ("Cargo.toml",),
    ".m2": ("pom.xml",),
    ".gradle": _JVM[1:3],
    ".local/share/uv/python": ("uv.lock",),
    ".local/share/hatch": ("hatch.toml",),
}
CACHES = (
    *MADE,
    *(".cache", "Library/Caches", "Library/Logs", ".ccache", ".rustup", ".config/go/telemetry"),
    *(".local/share/pnpm/store", ".local/state/pnpm", "Library/pnpm/store", ".pnpm-store"),
    *(".yarn/berry", ".bun/install/cache", ".node-gyp", ".config/configstore"),
    *(".local/share/virtualenv", ".local/share/virtualenvs", ".virtualenvs", ".local/state/pdm"),
    *(".ivy2", ".sbt", ".kotlin", ".konan", ".nuget", ".dotnet", ".local/share/NuGet", ".android"),
    *(".bundle/cache", ".hex", ".mix", ".cabal/packages", ".stack", ".julia", ".pub-cache", ".conan2"),
    *(".local/share/mise", ".local/state/mise", ".local/state/direnv", ".local/share/devenv"),
    *(".matplotlib", ".config/matplotlib", ".ipython", ".local/share/jupyter/runtime", "Library/Jupyter"),
    *(".keras", ".nv", ".triton", ".cupy", ".astropy", ".pytensor", "nltk_data", "scikit_learn_data"),
    *(".pki", ".local/share/pki", ".config/Cypress"),
)
XDG = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"}
# Variables that move one of these, or name an environment that a launcher brings up to date.
VARIABLES = (
    *("TMPDIR", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "CCACHE_DIR", "SCCACHE_DIR"),
    *("GOCACHE", "GOMODCACHE", "GOTMPDIR", "CARGO_HOME", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    *("RUSTUP_HOME", "npm_config_cache", "NPM_CONFIG_CACHE", "npm_config_store_dir", "COREPACK_HOME"),
    *("YARN_CACHE_FOLDER", "PLAYWRIGHT_BROWSERS_PATH", "DENO_DIR", "GRADLE_USER_HOME", "NUGET_PACKAGES"),
    *("UV_CACHE_DIR", "UV_PYTHON_INSTALL_DIR", "UV_PROJECT_ENVIRONMENT", "PIP_CACHE_DIR", "POETRY_CACHE_DIR"),
    *(
        "WORKON_HOME",
        "PRE_COMMIT_HOME",
        "MYPY_CACHE_DIR",
        "RUFF_CACHE_DIR",
        "NUMBA_CACHE_DIR",
        "MPLCONFIGDIR",
    ),
    *("HF_HOME", "HF_HUB_CACHE", "HF_DATASETS_CACHE", "TORCH_HOME"),
)
# In Cargo's home, what the person's own shell and builds would run.
CARGO_FIXED = ("bin", "env", "config", "config.toml")
CARGO_SECRETS = ("credentials", "credentials.toml")

CREDENTIALS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".vault-token", ".terraform.d/credentials.tfrc.json"),
    *(".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".pypirc"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".config/github-copilot"),
    *(".local/share/opencode/auth.json", ".mozilla", ".config/chromium", ".config/google-chrome"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
)
# Sockets that run a command outside for whoever asks. `{uid}` is the user's id.
TERMINALS = ("/tmp/tmux-{uid}", "/run/screen")
SESSION = tuple(f"/run/user/{{uid}}/{name}" for name in ("bus", "systemd", "gnupg", "keyring"))
# Root could go round everything else by these.
ROOTS_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger")
ROOTS_SOCKETS = ("/run/systemd/private", "/run/dbus")
