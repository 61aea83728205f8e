"""Who depends on whom in JavaScript, TypeScript, Go and Rust, and which tests a change there can reach."""

import pytest

from raebyesd.imports.graph import graph_of
from raebyesd.imports.reach import affected_tests
from raebyesd.trees import Change, Tree


def tree(files):
    return Tree.of({path: text.encode() for path, text in files.items()})


def dependents(files, path):
    return set(graph_of(tree(files)).dependents(path))


def affected(files, path):
    return affected_tests(Change(tree(files), tree(files | {path: files[path] + "\n// more\n"})))


MONEY = "src/money/vat.ts"
SHOP = {
    "package.json": '{"imports": {"#m/*": "./src/money/*.js"}, "devDependencies": {"vitest": "3"}}',
    "tsconfig.json": '{"extends": "./tsconfig.base", /* why */ "include": ["src/**/*",],}',
    "tsconfig.base.json": '{"compilerOptions": {"baseUrl": "src", "paths": {"@/*": ["./*"]}}}',
    MONEY: "export const vat = 20\n",
    "src/money/round.ts": "export function round() {}\n",
    "src/money/index.ts": "export * from './vat'\nexport { round as toCents } from './round.js'\n",
}


@pytest.mark.parametrize(
    ("code", "depends"),
    [
        ("import { vat } from './money/vat'", True),
        ("\ufeffimport {\r\n  type vat as tax,\r\n} from './money/vat.js';\r\n", True),
        ("import './money/vat.ts'", True),
        ("const { vat } = require('./money/vat')", True),
        ("async function f() { await import(`./money/vat`) }", True),
        ("import { vat } from './money'", True),
        ("import { vat } from '@/money/vat'", True),
        ("import { vat } from 'money/vat'", True),
        ("import { vat } from '#m/vat'", True),
        ("const url = 'http://a/*'\nimport { vat } from './money/vat'\nfunction (", True),
        ("import { toCents } from './money'", False),
        ("// import { vat } from './money/vat'\n/* require('./money/vat') */", False),
        ("import { vat } from 'vat'", False),
    ],
)
def test_a_script_depends_on_what_it_imports(code, depends):
    assert ("src/cart.ts" in dependents(SHOP | {"src/cart.ts": code}, MONEY)) == depends


@pytest.mark.parametrize(
    ("manifest", "specifier"),
    [
        ('"main": "dist/vat.js"', "@shop/money"),
        ('"exports": {".": {"import": "./src/vat.ts"}}', "@shop/money"),
        ('"exports": {"import": "./dist/esm/vat.mjs"}', "@shop/money"),
        ('"exports": {"./*": "./dist/*.js"}', "@shop/money/vat"),
    ],
)
def test_a_workspace_package_leads_to_its_source(manifest, specifier):
    files = {
        "money/package.json": f'{{"name": "@shop/money", {manifest}}}',
        "money/src/vat.ts": "export const vat = 20",
        "app/main.ts": f"import {{ vat }} from '{specifier}'",
    }
    assert dependents(files, "money/src/vat.ts") == {"app/main.ts"}


VAT_TEST, TEXT_TEST = "test/vat.test.ts", "test/text.test.ts"
TESTED = SHOP | {
    "src/text.ts": "export const width = 80\n",
    VAT_TEST: "import { it } from 'vitest'\nimport { vat } from '../src/money'\nit('a', () => {})\n",
    TEXT_TEST: "import { width } from '../src/text'\ntest('a', () => {})\n",
}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, {VAT_TEST}),
        ({"vitest.config.ts": "export default {setupFiles: ['./src/money/vat']}"}, {VAT_TEST, TEXT_TEST}),
        ({".mocharc.yml": "require: src/money/vat.ts"}, {VAT_TEST, TEXT_TEST}),
        ({"src/text.ts": "import 'node:child_process'"}, {VAT_TEST, TEXT_TEST}),
        ({"src/text.ts": "new URL('./money/vat.ts', import.meta.url)"}, {VAT_TEST, TEXT_TEST}),
        ({"src/text.ts": "import(`./locales/${name}.js`)"}, {VAT_TEST}),
        ({"src/text.ts": "import(`./money/${name}.js`)"}, None),
        ({"src/text.ts": "require(name)"}, None),
        ({"src/text.ts": "import.meta.glob('./**/*.ts')"}, None),
        ({"src/text.ts": "import Page from './Page.vue'"}, None),
        ({"src/text.ts": "import { vat } from '../dist/bundle.js'"}, None),
        ({"src/text.ts": "if (import.meta.vitest) {}"}, None),
        ({"jest.config.js": "module.exports = {moduleNameMapper: {}}"}, None),
        ({"serve.go": "package main\n//go:embed src\nvar files embed.FS"}, None),
    ],
)
def test_a_script_reaches(more, expected):
    assert affected(TESTED | more, MONEY) == expected


