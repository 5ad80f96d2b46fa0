"""Reads litmus tests in herd7's format, and builds them into one program with harness.c."""

import pathlib
import re
import subprocess
from dataclasses import dataclass, field

VARIABLE_SIZE: int = 32
TRIALS: list[int] = [0, 8, 250, 700, 1000]  # By the number of threads.


class Unsupported(Exception):
    """The test needs more than a user's program can do, or than this reader knows."""


@dataclass(frozen=True)
class Machine:
    arch: str  # As farm calls it.
    compiler: str
    word: int
    preamble: str
    register: str  # A pattern whose group is one of `registers`.
    registers: list[str]
    enter: str
    load: str
    save: str
    leave: str
    barrier: str


def arm(mode: str) -> Machine:
    return Machine(
        "arm32", "arm-linux-gnueabihf-gcc -Wa,-mimplicit-it=always", 4,
        f".syntax unified; .arch armv8-a; .fpu neon; .{mode}", r"[Rr](\d+)", [str(n) for n in range(13)],
        "push {{r4-r11, lr}}; movw lr, #:lower16:{0}; movt lr, #:upper16:{0}",
        "ldr r{0}, [lr, #{1}]", "str r{0}, [lr, #{1}]", "pop {r4-r11, pc}", "dmb sy")


MACHINES: dict[str, Machine] = {
    "aarch64": Machine(
        "aarch64", "aarch64-linux-gnu-gcc", 8, ".arch armv8.4-a", r"[XW](\d+)", [str(n) for n in range(29)],
        "".join(f"stp x{n}, x{n + 1}, [sp, -16]!; " for n in range(19, 31, 2)) +
        "adrp x30, {0}; add x30, x30, :lo12:{0}",
        "ldr x{0}, [x30, {1}]", "str x{0}, [x30, {1}]", 
        "".join(f"ldp x{n}, x{n + 1}, [sp], 16; " for n in range(29, 17, -2)) + "ret", "dmb sy"),
    "arm": arm("arm"),
    "thumb": arm("thumb"),
    "x86-64": Machine(
        "x86-64", "x86_64-linux-gnu-gcc", 8, "", r"[re](\w\w)", ["ax", "bx", "cx", "dx", "si", "di"],
        "push %rbx; mov ${0}, %r11", "mov {1}(%r11), %r{0}", "mov %r{0}, {1}(%r11)", "pop %rbx; ret", "mfence"),
    "x86-32": Machine(
        "x86-32", "i686-linux-gnu-gcc", 4, "", r"[re](\w\w)", ["ax", "bx", "cx", "dx", "si", "di"],
        "pusha; mov ${0}, %ebp", "mov {1}(%ebp), %e{0}", "mov %e{0}, {1}(%ebp)", "popa; ret", "mfence"),
}


@dataclass
class Test:
    name: str
    threads: list[list[str]]
    initial: dict[str, str]  # Of variables and registers, such as `x` and `1:X0`.
    bits: dict[str, int]  # Of those that are not an int.
    observed: list[str] = field(default_factory=list)

    def variables(self) -> set[str]:
        text: str = " ".join([*self.initial, *self.initial.values(), *self.observed])
        in_code: list[str] = re.findall(r"\(([a-z]\w*)\)", " ".join(sum(self.threads, [])))
        return {*re.findall(r"(?<![:\w])[a-z]\w*", text), *in_code}


def read_initial(text: str, test: Test) -> None:
    for item in filter(None, map(str.strip, text.replace(": ", ":").split(";"))):
        found = re.fullmatch(r"(?:u?int(\d*)(?:_t)?\s+)?([%\w:]+)(\[\d\])?\s*(?:=\s*(\w+|\{[\d, ]*\}))?", item)
        if not found:
            raise Unsupported(item)
        bits, name, array, value = found.groups()
        test.bits[name] = int(bits or 32)
        if array and value:
            numbers: list[str] = value.strip("{}").split(",")
            value = str(sum(int(number) << test.bits[name] * i for i, number in enumerate(numbers)))
        test.initial[name] = value or test.initial.get(name, "0")


def allocate_registers(test: Test) -> None:
    """Gives real registers to the symbolic ones of 32-bit ARM, such as %x0."""
    for number, code in enumerate(test.threads):
        free: list[str] = [f"R{n}" for n in range(13) if not re.search(rf"\bR{n}\b", " ".join(code))]
        for name in sorted(set(re.findall(r"%\w+", " ".join(code))) & set(test.initial)):
            test.initial[f"{number}:{free[-1]}"] = test.initial.pop(name)
            code[:] = [re.sub(rf"{name}\b", free[-1], line) for line in code]
            free.pop()


