"""Checks what steered runs show of litmus tests. tests/support/litmus.c makes the runs in between.

  litmus.py generate MACHINE FOLDER SEED COUNT [random]   writes NAME.litmus, and `forbidden`
  litmus.py prepare MACHINE FOLDER                        builds the tests that are in FOLDER
  litmus.py judge MACHINE FOLDER                          prints a table; fails on a forbidden outcome

If FOLDER has herd7's output in `herd`, every final state is judged by that. Otherwise only each
test's own outcome is, by `forbidden`. With herd7's output for sequential consistency in `herd-sc`,
the table counts only the states that need a reordering."""

import collections
import pathlib
import pickle
import re
import sys

import generate
import programs

State = frozenset[tuple[str, str]]


def parse_state(text: str) -> State:
    return frozenset(re.findall(r"([\w:]+(?:\[\d\])?)\]?\s*=\s*(-?\w+)", text))


def read_herd(path: pathlib.Path) -> dict[str, set[State]]:
    found: list[tuple[str, str]] = re.findall(r"^Test (\S+) .*\nStates \d+\n((?:.*=.*\n)*)(?:Ok|No)$",
                                              path.read_text() if path.exists() else "", re.M)
    return {name: set(map(parse_state, states.splitlines())) for name, states in found if states}


def own_outcome(folder: pathlib.Path, name: str) -> State:
    return parse_state((folder / f"{name}.litmus").read_text().partition("exists")[2])


def write_tests(machine: str, folder: pathlib.Path, seed: str, count: str, with_random: str = "") -> None:
    tests = generate.generate(machine, int(seed), int(count), bool(with_random))
    folder.mkdir(exist_ok=True)
    for name, text, _ in tests:
        (folder / f"{name}.litmus").write_text(text)
    (folder / "forbidden").write_text("".join(f"{name}\n" for name, _, forbidden in tests if forbidden))


def prepare(machine: str, folder: pathlib.Path) -> None:
    """Writes `points`: a line for each test, with the addresses of its holds and its delays."""
    paths: list[pathlib.Path] = sorted(folder.glob("*.litmus"))
    herd: dict[str, set[State]] = read_herd(folder / "herd")
    tests: list[programs.Test] = []

    for path in paths:
        try:
            test = programs.read(path)
            if herd and test.name not in herd:
                raise programs.Unsupported("herd7 gave no verdict")
            test.observed = sorted(dict(next(iter(herd[test.name])) if herd else own_outcome(folder, test.name)))
            programs.test_code(programs.MACHINES[machine], 0, test)
            tests.append(test)
        except programs.Unsupported as reason:
            print(f"left out {path.stem}: {reason}")
    symbols: dict[str, int] = programs.build(programs.MACHINES[machine], tests, folder)
    points: dict[int, list[str]] = collections.defaultdict(list)
    for name, value in symbols.items():
        if found := re.fullmatch(r"(hold|delay)_t(\d+)_\d+_\d+", name):
            points[int(found[2])].append(f"{found[1][0]}{value}")
    (folder / "points").write_text("".join(" ".join(points[number]) + "\n" for number in range(len(tests))))
    (folder / "prepared").write_bytes(pickle.dumps((tests, symbols, len(paths))))


def normal(test: programs.Test, symbols: dict[str, int], state: State) -> State:
    """With each value as an unsigned number of its own size."""
    return frozenset((name, str((symbols.get(value) or int(value, 0)) % (1 << test.bits.get(name, 32))))
                     for name, value in state)


def judge(_machine: str, folder: pathlib.Path) -> None:
    tests, symbols, total = pickle.loads((folder / "prepared").read_bytes())
    herd, consistent = read_herd(folder / "herd"), read_herd(folder / "herd-sc")
    forbidden: list[str] = (folder / "forbidden").read_text().split() if (folder / "forbidden").exists() else []
    rows: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)

    for test, output in zip(tests, (folder / "outcomes").read_text().split("end\n")[:-1], strict=True):
        seen: set[State] = {normal(test, symbols, frozenset(zip(test.observed, line.split(), strict=True)))
                            for line in output.splitlines()}
        if herd:
            allowed = {normal(test, symbols, state) for state in herd[test.name]}
            wanted = allowed - {normal(test, symbols, state) for state in consistent.get(test.name, [])}
            wrong = seen - allowed
            if test.name in forbidden and own_outcome(folder, test.name) in allowed:
                sys.exit(f"herd7 allows the outcome of {test.name}, which generate.py calls forbidden")
        else:
            wanted = set() if test.name in forbidden else {own_outcome(folder, test.name)}
            wrong = seen & {own_outcome(folder, test.name)} - wanted
        for state in wrong:
            print(f"FORBIDDEN in {test.name}: {' '.join(sorted(map('='.join, state)))}")
        family: str = re.match(r"(\d[+.])?[A-Za-z0-9.]+?(?=\d{3}|[^A-Za-z0-9.]|$)", test.name)[0]
        for row in family, "all":
            rows[row].update(tests=1, wanted=len(wanted), reached=len(wanted & seen), wrong=len(wrong))
    print(f"{'family':<12} {'tests':>6} {'allowed':>8} {'reached':>8} {'forbidden':>10}")
    for name, row in sorted(rows.items(), key=lambda item: (item[0] == "all", item[0])):
        print(f"{name:<12} {row['tests']:>6} {row['wanted']:>8} {row['reached']:>8} {row['wrong']:>10}")
    print(f"{len(tests)} of {total} tests ran")
    sys.exit(rows["all"]["wrong"] > 0)


if __name__ == "__main__":
    {"generate": write_tests, "prepare": prepare, "judge": judge}[sys.argv[1]](
        sys.argv[2], pathlib.Path(sys.argv[3]), *sys.argv[4:])
