from raebyesd.checks import installed
from raebyesd.checks.model import Check


def test_node_packages_are_known_by_name_and_version(tmp_path):
    manifests = {
        "node_modules/left-pad": '{"version": "1.3.0"}',
        "node_modules/@types/node": '{"version": "20.1.0"}',
        "node_modules/.pnpm/ms@2/node_modules/ms": '{"version": "2.1.3"}',
        "node_modules/torn": '{"vers',
        "packages/ours": '{"version": "0.1.0"}',
    }
    for folder, text in manifests.items():
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "package.json").write_text(text)
    (tmp_path / "node_modules/ms").symlink_to(".pnpm/ms@2/node_modules/ms")
    (tmp_path / "node_modules/ours").symlink_to("../packages/ours")
    folders = installed.likely_folders(Check(name="js", command="npm test", runner="vitest"), tmp_path)
    assert dict(installed.packages(folders)).keys() == {"left_pad-1.3.0", "types/node-20.1.0", "ms-2.1.3"}
