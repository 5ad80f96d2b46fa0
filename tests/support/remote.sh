# shellcheck shell=bash
# A controller and its workers, on loopback. Sourced after toy.sh.

# start_controller ARGS...: sets $url. A restarted controller listens on the same port.
start_controller() {
    start_farm run -j 0 --json --listen "${address:-127.0.0.1:0}" "$@"
    eventually grep -q 'Listening at' run.err
    url=$(sed -n 's/Listening at //p' run.err)
    address=127.0.0.1:${url##*:}
}

# start_worker NAME ARGS...: with its id in $worker_pid, and its messages in $PWD-NAME/err.
start_worker() {
    mkdir -p "$PWD-$1"
    FARM_CACHE=${worker_cache:-$usual_cache} background "$FARM" -C "$PWD-$1" worker --name "$1" \
        --controller "$url" --token-file "$PWD/.farm/token" -j 1 "${@:2}" 2>>"$PWD-$1/err"
    worker_pid=$!
}

stop_worker() {
    kill -TERM "$worker_pid"
    expect_exit 0 "$worker_pid" "$PWD"-*/err
}

# await_farm STATUS
# shellcheck disable=SC2154
await_farm() { expect_exit "$1" "$farm_pid" run.err "$PWD"-*/err; }

usual_cache=${FARM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/farm}

# Workers get a cache that has nothing but the emulator, as on another machine.
give_workers_a_cache() {
    worker_cache=$PWD-cache
    mkdir "$worker_cache"
    ln -s "$usual_cache/qemu" "$worker_cache"
}

# Makes the toy farm's build a step that workers run, after COMMAND.
build_on_workers() {
    sed -i "s|^command = \"|on_workers = true\n&$1; |; s/^\[build\]/[[build.step]]\nname = \"vm\"/" farm.toml
}

# Makes the toy farm's program static, and its image a folder that is quick to send.
use_bare_image() {
    mkdir -p "$PWD-root/usr"
    sed -i 's/ -O2 / -static&/' farm.toml
    echo "image = '$PWD-root'" >>farm.toml
}

# The store counts exactly as many results as the controller has acknowledged to its workers.
each_result_counts_once() {
    equal "$(query 'SELECT total(passed + failed + skipped + infra) FROM counts')" \
        "$(query 'SELECT total(last_result) FROM worker_sessions')"
}
