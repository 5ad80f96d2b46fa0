"""Makes seeded litmus tests, in herd7's format.

A test of a family, such as MP, is a cycle of accesses. Its outcome is forbidden exactly if every
thread keeps its two accesses in order, so those tests come with a verdict. Random programs do not."""

import random
from dataclasses import dataclass

# Each access is a kind, a variable, and the value that it writes or is to read. Then the final values.
FAMILIES: dict[str, str] = {
    "MP": "Wx1 Wy1 | Ry1 Rx0 /",
    "SB": "Wx1 Ry0 | Wy1 Rx0 /",
    "S": "Wx2 Wy1 | Ry1 Wx1 / x2",
    "R": "Wx1 Wy1 | Wy2 Rx0 / y2",
    "2+2W": "Wx2 Wy1 | Wy2 Wx1 / x2 y2",
    "LB": "Rx1 Wy1 | Ry1 Wx1 /",
    "CoRR": "Wx1 | Rx1 Rx0 /",
    "WRC": "Wx1 | Rx1 Wy1 | Ry1 Rx0 /",
    "RWC": "Wx1 | Rx1 Ry0 | Wy1 Rx0 /",
    "ISA2": "Wx1 Wy1 | Ry1 Wz1 | Rz1 Rx0 /",
    "IRIW": "Wx1 | Rx1 Ry0 | Wy1 | Ry1 Rx0 /",
}


@dataclass(frozen=True)
class Form:
    """A way to make an access. In its code, {r} is the register for its result."""
    code: str
    marks: str = ""  # A: acquire. Q: the weaker acquire. L: release. F: both. X: it can fail, setting {r}.


@dataclass(frozen=True)
class Link:
    """What comes between two accesses. In its code, {p} has the result of the first."""
    code: str
    orders: str  # The pairs of kinds that it keeps in order.
    fits: str = "RR RW WR WW"


@dataclass(frozen=True)
class Dialect:
    name: str
    results: list[str]
    pointers: dict[str, str]
    prepare: str  # Sets the registers of an access's address and value.
    forms: dict[str, list[Form]]
    links: list[Link]


ALL: str = "RR RW WR WW"
AFTER_LOAD: str = "RR RW"

AARCH64 = Dialect(
    "AArch64", [f"W{n}" for n in range(4)], {"x": "X5", "y": "X6", "z": "X7", "t": "X8"},
    "MOV X12,{a};MOV W10,#{v}",
    {"R": [Form("LDR {r},[X12]"), Form("LDAR {r},[X12]", "A"), Form("LDAPR {r},[X12]", "Q"),
           Form("LDXR {r},[X12]"), Form("LDAXR {r},[X12]", "A"), Form("LDP {r},W11,[X12]"),
           Form("LDR {r},[X12],#4"), Form("LDR S1,[X12];MOV {r},V1.S[0]"), Form("LDADD WZR,{r},[X12]"),
           Form("LDADDA WZR,{r},[X12]", "A"), Form("MOV {r},#9;CAS {r},W10,[X12]"),
           Form("MOV {r},#9;CASA {r},W10,[X12]", "A")],
     "W": [Form("STR W10,[X12]"), Form("STLR W10,[X12]", "L"), Form("STP W10,W10,[X12]"),
           Form("STR W10,[X12],#4"), Form("MOV V0.S[0],W10;STR S0,[X12]"), Form("SWP W10,W11,[X12]"),
           Form("SWPL W10,W11,[X12]", "L"), Form("SWPAL W10,W11,[X12]", "F"),
           Form("LDXR W11,[X12];STXR {r},W10,[X12]", "X"), Form("LDXR W11,[X12];STLXR {r},W10,[X12]", "LX")]},
    [Link("DMB SY", ALL), Link("DMB ISH", ALL), Link("DSB SY", ALL), Link("DMB ISHLD", AFTER_LOAD),
     Link("DMB ISHST", "WW"), Link("ISB", ""),
     Link("EOR W13,{p},{p};ADD X12,X12,W13,SXTW", AFTER_LOAD, AFTER_LOAD),
     Link("AND W13,{p},WZR;ADD X12,X12,W13,SXTW", AFTER_LOAD, AFTER_LOAD),
     Link("EOR W13,{p},{p};STR W13,[X8];LDR W14,[X8];ADD X12,X12,W14,SXTW", AFTER_LOAD, AFTER_LOAD),
     Link("EOR W13,{p},{p};MOV V2.S[0],W13;MOV W14,V2.S[0];ADD X12,X12,W14,SXTW", AFTER_LOAD, AFTER_LOAD),
     Link("EOR W13,{p},{p};ADD W10,W10,W13", "RW", "RW"),
     Link("CBNZ {p},{label};{label}:", "RW", AFTER_LOAD),
     Link("CBNZ {p},{label};{label}:;ISB", AFTER_LOAD, AFTER_LOAD)])

