import json
import shutil
import subprocess
from pathlib import Path

import pytest

from raebyesd.ledger import journal

SDK = Path(__file__).parents[2] / "sdk/js"
TSC = SDK / "node_modules/.bin/tsc"
VECTORS = Path(__file__).with_name("vectors.json")

pytestmark = pytest.mark.skipif(not TSC.exists(), reason="tsc is not installed: make tools")


def run(*argv, cwd):
    return subprocess.run(argv, cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """A project that installed the packed SDK."""
    folder = tmp_path_factory.mktemp("node")
    source = shutil.copytree(SDK, folder / "sdk", ignore=shutil.ignore_patterns("node_modules", "dist"))
    (source / "node_modules").symlink_to(SDK / "node_modules")
    (folder / "package.json").write_text("{}")
    packed = run("npm", "pack", "--silent", cwd=source)
    assert packed.returncode == 0, packed.stdout + packed.stderr
    assert run("npm", "install", "--offline", "--no-audit", *source.glob("*.tgz"), cwd=folder).returncode == 0
    return folder


def node(code, cwd):
    return run(
        "node", "--input-type=module", "-e", f'import {{ Raebyes, variance }} from "raebyes";{code}', cwd=cwd
    )


def test_the_vectors(user):
    code = f"""
        const revive = (_, each) => /^(NaN|-?Infinity)$/.test(each) && each.trim ? Number(each) : each;
        const vectors = JSON.parse({json.dumps(VECTORS.read_text())}, revive);
        console.log(JSON.stringify(vectors.map((each) => variance(each.value, each))));"""
    for vector, report in zip(
        json.loads(VECTORS.read_text()), json.loads(node(code, user).stdout), strict=True
    ):
        assert [[each["code"], each["path"]] for each in report["breaches"]] == vector.get("breaches", [])
        assert "variances" not in vector or report["variances"] == pytest.approx(vector["variances"])


@pytest.mark.parametrize(
    ("function", "options", "said"),
    [
        ("() => Float64Array.from({ length: 100 }, (_, i) => 1e9 + i / 10)", "", ""),
        ("() => new Promise((done) => setTimeout(done, 20, [1, 2]))", "minExecutionTimeMs: 10", ""),
        ("() => [1, 0.37]", "minExecutionTimeMs: 1e6", "ERR_TOO_FAST"),
        ("async () => ({ u: new Float32Array(9), steps: 40 })", "", "result.u is flat"),
        ("() => new Map([['a', [{ u: [1, NaN] }]]])", "", "result.a[0].u[1] is NaN"),
        ("() => 3", "invariants: [(n) => n > 4]", "ERR_BROKEN_INVARIANT"),
    ],
)
def test_a_spasm_cannot_be_caught(user, function, options, said):
    call = f"new Raebyes().enforced({function}, {{ id: 'heat', {options} }})()"
    done = node(f"process.exit = () => {{}}; try {{ await {call} }} catch {{ console.log('caught') }}", user)
    assert (done.returncode, done.stdout) == (137 if said else 0, "")
    assert said in done.stderr


def test_a_misspelt_setting_is_refused(user):
    code = """for (const [own, options] of [[{ Mode: "WARN" }, {}], [{}, { id: "a", min_variance: 5 }]])
        try { new Raebyes(own).enforced(() => 1, options) } catch (error) { console.log(error.message) }"""
    said = [line.partition(".")[0] for line in node(code, user).stdout.splitlines()]
    assert said == ["Raebyes has no setting Mode", "enforced has no setting min_variance"]


def test_the_types_serve_esm_and_commonjs(user):
    for name in ("use.mts", "use.cts"):
        (user / name).write_text("""import { Raebyes } from "raebyes";
            const raw = async (n: number) => [n];
            const solve = new Raebyes().enforced(raw, { id: "a", invariants: [(u) => u[0]] });
            export const u: Promise<number[]> = solve(1);
            // @ts-expect-error
            solve("1");""")
    done = run(TSC, "--strict", "--module", "node16", "use.mts", "use.cts", cwd=user)
    assert done.returncode == 0, done.stdout
    assert run("node", "use.cjs", cwd=user).returncode == 0


def test_the_client_and_a_breach_reach_the_daemon(user, new_project):
    shop = new_project(name="café " * 9).govern()
    done = node(
        f"""const guard = new Raebyes({{ workspaceDir: {json.dumps(str(shop.root))}, mode: "WARN" }});
        guard.enforced(() => [1, 1], {{ id: "heat" }})();
        console.log((await guard.client.status()).pid, (await guard.client.verifyTurn()).verdict);""",
        user,
    )
    assert done.stdout == f"{shop.status().pid} unchanged\n", done.stderr
    assert "EnforcedWarning" in done.stderr
    assert "enforced" in [each.kind for each in journal.read(Path(shop.status().store))]
