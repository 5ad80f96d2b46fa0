#!/usr/bin/env bash
# Whether steered runs of unmodified programs repeat, cold, warm and from snapshots. Each case has
# several processes, and uses the host's own programs.
#   RUNS=4  from the start     SNAPSHOTS=3  places at which one is made and used
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
export SNAPSHOTS=${SNAPSHOTS:-3}

# repeats PROGRAM...: runs the script on its input, if the host has those programs.
repeats() {
    type "$@" >/dev/null 2>&1 || { echo "not run: it needs $*" && return; }
    cat >script
    local status=0
    timeout -s KILL 900 "$FARM_HELPERS/bench/replay" x86-64 / "${RUNS:-4}" sh -e script >out || status=$?
    awk '$1 == "steered" { runs++; passed += $6 == "pass"; hashes += !seen[$7]++; tries += /from a snapshot/ }
        END { printf "%d runs, %d passed, %d from snapshots, %d hash(es)\n", runs, passed, tries, hashes }' out
    equal "$status" 0
}

test_git() {
    repeats git <<'END'
export HOME=/tmp
git config --global user.name Tester && git config --global user.email tester@example.org
git init -q first && cd first
for n in 1 2 3; do seq "${n}000" >"$n" && git add . && git commit -qm "$n"; done
git -c pack.threads=4 gc -q
git clone -q --no-local . ../second && git -C ../second log --oneline && git grep --threads=4 -c 7
END
}

test_parallel_make() {
    repeats make gcc <<'END'
for n in 1 2 3; do echo "int f$n(void) { return $n; }" >"$n.c"; done
echo 'int main(void) { return 0; }' >main.c
make -j3 1.o 2.o 3.o main.o && gcc ./*.o && ./a.out && md5sum a.out && ls -li ./*.o
END
}

test_python_multiprocessing() {
    repeats /usr/bin/python3 <<'END'
python3 -c '
import multiprocessing, os
from multiprocessing import shared_memory
def square(n): return os.getpid(), n * n
with multiprocessing.Pool(3) as pool: print(pool.map(square, range(12), 1))
with multiprocessing.Manager() as manager:
    shared = manager.dict()
    workers = [multiprocessing.Process(target=shared.__setitem__, args=(n, n)) for n in range(3)]
    [worker.start() for worker in workers], [worker.join() for worker in workers], print(shared)
memory = shared_memory.SharedMemory(create=True, size=100)
print(memory.name), memory.close(), memory.unlink()'
END
}

test_downloads_over_loopback() {
    repeats /usr/bin/python3 curl <<'END'
head -c 20000000 /dev/zero >large
python3 -c '
import http.server, subprocess, threading
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
curl = ["curl", "-so/dev/null", "-w%{time_total} ", f"http://127.0.0.1:{server.server_port}/large"]
assert not any([client.wait() for client in [subprocess.Popen(curl), subprocess.Popen(curl)]])'
END
}

test_node() {
    repeats node <<'END'
node -e '
const {Worker} = require("worker_threads"), net = require("net");
new Worker("console.log(Math.random())", {eval: true});
require("child_process").exec("date", (error, output) => console.log(output));
const server = net.createServer(peer => peer.end("hello")).listen(0, "127.0.0.1", () =>
    net.connect(server.address().port, "127.0.0.1").on("data", data => {
        console.log(`${data}`, process.memoryUsage(), require("os").cpus());
        server.close();
    }));'
END
}

test_threaded_pipeline() {
    repeats xz zstd <<'END'
seq 60000 | shuf | xz -0 -T3 --block-size=100K | tee packed | xz -dT2 | zstd -T2 | md5sum
mktemp && df . && stat packed
END
}

test_process_tools() {
    repeats ps top <<'END'
sleep 5 &
ps -ef && pgrep -f 'sleep 5' && free && uptime && vmstat && top -bn1 && kill $!
END
}

test_sqlite_writers() {
    repeats sqlite3 <<'END'
sqlite3 data 'PRAGMA journal_mode = wal; CREATE TABLE t (a)'
add='INSERT INTO t VALUES (random())'
for n in 1 2 3; do sqlite3 -cmd '.timeout 5000' data "$add" "$add" "$add" & done
wait && sqlite3 data 'SELECT * FROM t'
END
}

run_cases