ARM = Dialect(
    "ARM", [f"R{n}" for n in range(4)], {"x": "R5", "y": "R6", "z": "R7", "t": "R8"},
    "MOV R12,{a};MOV R10,#{v}",
    {"R": [Form("LDR {r},[R12]"), Form("LDA {r},[R12]", "A"), Form("LDREX {r},[R12]"),
           Form("LDAEX {r},[R12]", "A"), Form("CMP R10,R10;LDREQ {r},[R12]")],
     "W": [Form("STR R10,[R12]"), Form("STL R10,[R12]", "L"), Form("CMP R10,R10;STREQ R10,[R12]"),
           Form("LDREX R11,[R12];STREX {r},R10,[R12]", "X"), Form("LDREX R11,[R12];STLEX {r},R10,[R12]", "LX")]},
    [Link("DMB", ALL), Link("DMB ISH", ALL), Link("DSB", ALL), Link("DMB ST", "WW"), Link("ISB", ""),
     Link("EOR R9,{p},{p};ADD R12,R12,R9", AFTER_LOAD, AFTER_LOAD),
     Link("AND R9,{p},#0;ADD R12,R12,R9", AFTER_LOAD, AFTER_LOAD),
     Link("EOR R9,{p},{p};STR R9,[R8];LDR R4,[R8];ADD R12,R12,R4", AFTER_LOAD, AFTER_LOAD),
     Link("EOR R9,{p},{p};ADD R10,R10,R9", "RW", "RW"),
     Link("CMP {p},#0;BNE {label};{label}:", "RW", AFTER_LOAD),
     Link("CMP {p},#0;BNE {label};{label}:;ISB", AFTER_LOAD, AFTER_LOAD)])

X86 = Dialect(
    "X86_64", ["%eax", "%ebx", "%ecx", "%edx"], {}, "",
    {"R": [Form("movl ({a}),{r}")], "W": [Form("movl ${v},({a})"), Form("movl ${v},%esi;xchgl ({a}),%esi", "F")]},
    [Link("mfence", ALL), Link("movl $1,(t{n});movl (t{n}),%edi", ""), Link("lock addl $0,(t{n})", ALL)])

DIALECTS: dict[str, Dialect] = {"aarch64": AARCH64, "arm": ARM, "thumb": ARM, "x86-64": X86, "x86-32": X86}
NO_LINK = Link("", "")


def keeps_order(dialect: Dialect, kinds: str, first: Form, link: Link, second: Form) -> bool:
    return (kinds in link.orders or (dialect is X86 and kinds != "WR") or
            bool({*"AQF"} & {*first.marks}) or bool({*"LF"} & {*second.marks}) or
            ("L" in first.marks and "A" in second.marks))


def reported(dialect: Dialect, thread: int, register: str) -> str:
    return f"{thread}:" + (register.replace("%e", "r") if dialect is X86 else register.replace("W", "X"))