def read(path: pathlib.Path) -> Test:
    text: str = re.sub(r"\(\*.*?\*\)", "", path.read_text(), flags=re.S)
    found = re.search(r"^\s*\{(.*?)\}\s*(P0.*?;)\s*(?:locations|~?\s*exists|forall)", text, re.S | re.M)
    if not found or re.search(r"\b(filter|fault)\b|^variant *= *(?!mixed$)", text, re.I | re.M):
        raise Unsupported("faults, filters or variants")
    rows: list[list[str]] = [row.split("|") for row in found[2].split(";")[1:-1]]
    test = Test(text.split()[1].removesuffix(".litmus"), [[cell.strip() for cell in column if cell.strip()] for column in zip(*rows)], {}, {})
    read_initial(found[1], test)
    allocate_registers(test)
    if len(test.threads) >= len(TRIALS) or re.search(r"\b(TLBI|IC|DC|SVC|MSR|BL|RET)\b", found[2]):
        raise Unsupported("too many threads, or system instructions")
    return test


def address(machine: Machine, name: str) -> str:
    thread, _, register = name.rpartition(":")
    if not thread:
        return re.sub(r"\[(\d)\]$", r"+4*\1", name)
    found = re.fullmatch(machine.register, register)
    if not found or found[1] not in machine.registers:
        raise Unsupported(f"the register {register}")
    return f"registers{thread}+{machine.registers.index(found[1]) * machine.word}"


def thread_code(machine: Machine, label: str, number: int, code: list[str]) -> list[str]:
    """Each access gets a label for a delay, and before it an instruction for an ordinary hold."""
    slots: list[tuple[str, int]] = [(name, i * machine.word) for i, name in enumerate(machine.registers)]
    lines: list[str] = [f".balign 4; .type {label}, %function; {label}:", machine.enter.format(f"registers{number}")]
    own_labels: list[str] = re.findall(r"(\w+):", " ".join(code))

    lines += [machine.load.format(*slot) for slot in slots]
    for i, line in enumerate(code):
        line = re.sub(r"\w+", lambda word: f".L{label}{word[0]}" if word[0] in own_labels else word[0], line)
        before, instruction = re.fullmatch(r"(\S+:)?(.*)", line).groups("")
        if re.search(r"\[\D|\(", instruction):
            is_store_exclusive: bool = bool(re.match(r"\s*ST(L?X|REX|LEX)", instruction))
            before += "" if is_store_exclusive else f" hold_{label}_{i}: nop;"
            before += f" delay_{label}_{i}:"
        lines.append(f"{before} {instruction}")
    return [*lines, machine.barrier, *(machine.save.format(*slot) for slot in slots), machine.leave]


def test_code(machine: Machine, number: int, test: Test) -> list[str]:
    lines: list[str] = [".text"]
    for thread, code in enumerate(test.threads):
        lines += thread_code(machine, f"t{number}_{thread}", thread, code)
    lines.append(f".data; settings{number}:")
    lines += [f".dc.a {address(machine, name)}, {value}" for name, value in test.initial.items()]
    lines.append(f".dc.a 0, 0; observed{number}:")
    return [*lines, *(f".dc.a {address(machine, name)}, 0" for name in test.observed), ".dc.a 0, 0"]


def assembly(machine: Machine, tests: list[Test]) -> str:
    lines: list[str] = [machine.preamble, ".globl tests, memory_start, memory_end", '.section .note.GNU-stack, ""']

    for number, test in enumerate(tests):
        lines += [f'# 1 "test{number}"', *test_code(machine, number, test)]
    lines += ['# 1 "table"', ".data; tests:"]
    for number, test in enumerate(tests):
        threads: list[str] = [f"t{number}_{i}" if i < len(test.threads) else "0" for i in range(4)]
        lines.append(f".dc.a {TRIALS[len(test.threads)]}, {', '.join(threads)}, settings{number}, observed{number}")
    lines.append(".bss; .balign 64; memory_start:")
    lines += [f"{name}: .zero {VARIABLE_SIZE}" for name in sorted(set().union(*map(Test.variables, tests)))]
    lines += [f"registers{i}: .zero {len(machine.registers) * machine.word}" for i in range(4)]
    return "\n".join([*lines, "memory_end:", ""])


def build(machine: Machine, tests: list[Test], folder: pathlib.Path) -> dict[str, int]:
    """Drops from TESTS those that do not assemble. Gives the program's symbols."""
    harness: pathlib.Path = pathlib.Path(__file__).with_name("harness.c")
    while True:
        (folder / "tests.s").write_text(assembly(machine, tests))
        made = subprocess.run([*machine.compiler.split(), "-O2", "-static", "-no-pie", "-pthread", str(harness),
                               "tests.s", "-o", "harness"], cwd=folder, capture_output=True, text=True)
        refused: set[int] = set(map(int, re.findall(r"^test(\d+):\d+: Error", made.stderr, re.M)))
        if made.returncode == 0:
            break
        if not refused:
            raise RuntimeError(made.stderr)
        tests[:] = [test for number, test in enumerate(tests) if number not in refused]
    listing: str = subprocess.check_output(["nm", "--defined-only", "harness"], cwd=folder, text=True)
    return {name: int(value, 16) for value, _, name in map(str.split, listing.splitlines())}
