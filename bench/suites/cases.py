"""Twenty short tests, each of another part of the standard library. The argument picks one."""
import importlib
import sys
from types import ModuleType
from typing import Callable

TEXT: str = "the quick brown fox jumps over the lazy dog " * 20
DATA: bytes = TEXT.encode()

CASES: list[tuple[str, Callable[[ModuleType], bool]]] = [
    ("json", lambda m: m.loads(m.dumps({"a": TEXT.split()}))["a"][3] == "fox"),
    ("re", lambda m: len(m.findall(r"\b\w{5}\b", TEXT)) == 60),
    ("zlib", lambda m: m.decompress(m.compress(DATA)) == DATA),
    ("hashlib", lambda m: len(m.sha256(DATA).hexdigest()) == 64),
    ("decimal", lambda m: str(m.Decimal(2).sqrt()).startswith("1.41421")),
    ("fractions", lambda m: sum(m.Fraction(1, n * n + n) for n in range(1, 100)) == m.Fraction(99, 100)),
    ("pickle", lambda m: m.loads(m.dumps(list(range(999)))) == list(range(999))),
    ("datetime", lambda m: (m.date(2024, 3, 1) - m.date(2024, 2, 1)).days == 29),
    ("collections", lambda m: m.Counter(TEXT.split()).most_common(1) == [("the", 40)]),
    ("concurrent.futures", lambda m: sum(m.ThreadPoolExecutor(4).map(len, TEXT.split())) == 700),
    ("sqlite3", lambda m: m.connect(":memory:").execute("select 6 * 7").fetchone() == (42,)),
    ("struct", lambda m: m.unpack("<id", m.pack("<id", 1, 0.5)) == (1, 0.5)),
    ("textwrap", lambda m: max(map(len, m.wrap(TEXT, 30))) <= 30),
    ("csv", lambda m: next(m.reader(['a,"b,c"'])) == ["a", "b,c"]),
    ("heapq", lambda m: m.nsmallest(2, range(999, 0, -1)) == [1, 2]),
    ("base64", lambda m: m.b85decode(m.b85encode(DATA)) == DATA),
    ("ast", lambda m: m.unparse(m.parse("f(x)+1")) == "f(x) + 1"),
    ("xml.etree.ElementTree", lambda m: m.fromstring("<a><b>c</b></a>")[0].text == "c"),
    ("statistics", lambda m: m.median(range(101)) == 50),
    ("gc", lambda m: m.collect() >= 0 and not m.garbage),
]

name, check = CASES[int(sys.argv[1])]
sys.exit(0 if check(importlib.import_module(name)) else 1)