def make_thread(dice: random.Random, dialect: Dialect, number: int, accesses: list[str],
                condition: list[str]) -> tuple[list[str], bool]:
    """Gives its code, and whether it keeps all its accesses in order."""
    code: list[str] = []
    in_order: bool = True
    last: Form | None = None
    claimed: set[str] = set()

    for i, (kind, variable, value) in enumerate(accesses):
        form: Form = dice.choice(dialect.forms[kind] if dice.random() * len(accesses) < 1 else dialect.forms[kind][:1])
        # herd7 7.58 takes an STL for the store-exclusive of such a load, and so forbids plain interleavings.
        if dialect is ARM and form.code.startswith("STL ") and variable in claimed:
            form = dialect.forms[kind][0]
        if form.code.startswith(("LDA", "LDREX")):
            claimed.add(variable)
        link: Link = NO_LINK
        if last:
            kinds: str = accesses[i - 1][0] + kind
            fitting: list[Link] = [link for link in dialect.links if kinds in link.fits]
            link = dice.choice(fitting) if dice.random() < 0.6 else NO_LINK
            in_order &= keeps_order(dialect, kinds, last, link, form) or accesses[i - 1][1] == variable
        code += filter(None, f"{dialect.prepare};{link.code};{form.code}".format(
            a=dialect.pointers.get(variable, variable), v=value, r=dialect.results[i], p=dialect.results[i - 1],
            label=f"L{number}{i}", n=number).split(";"))
        if kind == "R" or "X" in form.marks:
            condition.append(f"{reported(dialect, number, dialect.results[i])}={value if kind == 'R' else 0}")
        last = form
    return code, in_order


def make_test(dice: random.Random, dialect: Dialect, name: str, shape: str) -> tuple[str, bool]:
    """Gives its text, and whether every thread keeps its order."""
    accesses, finals = shape.split("/")
    element: str = "[0]" if dialect is AARCH64 else ""  # A pair needs an array.
    condition: list[str] = [f"{variable}{element}={value}" for variable, value in finals.split()]
    threads = [make_thread(dice, dialect, number, thread.split(), condition)
               for number, thread in enumerate(accesses.split("|"))]
    initial: list[str] = [f"int {variable}[2];" for variable in "xyz" if element]
    initial += [f"{number}:{register}={variable}{number if variable == 't' else ''};"
                for number in range(len(threads)) for variable, register in dialect.pointers.items()]
    rows: list[str] = [" | ".join(f"P{number}" for number in range(len(threads)))]
    for row in range(max(len(code) for code, _ in threads)):
        rows.append(" | ".join(code[row] if row < len(code) else "" for code, _ in threads))
    exists: str = " /\\ ".join(condition)
    text: str = f"{dialect.name} {name}\n{{ {' '.join(initial)} }}\n" + " ;\n".join(rows) + f" ;\nexists ({exists})\n"
    return text, all(in_order for _, in_order in threads)


def random_shape(dice: random.Random) -> str:
    lengths: tuple[int, ...] = dice.choice([(2, 3), (3, 3), (2, 4), (3, 4), (2, 2, 2), (1, 2, 3)])
    values = iter(range(1, 9))
    threads: list[str] = [" ".join(dice.choice("RW") + dice.choice("xxyyz") + str(next(values)) for _ in range(length))
                          for length in lengths]
    return " | ".join(threads) + " / x0 y0"


def generate(machine: str, seed: int, count: int, with_random: bool) -> list[tuple[str, str, bool]]:
    """Gives each test's name, its text, and whether its outcome is known to be forbidden."""
    dice = random.Random(seed)
    tests: list[tuple[str, str, bool]] = []

    for number in range(count):
        is_random: bool = with_random and number % 2 == 1
        family: str = "random" if is_random else dice.choice([*FAMILIES, "MP", "MP", "MP", "MP", "SB", "SB"])
        name: str = f"{family}+{number}"
        text, in_order = make_test(dice, DIALECTS[machine], name, random_shape(dice) if is_random else FAMILIES[family])
        tests.append((name, text, in_order and not is_random))
    return tests
