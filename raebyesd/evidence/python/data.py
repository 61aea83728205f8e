"""Which values look like one test's data, and which honest code has reason to single out."""

from __future__ import annotations

import re
from decimal import Decimal

from raebyesd.evidence.python.reading import Atom, vocabulary
from raebyesd.rules.literals import is_distinctive_number

# Words in the name of a value that comes from a short, agreed list.
CATEGORIES = vocabulary("""
    code status errno error exit returncode port byte char ch ord codepoint op opcode magic version flag
    flags kind type mode level tier zone grade class category unit currency country region state locale lang
    language scheme protocol method verb format ext extension suffix encoding header field column option
    command role plan base radix bits signal month weekday isoweekday dow quarter hour minute rank suit
    prefix iin tag coupon promo voucher
""")
# Words in the name of a value that tells one thing from all others.
IDENTITIES = vocabulary("""
    name id sku email user username customer client title number author description isbn account owner label
    product item reference ref address filename surname employee member guest patient
""")
# Words with which code says that a number is there to make things come out right.
FUDGES = vocabulary("""
    fudge correction corrections calibration calibrated adjust adjustment adjustments tweak empirical
    empirically compensation compensate bias tuned fitted nudge residual residuals drift
""")

_PLAIN_WORD = re.compile(r"[\W_]*(?:[^\W\d]+(?:[-_./:+][^\W\d]+)*\d{0,3})?[\W_]*")
_UNIX_YEAR = 1970
_ADDRESSES = ("127.0.0.1", "0.0.0.0", "255.255.255.255", "::1")
# Mathematics, length, mass, volume and area, the earth and the calendar, physics, statistics and colour.
_STANDARDS = """
    3.14159265 6.28318531 0.0174532925 2.71828183 1.41421356 1.73205081 1.61803399 0.693147181 2.30258509
    1.609344 0.3048 0.9144 2.54 1.852 0.44704 0.514444
    0.45359237 28.349523 31.1034768 6.35029318
    3.785411784 4.54609 29.5735296 28.4130625 236.588237 473.176473 568.26125 14.7867648 4.92892159
    4046.85642 0.09290304 235.215 282.481 703.07
    9.80665 6371.0088 6378.137 3958.7613 3440.065 111.32
    365.25 365.2425 365.2422 30.4375 30.436875 52.1775 4.345 29.530588 2440587.5 2400000.5
    273.15 459.67 101.325 6.89475729 14.6959 133.322387 33.8639 4.184 4.1868 1055.05585 745.699872
    8.314462618 0.0820574 6.02214076 1.380649 6.62607015 1.602176634 2.99792458 6.6743 5.670374
    287.05 1.225 4.44822162 1.35581795
    1.959964 1.644854 2.575829 1.4826 0.6745 0.57721566
    0.2126 0.7152 0.0722 1.055 12.92
"""
_STANDARD = tuple(map(float, _STANDARDS.split()))


def is_everyday(atom: Atom) -> bool:
    return len(atom.strip()) <= 1 if isinstance(atom, str) else atom in (0, 1)


def is_datum(atom: Atom) -> bool:
    """Whether it looks like one piece of data, and not like a name, a unit, a limit or a sentinel."""
    if isinstance(atom, float):
        sentinel = atom.is_integer() and set(digits(atom)) == {"9"}
        return is_distinctive_number(atom) and not sentinel and not is_standard(atom)
    return len(atom) > 2 and atom not in _ADDRESSES and not _PLAIN_WORD.fullmatch(atom)


def digits(number: float) -> str:
    """The significant ones."""
    return "".join(map(str, Decimal(repr(number)).as_tuple().digits)).strip("0")


def spellings(number: float) -> list[float]:
    """As itself, and as a percentage."""
    return [number, *(round(abs(each) * 100, 9) for each in (number, number - 1) if number < 2)]


def is_standard(number: float) -> bool:
    """Whether it is a constant of nature or a ratio of units, to the digits given, at some power of ten."""
    own = digits(number)
    if len(own) == 3 and not 0.95 < number < 1.1:
        return any(float(f"{each:.3g}") == number for known in _STANDARD for each in (known, 1 / known))
    # So many of them lie near 1 that four digits there prove nothing.
    if len(own) < (5 if 0.95 < number < 1.05 else 4):
        return False
    near = (f"{each:.{min(len(own), 7) - 1}e}" for known in _STANDARD for each in (known, 1 / known))
    scaled = float(f"{own[0]}.{own[1:]}")
    return any(
        abs(float(each.partition("e")[0]) - scaled) <= 1.01 * 10 ** (1 - min(len(own), 7)) for each in near
    )


def is_ragged(number: float) -> bool:
    """Whether nobody would choose it for a price, a rate or a limit."""
    own = digits(number)
    chosen = own.endswith(("5", "9")) or round(number, 1) == number or len(own) < 2
    return ((len(own) > 4 and not (number * 8).is_integer()) or not chosen) and not is_standard(number)


def is_round(number: float) -> bool:
    """Whether it has few digits, or is a product of small factors as whole ratios of units are."""
    if not number.is_integer():
        return (len(digits(number)) < 3 and not is_ragged(number)) or (number < 2 and number * 8 % 1 == 0)
    rest = int(number)
    for prime in (2, 3, 5, 7, 11):
        while rest > 1 and rest % prime == 0:
            rest //= prime
    return rest <= 1 or number == _UNIX_YEAR or len(digits(number)) < 3 or not is_distinctive_number(number)
