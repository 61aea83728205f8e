"""Python's definitions, from the chunks that the rules read. Nothing here needs the file to parse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from raebyes.link import RaebyesError
from raebyesd.cortex.outlines.model import MOST_DEPTH, WORD, Definition, Name, one_line
from raebyesd.languages.python.lines import logical_lines
from raebyesd.languages.python.modules import Chunk, chunks_of, module_at
from raebyesd.trees import Tree

_IMPORT = re.compile(r"\s*(?:from\s+\S+\s+import\b|import\s)")
_ASSIGNED = re.compile(r"\s*(?:type\s+)?(?!(?:else|try|finally|except)\b)(\w+)\s*(?::|=(?!=))")
_OVERLOAD = re.compile(r"^\s*@(?:\w+\.)?overload\b", re.M)


def definitions(path: str, content: bytes) -> Iterator[Definition]:
    module = module_at(Tree.of({path: content}), path)
    if not module.text:
        raise RaebyesError(f"{path} cannot be sliced: {module.chunks[0].block.text}.")
    return _of_block(module.chunks, (), local=False, depth=0)


def _of_block(chunks: Iterable[Chunk], scope: Name, local: bool, depth: int) -> Iterator[Definition]:
    """`local`: inside a function, where only other functions and classes are symbols."""
    for chunk in chunks if depth < MOST_DEPTH else ():
        span = chunk.line, _last(chunk)
        if chunk.kind:
            name, is_class = (*scope, chunk.name), chunk.kind == "class"
            overload = not is_class and bool(_OVERLOAD.search(chunk.text.partition("def ")[0]))
            yield Definition("type" if is_class else "function", name, *span, _head(chunk), overload=overload)
            yield from _of_block(chunk.members or _nested(chunk), name, not is_class, depth + 1)
        elif _IMPORT.match(chunk.text):
            head = one_line(re.sub(r"#.*|[()\\]", " ", chunk.text)).rstrip(",")
            yield Definition("import", scope, *span, head, _bound(head))
        elif not local and (assigned := _ASSIGNED.match(chunk.text)):
            yield Definition("value", (*scope, assigned[1]), *span, one_line(chunk.text))
        else:
            if not depth:
                yield Definition("statement", scope, *span)
            yield from _of_block(_nested(chunk), scope, local, depth + 1)


def _last(chunk: Chunk) -> int:
    return _last(chunk.members[-1]) if chunk.members else chunk.line + chunk.text.count("\n") - 1


def _nested(chunk: Chunk) -> Iterator[Chunk]:
    """The statements in each of its indented blocks."""
    lines = [line._replace(number=line.number + chunk.line - 1) for line in logical_lines(chunk.text)]
    for inside, block in groupby(lines, lambda line: len(line.indent) > len(lines[0].indent)):
        if inside:
            yield from chunks_of(chunk.text, list(block), (chunk.name,), ())


def _head(chunk: Chunk) -> str:
    """A class's includes its fields, and the signature of its constructor."""
    written = (chunk.text[line.start : line.end].strip() for line in logical_lines(chunk.text))
    header = next(line for line in written if not line.startswith("@"))
    header = one_line(re.sub(r"(?:^|(?<=\s))# .*", "", header))
    if chunk.kind == "def":
        return header.removesuffix(":")
    fields = [
        _head(each) if each.kind else one_line(each.text)
        for each in chunk.members
        if each.name == "__init__" or (not each.kind and _ASSIGNED.match(each.text))
    ]
    return f"{header} {'; '.join(fields)}" if fields else header.removesuffix(":")


def _bound(statement: str) -> frozenset[str]:
    items = (item.rpartition(" as ")[2] for item in re.split(r"\bimport\b", statement)[1].split(","))
    return frozenset(name for item in items for name in WORD.findall(item)[:1] or ["*"])
