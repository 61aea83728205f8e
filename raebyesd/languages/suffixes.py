"""Files told apart by their names alone."""

CODE = (".py", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".go", ".rs")
# What a runner or a build reads to decide what to run.
SETTINGS = (
    *(".pth", ".ini", ".cfg", ".toml", ".mk", ".sh", "go.mod", "go.work", "package.json"),
    *("jest.config.json", ".mocharc.json", ".mocharc.jsonc", ".mocharc.yml", ".mocharc.yaml"),
)
