"""Slices every function of some projects, and counts tokens with a real tokenizer.

    python benchmarks/slices.py TOKENIZER[,TOKENIZER...] PROJECT...

A tokenizer is a `tokenizer.json`, which needs `pip install 'tokenizers<1'`, or an encoding of npm's
gpt-tokenizer, such as `node_modules/gpt-tokenizer/cjs/encoding/o200k_base.js`.

Exits 1 if a body differs from its file's bytes, or a Python function is not where `ast` has it.
"""

import ast
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from raebyesd.cortex import disk, slicer, symbols
from raebyesd.cortex.outlines import outline
from raebyesd.cortex.slicer import Slice
from raebyesd.languages.suffixes import CODE

LIMIT = 350
COUNT = """
const { encode } = require(require("path").resolve(process.argv[1]));
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => encode(text).length)));
"""


def counts(tokenizer: str, texts: list[str]) -> list[int]:
    if tokenizer.endswith(".js"):
        return json.loads(
            subprocess.check_output(["node", "-e", COUNT, tokenizer], input=json.dumps(texts), text=True)
        )
    from tokenizers import Tokenizer

    encode = Tokenizer.from_file(tokenizer).encode
    return [len(encode(text).ids) for text in texts]


def slices(root: Path) -> Iterator[tuple[bytes, list[list[Slice]]]]:
    tree, _ = disk.tree_around(str(next(each for each in root.iterdir() if each.is_file())))
    for path in sorted(each for each in tree.entries if each.endswith(CODE)):
        file = outline(path, content := (root / path).read_bytes())
        functions = [each for each in file.definitions if each.kind in ("function", "test")]
        wishes = [(each, symbols.wish_for(path, file, each)) for each in functions]
        yield content, [slicer.pages(tree, path, file, each, wish) for each, wish in wishes]


def differs(content: bytes, pages: list[Slice]) -> bool:
    lines = content.splitlines(keepends=True)[pages[0].first - 1 : pages[0].last]
    return "".join(page.body for page in pages).encode(errors="surrogateescape") != b"".join(lines)


def misplaced(content: bytes, found: list[list[Slice]]) -> int:
    """A slice may begin earlier than its function does, with the overloads."""
    spans = {(pages[0].first, pages[0].last) for pages in found}
    count = 0
    for node in ast.walk(ast.parse(content)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            span = min(each.lineno for each in (node, *node.decorator_list)), node.end_lineno
            if span not in spans:
                overloaded = b"overload" in content
                count += not (overloaded and any(a <= span[0] and span[1] <= b for a, b in spans))
    return count


def main(tokenizers: list[str], projects: list[str]) -> int:
    faults = 0
    for project in map(Path, projects):
        files = [(content, found) for content, found in slices(project) if found]
        every = [pages for _, found in files for pages in found]
        wrong = sum(differs(content, pages) for content, found in files for pages in found)
        lost = sum(misplaced(content, found) for content, found in files if found[0][0].path.endswith(".py"))
        faults += wrong + lost
        whole = sum(len(pages) == 1 for pages in every) / len(every)
        print(
            f"{project.name}: {len(every)} functions, {whole:.1%} on one page, "
            f"{wrong} differ, {lost} misplaced"
        )
        for file in tokenizers:
            texts, guesses = zip(
                *((page.text, page.tokens) for pages in every for page in pages), strict=True
            )
            pairs = list(zip(counts(file, list(texts)), guesses, strict=True))
            under = sum(real < LIMIT for real, _ in pairs) / len(pairs)
            ratio = sum(guess for _, guess in pairs) / sum(real for real, _ in pairs)
            print(
                f"  {Path(file).stem}: {under:.2%} of {len(pairs)} pages under {LIMIT}, "
                f"largest {max(pairs)[0]}, estimate {ratio:.2f} times the count"
            )
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1].split(","), sys.argv[2:]))