GO = {
    "go.mod": "module example.com/shop\n",
    "money/vat.go": "package money\n\nconst (\n\tVAT = 20\n)\n\ntype Amount int\n",
    "money/round.go": "package money\n\nfunc (a Amount) Round() Amount { return a }\n",
    "money/other.go": 'package money\n\n// VAT is elsewhere.\nvar label = "VAT"\n',
    "money/net.go": "package money\n\nfunc Net(a Amount) int { return a.Round() }\n",
    "money/vat_test.go": "package money\n\nfunc TestVAT(t *testing.T) { _ = VAT }\n",
    "cart/cart.go": 'package cart\n\nimport (\n\t"fmt"\n\tm "example.com/shop/money"\n)\n\nvar x = m.VAT\n',
    "cart/cart_test.go": "package cart\n\nfunc TestCart(t *testing.T) {}\n",
    "cart/more_test.go": "package cart_test\n\nfunc TestMore(t *testing.T) {}\n",
    "text/text.go": "package text\n",
    "text/text_test.go": "package text\n\nfunc TestText(t *testing.T) {}\n",
    "tool/go.mod": "module tool\n\nreplace old.org/money => ../money\n",
    "tool/main.go": 'package main\n\nimport "old.org/money"\n\nvar y = money.Net(1)\n',
}
CART_TESTS = {"cart/cart_test.go", "cart/more_test.go"}


def test_a_go_file_depends_on_those_whose_names_it_uses():
    assert dependents(GO, "money/vat.go") == {"money/round.go", "money/net.go", "cart/cart.go"}
    assert dependents(GO, "money/round.go") == {"money/net.go"}
    assert dependents(GO, "money/net.go") == {"tool/main.go"}


@pytest.mark.parametrize(
    ("path", "more", "expected"),
    [
        ("money/other.go", {}, {"money/vat_test.go", *CART_TESTS}),
        ("cart/more_test.go", {}, CART_TESTS),
        ("text/text.go", {}, {"text/text_test.go"}),
        (
            "text/text.go",
            {"cart/cart.go": 'package cart\nimport "os/exec"'},
            {"text/text_test.go", *CART_TESTS},
        ),
        ("text/text.go", {"cart/cart.go": 'package cart\nvar a = "../text/text.go"'}, None),
        ("text/testdata/a.go", {"text/testdata/a.go": "package a"}, None),
        ("go.mod", {}, None),
        ("README.md", {"README.md": "A shop."}, set()),
        ("README.md", {"README.md": "A shop.", "a.go": "package a\n//go:embed *.md\nvar a string"}, None),
    ],
)
def test_a_go_package_is_reached_whole(path, more, expected):
    assert affected(GO | more, path) == expected


VAT = "money/src/tax/vat.rs"
RUST = {
    "money/Cargo.toml": '[package]\nname = "shop-money"\n',
    "money/src/lib.rs": "mod cart;\npub mod tax;\npub use tax::*;\npub struct Other;\n",
    "money/src/tax.rs": "pub mod vat;\nmod duty;\npub use self::vat::Rate;\n",
    VAT: "pub struct Rate;\n",
    "money/src/tax/duty.rs": "",
    "money/tests/a.rs": "use shop_money::Rate;\n#[test]\nfn a() {}\n",
    "money/tests/b.rs": "#[test]\nfn b() {}\n",
    "app/Cargo.toml": '[package]\nname = "app"\n',
}


@pytest.mark.parametrize(
    ("path", "code", "depends"),
    [
        ("money/src/cart.rs", "use crate::tax::{self, vat::{Rate as R}};", True),
        ("money/src/cart.rs", "use crate::Rate;", True),
        ("money/src/cart.rs", "fn f() { dbg!(crate::tax::vat::Rate); }", True),
        ("money/src/tax/duty.rs", "use super::vat::*;", True),
        ("money/src/tax/duty.rs", "mod inner { use super::super::Rate; }", True),
        ("app/src/main.rs", "use shop_money::tax::Rate;", True),
        ("money/src/cart.rs", "use crate::Other; // crate::Rate", False),
        ("money/src/cart.rs", "#[cfg(test)]\nmod tests { use crate::Rate; }", False),
    ],
)
def test_a_rust_file_depends_on_where_its_paths_lead(path, code, depends):
    assert (path in dependents(RUST | {path: code}, VAT)) == depends


def test_only_an_integration_test_spares_other_rust_tests():
    assert affected(RUST, "money/tests/a.rs") == {"money/tests/a.rs"}
    assert affected(RUST, VAT) is None
    assert graph_of(tree(RUST)).tests_reaching([VAT]) == {"money/tests/a.rs", "money/tests/b.rs"}


def test_an_inline_test_reaches_its_whole_crate():
    files = {path: text for path, text in RUST.items() if "/tests/" not in path}
    assert not graph_of(tree(files)).is_tested(VAT)
    assert graph_of(tree(files | {"money/src/cart.rs": "#[test]\nfn a() {}"})).is_tested(VAT)
