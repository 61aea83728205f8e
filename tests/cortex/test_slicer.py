"""The slicer, with no daemon."""

import json
import shlex
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes.link import RaebyesError
from raebyesd.cortex.slicer import cut
from raebyesd.cortex.symbols import Wish
from raebyesd.ledger import chain
from raebyesd.ledger.chain import Record
from raebyesd.trees import Tree

SOURCES = {
    "shop/cart.py": """\
        import os, math
        from typing import overload
        from .money import (
            Money,  # whole cents
            unused,
        )

        RATE = 20

        class Cart:
            @property
            def total(self) -> Money:
                def café(x):
                    return x
                return Money(math.ceil(self.net() * RATE))

            def net(self, strict: bool = False) -> int:
                return 1

        class Bill:
            def net(self): ...

        @overload
        def show(x: int) -> str: ...
        @overload
        def show(x: str) -> str: ...
        def show(x):
            with x:
                def late(): ...

        if os.name == "nt":
            def home(): return 1
        else:
            def home(): return 2
    """,
    "shop/money.py": "class Money:\n    cents: int\n    def add(self): ...\ndef unused(): ...\n",
    "web/cart.ts": """\
        import { type Money, unused } from "./money";
        interface Item { price: Money }
        export function total(items: Item[]): Money;
        export function total(items: any): Money {
          const each = (item: Item) => {
            return item.price;
          };
          return items.map(each);
        }
        export class Cart {
          @logged
          add(item: Item): void {
          }
        }
        namespace Tax {
          export function rate() { return 1; }
        }
    """,
    "web/money.ts": "export type Money = number;\nexport const unused = 1;\n",
    "web/old.test.js": """\
        const path = require("path");
        function Cart() {}
        Cart.prototype.total = function () {
          return path.sep;
        };
        describe("a cart", () => {
          it("adds up", () => {});
        });
    """,
    "go.mod": "module example.com/shop\n",
    "cart/cart.go": """\
        package cart

        import (
        \t"fmt"
        \t"os"
        )

        func (c *Cart) Total(x interface{}) string {
        \treturn fmt.Sprint(round(c.cents))
        }
    """,
    "cart/types.go": "package cart\ntype Cart struct { cents int }\nfunc round(n int) int { return n }\n",
    "Cargo.toml": "[package]\n",
    "src/cart.rs": """\
        use crate::money::{Money, Unused};
        use std::io;
        pub struct Cart { items: Vec<Money> }
        impl Cart {
            /// The sum.
            #[inline]
            pub fn total(&self) -> Money {
                fn zero() -> u8 { 0 }
                Money(zero())
            }
        }
        impl A for Cart { fn fmt(&self) {} }
        impl B for Cart { fn fmt(&self) {} }
    """,
    "src/money.rs": "pub struct Money(u8);\npub struct Unused;\n",
}
FILES = {path: dedent(text).rstrip(" ").encode() for path, text in SOURCES.items()}
FORMS = {
    "plain": lambda content: content,
    "windows": lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
    "tabs, no last newline": lambda content: content.replace(b"    ", b"\t").rstrip(),
}


def sliced(path, symbol="", files=FILES, **more):
    return cut(Tree.of(files), path, Wish(path, symbol, **more))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("path", "symbol", "first", "last"),
    [
        ("shop/cart.py", "total", 11, 15),
        ("shop/cart.py", "Cart::net", 17, 18),
        ("shop/cart.py", "Cart.total.café", 13, 14),
        ("shop/cart.py", "Cart", 10, 18),
        ("shop/cart.py", "RATE", 8, 8),
        ("shop/cart.py", "show", 23, 29),
        ("shop/cart.py", "late", 29, 29),
        ("shop/money.py", "Money", 1, 3),
        ("web/cart.ts", "total", 3, 9),
        ("web/cart.ts", "total.each", 5, 7),
        ("web/cart.ts", "Cart.add", 11, 13),
        ("web/cart.ts", "Item", 2, 2),
        ("web/cart.ts", "Tax.rate", 16, 16),
        ("web/old.test.js", "Cart.prototype.total", 3, 5),
        ("web/old.test.js", "adds up", 7, 7),
        ("cart/cart.go", "(*Cart).Total", 8, 10),
        ("cart/types.go", "Cart", 2, 2),
        ("src/cart.rs", "Cart::total", 6, 10),
        ("src/cart.rs", "zero", 8, 8),
        ("src/cart.rs", "Cart", 3, 3),
    ],
)
def test_the_body_is_the_file_s_own_lines(form, path, symbol, first, last):
    content = FORMS[form](FILES[path])
    found = sliced(path, symbol, FILES | {path: content})
    assert (found.first, found.last, found.line) == (first, last, first)
    assert found.body.encode() == b"".join(content.splitlines(keepends=True)[first - 1 : last])
    assert f"\n{first}|{found.body.splitlines()[0]}" in found.text


