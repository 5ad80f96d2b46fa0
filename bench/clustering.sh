#!/usr/bin/env bash
# Pairwise precision and recall on logs made just now: real output of whichever compilers, debuggers
# and runtimes are installed, for planted bugs, under CI wrappers drawn at random.
# KEEP=FOLDER leaves the logs there.
# shellcheck source=../tests/support/lib.sh
source "$(dirname "$0")/../tests/support/lib.sh"

programs=$FARM_SOURCE/tests/programs/triage
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
logs=${KEEP:-$scratch/logs}
cd "$scratch"
ulimit -c 0
made=0

has() { command -v "$1" >/dev/null; }
bugs_in() { grep -oE "\"($2)[a-z-]*\"" "$programs/$1" | tr -d '"' | sort -u; }

# keep BUG ENDING: dresses standard input as a CI log.
keep() {
    mkdir -p "$logs/$1"
    LC_ALL=C awk -v seed=$((${SEED:-1} * 1000 + made)) -v ending="$2" -f "$programs/wrap.awk" \
        >"$logs/$1/$made.log"
}

# capture BUG COMMAND...
capture() {
    made=$((made + 1))
    { timeout -s KILL 60 "${@:2}" </dev/null 2>&1 || true; } 2>/dev/null |
        keep "$1" "step failed with exit code 1"
}

gcc -O0 -g -pthread -rdynamic "$programs/bugs.c" -o plain
gcc -O2 -g -pthread -rdynamic -DMOVED -DTEST=test_other "$programs/bugs.c" -o fast
for bug in $(bugs_in bugs.c 'null|get|assert|check|require|free|libc|trap|overflow'); do
    capture "$bug" ./plain "$bug" handler
    capture "$bug" ./fast "$bug" handler
    capture "$bug" gdb-multiarch -nx -batch -ex run -ex 'bt 300' --args ./plain "$bug"
    ! has lldb || capture "$bug" lldb -b -o run -k 'bt 100' -k quit -- ./fast "$bug"
done

for tool in asan:address ubsan:undefined tsan:thread; do
    g++ -O0 -g -fsanitize="${tool#*:}" "$programs/sanitized.cpp" -o plain
    g++ -O2 -g -DMOVED -fsanitize="${tool#*:}" "$programs/sanitized.cpp" -o fast
    for bug in $(bugs_in sanitized.cpp "${tool%:*}"); do
        for stack in 0 1; do
            export ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=$stack
            capture "$bug" setarch -R ./plain "$bug"
            capture "$bug" setarch -R ./fast "$bug"
        done
    done
done
for level in 0 2; do
    g++ -O$level -g "$programs/sanitized.cpp" -o plain
    for bug in $(bugs_in sanitized.cpp throw); do
        capture "$bug" gdb-multiarch -nx -batch -ex run -ex 'thread apply all bt' --args ./plain "$bug"
    done
done
capture throw-opcode ./plain throw-opcode

if has rustc; then
    rustc -g "$programs/bugs.rs" -o plain
    rustc -O "$programs/bugs.rs" -o fast
    for bug in rust-{call,return,local,scope,block,loop}; do
        for run in 0:plain 1:plain 1:fast full:fast; do
            capture "$bug" env RUST_BACKTRACE="${run%:*}" "./${run#*:}" "$bug"
        done
    done
fi
if has javac; then
    javac -d . "$programs/Bugs.java"
    for bug in java-{name,descriptor,operand,class,overflow}; do
        for sign in + - +; do
            capture "$bug" java "-XX:${sign}ShowCodeDetailsInExceptionMessages" -Xshare:auto Bugs "$bug"
        done
    done
fi
if has mcs && has mono; then
    mcs -debug "$programs/Bugs.cs" -out:Bugs.exe
    for bug in cs-{field,method,type}; do
        for option in --debug -O=all --interpreter; do capture "$bug" mono "$option" Bugs.exe "$bug"; done
    done
fi

# A run that crashes a child on purpose, and passes.
for log in "$logs"/*-{zero,stub,call,name}/*.log; do
    made=$((made + 1))
    LC_ALL=C sed '$d' "$log" | keep none "step finished with exit code 0"
done

farm triage --json "$logs" | jq -f "$programs/score.jq"
