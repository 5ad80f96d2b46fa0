# shellcheck shell=bash
# Four real runtimes, each of which loads one of tests/races as a native library. Uses the host's
# CPython, Java and Mono, and the CoreCLR of examples/coreclr/prepare or the one that $DOTNET names.
: "${RUNTIMES:=cpython mono openjdk coreclr}"
runtime_env=(LD_LIBRARY_PATH=. DOTNET_EnableDiagnostics=0 DOTNET_GCHeapHardLimit=0x10000000)
sources=$FARM_SOURCE/bench/races

# library NAME FLAG...
library() {
    compile x86-64 -shared -fPIC -Dmain=race_main "${@:2}" "$FARM_SOURCE/tests/races/$1.c" \
        "$sources/racing.c" -o libracing.so
}

# prepare RUNTIME: sets $command.
# shellcheck disable=SC2034
prepare() {
    case $1 in
    cpython)
        cp "$sources/racing.py" .
        command=(/usr/bin/python3 racing.py)
        ;;
    openjdk)
        javac -d . "$sources/Racing.java"
        command=("$(realpath "$(command -v java)")" -Xmx32m -Djava.library.path=. -cp . Racing)
        ;;
    mono)
        mcs -optimize -out:Racing.exe "$sources/Racing.cs"
        command=(/usr/bin/mono Racing.exe)
        ;;
    coreclr)
        [ -n "${DOTNET:-}" ] || "$FARM_SOURCE/examples/coreclr/prepare" >&2
        mcs -optimize -out:Racing.dll "$sources/Racing.cs"
        cp "$FARM_SOURCE/examples/coreclr/runtimeconfig.json" Racing.runtimeconfig.json
        command=("${DOTNET:-$FARM_SOURCE/examples/coreclr/out/conda/lib/dotnet/dotnet}" Racing.dll)
        ;;
    esac
}

# hunt OPTION... -- COMMAND...: leaves a fresh hunt's summary in ./out.
hunt() {
    rm -rf .farm
    expect '[01]' farm hunt --json -j "${JOBS:-1}" --image / --timeout 2m "${runtime_env[@]/#/--env=}" "$@"
}