@pytest.mark.parametrize(
    ("path", "imports", "signatures"),
    [
        (
            "shop/cart.py",
            ["import os, math", "from .money import Money"],
            [
                "RATE = 20",
                "in Cart: def net(self, strict: bool = False) -> int",
                "shop/money.py: class Money: cents: int",
            ],
        ),
        (
            "web/cart.ts",
            ['import {type Money} from "./money";'],
            ["interface Item { price: Money }", "web/money.ts: export type Money = number;"],
        ),
        (
            "cart/cart.go",
            ['import "fmt"'],
            ["cart/types.go: Cart struct { cents int }", "cart/types.go: func round(n int) int"],
        ),
        ("src/cart.rs", ["use crate::money::{Money};"], ["src/money.rs: pub struct Money(u8);"]),
    ],
)
def test_only_what_it_uses_comes_with_it(path, imports, signatures):
    found = sliced(path, "Total" if path.endswith(".go") else "total")
    assert (found.imports, found.signatures) == (imports, signatures)


def test_a_line_picks_the_innermost_definition_or_else_its_statement():
    assert sliced("shop/cart.py", line=14).symbol == "Cart.total.café"
    assert sliced("shop/cart.py", "home", line=34).body == "    def home(): return 2\n"
    statement = sliced("shop/cart.py", line=31)
    assert (statement.kind, statement.first, statement.last) == ("statement", 31, 34)


@pytest.mark.parametrize(
    ("path", "wish", "said"),
    [
        ("shop/cart.py", {"symbol": "net"}, r"ambiguous.*Cart.net \(--line 17\), Bill.net \(--line 21\)"),
        ("src/cart.rs", {"symbol": "fmt"}, r"--line 12.*--line 13"),
        ("shop/cart.py", {"symbol": "totl"}, "Did you mean Cart.total"),
        ("shop/cart.py", {"line": 7}, "in no definition"),
        ("shop/cart.py", {"line": 99}, "ends at line 34"),
        ("shop/cart.py", {"symbol": "RATE", "page": 2}, "ends at page 1"),
        ("go.mod", {"line": 1}, "is not Python"),
        ("bad.py", {"line": 1}, "do not match its encoding"),
        ("empty.py", {}, "no definitions"),
    ],
)
def test_a_refusal_says_why(path, wish, said):
    with pytest.raises(RaebyesError, match=said):
        sliced(path, files=FILES | {"bad.py": b"x = '\xff'\n", "empty.py": b""}, **wish)


def test_a_file_that_does_not_parse_can_still_be_sliced():
    assert sliced("a.py", "f", {"a.py": b"def g(): ...\ndef f():\n    return 1 +\n"}).first == 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text("aZ9 é語\t(\x1b", max_size=12), st.sampled_from([1, 5, 90])), max_size=15))
def test_pages_fit_and_add_up(lines):
    files = {
        "a.js": "".join(["function f() {\n", *(f"// {text * n}\r\n" for text, n in lines), "}"]).encode()
    }
    pages = [sliced("a.js", "f", files)]
    while pages[-1].next:
        assert pages[-1].text.endswith(f"More: raebyes slice a.js f --page {len(pages) + 1}\n")
        pages.append(sliced("a.js", "f", files, page=len(pages) + 1))
    assert "".join(page.body for page in pages).encode() == files["a.js"]
    assert all(page.tokens < 350 and "\x1b" not in page.text for page in pages)


def test_antibodies_and_decisions_that_touch_it():
    def book(kind, *fields):
        records = []
        for each in fields:
            records.append(chain.linked(kind, records, Record(by="person", **each)))
        return {kind.path: chain.render(records)}

    files = FILES | book(
        chain.ANTIBODIES, {"text": "Rounded twice", "path": "shop"}, {"text": "No", "path": "web"}
    )
    files |= book(
        chain.DECISIONS, {"text": "Frozen", "paths": ("web/",)}, {"text": "Whole", "patterns": ("ceil",)}
    )
    assert [note.split()[0] for note in sliced("shop/cart.py", "total", files).notes] == [
        "DEC-0002",
        "ABY-0001",
    ]


def test_the_command_needs_no_daemon_and_no_init(new_project):
    body = "def long():\r\n" + "".join(f"\tvalue_{n} = {n}\r\n" for n in range(40))
    project = new_project({"my dir/a.py": body})
    first = json.loads(project.raebyes("slice", "a.py", "--line", "3", "--json", cwd="my dir").stdout)
    second = json.loads(project.run(*shlex.split(first["next"]), "--json", cwd="my dir").stdout)
    assert first["body"] + second["body"] == body
    missing = project.raebyes("slice", "b.py", "f")
    assert (missing.returncode, missing.stderr) == (1, "raebyes: b.py is not a file.\n")
