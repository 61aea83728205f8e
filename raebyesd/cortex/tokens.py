"""How many tokens a text takes at most, as nearly as can be said with no tokenizer.

`benchmarks/slices.py` holds this against real ones.
"""

from __future__ import annotations

import re

# Each match is about one token. A digit is one, as for Qwen and Gemma.
_PIECE = re.compile(
    r" ?(?:[A-Z]?[a-z]{1,8}|[A-Z]{1,3})|[._][a-z]{1,6}| ?[!-/:-@\[-`{-~]{1,2}\n?|\r?\n| {1,24}|\t{1,6}|.",
    re.S,
)
# Keys, digests and the like are no words, so few of their letters join.
_RANDOM = re.compile(r"(?<![A-Za-z])(?:[A-Za-z]*[b-df-hj-np-tv-xz]{5}[A-Za-z]*|[a-z]{16,})")
_LONGEST = 64  # letters that are searched at a time


def estimate(text: str) -> int:
    # Outside ASCII, a byte may be a token.
    extra_bytes = len(text.encode(errors="surrogatepass")) - len(text)
    words = re.findall(rf"[A-Za-z]{{5,{_LONGEST}}}", text)
    return (
        len(_PIECE.findall(text)) + extra_bytes + sum(len(each) // 2 for each in words if _RANDOM.match(each))
    )
