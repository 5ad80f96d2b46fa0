/* One small log for each format, and for each way in which one bug's logs differ. */
#include "tests/support/support.h"
#include "triage/log/scan.h"
#include "triage/signature/clusterer.h"
#include "triage/signature/from_evidence.h"

typedef struct {
    const char *log;
    const char *title; /* NULL for a log that shows no failure. */
} Shape;

static const Shape runtimes[] = {
    {"Unhandled exception: no slot (KeyError)\n  from src/pool.cr:4:7 in 'take'\n",
     "KeyError in take: no slot"},
    {"Traceback (most recent call last)\nvm.nim(9) run\npool.nim(4) take\n"
     "SIGSEGV: Illegal storage access. (Attempt to read from nil?)\n",
     "SIGSEGV in take"},
    {"thread 7 panic: reached unreachable code\n/z/lib/std/debug.zig:5:1: 0x10 in assert (vm)\n"
     "    if (!ok) unreachable;\n/s/pool.zig:4:9: 0x20 in take (vm)\n",
     "panic in take: reached unreachable code"},
    {"../../runtime/vm/pool.cc: 12: error: expected: n > 0\n"
     "  pc 0x01 fp 0x02 dart::Assert::Fail(char const*, ...)+0x9f\n"
     "  pc 0x03 fp 0x04 dart::Pool::Take()+0x48\n",
     "assert in dart::Pool::Take: n > 0"},
    {"ERROR: KeyError: key :a not found\nStacktrace:\n [1] getindex\n   @ ./dict.jl:477 [inlined]\n"
     " [2] weigh(d::Dict)\n   @ Main /s/basket.jl:1\n",
     "KeyError in weigh: key :a not found"},
    {"a.rb:1:in 'Hash#fetch': key not found: :a (KeyError)\n\tfrom a.rb:1:in 'Object#weigh'\n",
     "KeyError in Object#weigh: key not found: :a"},
    {"luajit: a.lua:1: attempt to index a nil value\nstack traceback:\n"
     "\ta.lua:1: in function 'weigh'\n",
     "error in weigh: attempt to index a nil value"},
    {"Fatal error: exception Not_found\nRaised at Stdlib__Hashtbl.find in file \"hashtbl.ml\", "
     "line "
     "5, characters 1-2\nCalled from Basket.weigh in file \"basket.ml\", line 1, characters 1-2\n",
     "Not_found in Basket.weigh"},
    {"Sources/Basket.swift:4: Fatal error: no scale\n", "Fatal error in Basket.swift: no scale"},
    {"  #  node[7]: void node::Pool::Take(int) at ../src/pool.cc:9\n  #  Assertion failed: n > 0\n",
     "assert in node::Pool::Take: n > 0"},
    {"AssertionError [ERR_ASSERTION]: 1 == 2\n    at /s/test-pool.js:9:1\n"
     "    at Array.forEach (<anonymous>)\n",
     "AssertionError in test-pool.js: 1 == 2"},
    {"[3] # ==> pool.c:9 'n > 0' is not true\n[3] # Redis 7 crashed by signal: 11\n",
     "assert in pool.c: n > 0"},
    {"[00] file pool.c; line 9 ### Assertion failed: n > 0\n", "assert in pool.c: n > 0"},
    {"Assertion failed at /s/Pool.cpp:9: false\n\tpointer out of bounds\n",
     "assert in Pool.cpp: pointer out of bounds"},
    {"(1a.2b): Access violation - code c0000005 (first chance)\n"
     "00 0012f5a0 7c90e9ab vm!Pool::Take+0x1c [d:\\s\\pool.cpp @ 12]\n",
     "SIGSEGV in Pool::Take"},
    {"Signal: 11 (SEGV)\nStack trace of thread 7:\n#0  0x01 take (libvm.so + 0x3db43)\n",
     "SIGSEGV in take"},
    {"0   vm   0x0000000107e6f546 on_crash + 134\n1   libsystem_platform.dylib 0x00007fff964405aa "
     "_sigtramp + 26\n2   vm   0x00000001084302d2 take + 210\n",
     "crash in take"},
    {"ghc: panic! (the 'impossible' happened)\n  (GHC version 9.4.8):\n\tno such kind\n",
     "panic: no such kind"},
    {"ASSERTION FAILED: n > 0\n/s/Pool.cpp(9) : void JSC::Pool::take()\n1   0x10a WTFCrash\n",
     "assert in JSC::Pool::take: n > 0"},
    {"Hit MOZ_CRASH(no slot) at /s/Pool.cpp:9\n#01: js::Pool::take()[/bin/js +0x1a2000]\n",
     "MOZ_CRASH in js::Pool::take: no slot"},
    {"PHP Fatal error:  Uncaught TypeError: no slot in /s/pool.php:9\nStack trace:\n#0 "
     "/s/a.php(3): Pool->take()\n",
     "TypeError in Pool->take: no slot"},
    {"no slot at pool.pl line 9.\n\tPool::take() called at a.pl line 1\n",
     "error in Pool::take: no slot"},
    {" *** caught segfault ***\naddress 0x8, cause 'memory not mapped'\n\nTraceback:\n 1: "
     ".Call(`take`, x)\n",
     "SIGSEGV in take"},
    {"core.exception.AssertError@pool.d(9): no slot\n----------------\n??:? _d_assert_msg "
     "[0x01]\n??:? int pool.take() [0x02]\n",
     "core.exception.AssertError in pool.take: no slot"},
    {"At line 9 of file pool.f90\nFortran runtime error: End of file\n",
     "runtime error in pool.f90: End of file"},
    {"InnoDB: Assertion failure in file pool.cc line 9\nInnoDB: Failing assertion: n > 0\n",
     "assert in pool.cc: n > 0"},
    {"Exception Type:  EXC_BAD_ACCESS (SIGSEGV)\nThread 0:: Dispatch queue: main\n0   vm  "
     "0x0000000100000010 idle + 1\n"
     "Thread 1 Crashed:: gc\n0   vm  0x0000000100000020 take + 2\n",
     "SIGSEGV in take"},
    {"F DEBUG : signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x8\nF DEBUG : backtrace:\n"
     "F DEBUG :   #00 pc 000000000004f1a0  /system/lib64/libart.so (art::Pool::Take()+164)\n",
     "SIGSEGV in art::Pool::Take"},
    {"a.c:1:1: internal compiler error: in take, at pool.cc:9\n0x12ab "
     "take(tree)\n\t../../gcc/pool.cc:9\n",
     "internal compiler error in take"},
    {"no slot\nUNREACHABLE executed at /s/Pool.cpp:9!\n", "UNREACHABLE in Pool.cpp: no slot"},
    {"** (KeyError) key :a not found\n    (vm 0.1.0) lib/pool.ex:9: Pool.take/1\n",
     "KeyError in Pool.take: key :a not found"},
    {"eheap_alloc: Cannot allocate 80 bytes of memory (of type \"heap\").\n",
     "crash dump: eheap_alloc: Cannot allocate 80 bytes of memory (of type \"heap\")."},
    {"Fatal error: exception Assert_failure(\"pool.ml\", 9, 4)\n", "assert in pool.ml"},
    {"[1:1:0102/100407.1:FATAL:pool.cc(9)] no slot\n", "fatal error in pool.cc: no slot"},
    {"Invalid memory access (signal 11) at address 0x8\n[0x5571] *CallStack::print_backtrace:Nil "
     "+122 in /vm\n"
     "[0x5572] ~procProc(Int32) +278 in /vm\n[0x7f5f] ?? +14 in /usr/lib/libc.so.6\n[0x5573] "
     "*Pool#take<Int32>:Slot +654 in /vm\n",
     "SIGSEGV in Pool#take"},
    {"Objects/o.c:9: take: Assertion failed: object has negative ref count\nFatal Python error: "
     "_PyObject_AssertFailed: _PyObject_AssertFailed\n",
     "assert in take: object has negative ref count"},
    {"Timeout (0:10:00)!\nThread 0x01 (most recent call first):\n  File \"/s/idle.py\", line 1 in "
     "nap\n\n"
     "Thread 0x02 (most recent call first):\n  File \"/s/pool.py\", line 9 in take\n",
     "timeout in pool.take"},
    {"# Problematic frame:\n# C  [libpool.so+0x1a0]  take+0x10\n", "crash in take"},
    {"* thread #1, stop reason = signal SIGSEGV\n  * frame #0: vm`take at pool.c:9\n",
     "SIGSEGV in take"},
    {"signal (11): Segmentation fault\nreadDIE at /s/dwarf.c:9\ntake at /s/pool.c:4\n",
     "SIGSEGV in readDIE < take"},
    {"#0  0x01 in abort () at abort.c:79\n#1  0x02 in __assert_fail_base (fmt=0x03 \"Assertion "
     "`%s'\", "
     "assertion=0x04 \"n > 0\", file=0x05 \"pool.c\", line=9, function=0x06) at assert.c:92\n",
     "assert in pool.c: n > 0"},
    /* The exception under a failed case is its cause, and not one that was logged before. */
    {"java.io.IOException: reset\n\tat vm.Net.poll(Net.java:3)\nPoolTest.takes <<< FAILURE!\n"
     "java.lang.IllegalStateException: empty\n\tat vm.Pool.take(Pool.java:9)\n",
     "java.lang.IllegalStateException in vm.Pool.take: empty"},
    {"0   vm   0x0000000100000010 idle + 1\n\nThread 2 Crashed:\n0   vm   0x0000000100000020 take "
     "+ 2\n",
     "crash in take"},
    {"Received signal 11\n2. src/Pool.cpp:9: vm::Pool::take() @ 0x2261f3a5 in /bin/vm\n",
     "SIGSEGV in vm::Pool::take"},
    {"Stack dump:\n0.\tRunning pass 'Function Pass Manager' on module 'a.c'.\n1.\tRunning pass "
     "'Lane Folder' on function '@f'\nclang: error: clang frontend command failed with exit code "
     "139\n",
     "SIGSEGV: Lane Folder"},
    {"==7== Possible data race during write of size 4 at 0x10 by thread #2\n==7==    at 0x4006: "
     "take (pool.c:9)\n",
     "Possible data race in take"},
    {"java.lang.AssertionError: 1\n\tat vm.PoolTests.assertEmpty(PoolTests.java:3)\n\tat "
     "vm.PoolTests.takes(PoolTests.java:9)\n",
     "java.lang.AssertionError in vm.PoolTests.takes: 1"},
    {"Error: reset\n    at f (/s/a.js:1:1)\n      Tests  3 passed (3)\n", NULL},
    {"Command got signal SEGV.\n", "SIGSEGV"},
    /* The frames above the check's own line only report it, whatever they are called. */
    {"Assertion failed: n > 0, file pool.c, line 9\n#0  0x01 in abort () from /lib/libc.so.6\n"
     "#1  0x02 in give_up () at util.c:3\n#2  0x03 in take () at pool.c:9\n",
     "assert in take: n > 0"},
    {"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 1\nok\n", NULL},
    {"Error: reset\n    at f (/s/a.js:1:1)\n\n  12 passing (9ms)\n", NULL},
    {"SUMMARY: ThreadSanitizer: data race /s/pool.cc:9:3 in Pool::take()\n",
     "data race in Pool::take"},
    {"SUMMARY: AddressSanitizer: heap-buffer-overflow /s/pool.c:9 in take\n",
     "heap-buffer-overflow in take"},
    {"LINK : LLVM error : no slot for this node\nStack dump:\n",
     "fatal error: no slot for this node"},
    {"Exception: EXCEPTION_ACCESS_VIOLATION at 0x10 -- take at /s/pool.c:9 [inlined]\n"
     "fill at /s/pool.c:30\nin expression starting at none:0\ntake at /s/pool.c:9 [inlined]\n"
     "fill at /s/pool.c:30\n",
     "SIGSEGV in take"},
    {"panicked at src/pool.rs:9:5:\nno slot\n   0: vm::install_hook::{{closure}}\n"
     "   1: std::panicking::rust_panic_with_hook\n   2: vm::pool::take\n",
     "panic in vm::pool::take: no slot"},
};

#define REGISTERS "r0 00007f10 r1 00000008\nflags:\nnone\nr2 00007f20 r3 00000010\n"

/* No format fits these. */
static const Shape unknown[] = {
    {"[gc] ASSERT: \"n > 0\" in file heap/pool.cpp, line 9\n", "assert in pool.cpp: n > 0"},
    {"mote: VERIFY(!p->busy) failed at src/pool.c:9 in take()\n", "assert in take: !p->busy"},
    {"ICE: Assertion '!done' failed at vm/pool.c(take):9.\n", "assert in take: !done"},
    {"F0102 10:04:07.123456 12 pool.cc:9] out of slots\n", "fatal error in pool.cc: out of slots"},
    {"SlotError: none left\n  at pool.mote:9 in take\n  at main.mote:2 in run\n",
     "SlotError in take: none left"},
    {"BUG: bad slot\n take+0x1c/0x40\n run+0x8/0x20\n", "BUG in take: bad slot"},
    {"Invariant violation: !empty [pool.cc:9]\n", "assert in pool.cc: !empty"},
    {"*** Assertion failure ***\n  Expression: n > 0\n  File: pool.c\n  Line: 9\n",
     "assert in pool.c: n > 0"},
    {"PANIC: out of slots\n 0: 0x55d2bfe8c315 mote_panic+0x1c\n 1: 0x55d2bfe8c400 take+0x20\n"
     " 2: 0x55d2bfe8c500 run+0x20\n",
     "PANIC in take: out of slots"},
    {"FATAL: out of slots\nAborted (core dumped)\n", "FATAL: out of slots"},
    {"mote: internal error: out of slots\n", "internal error: out of slots"},
    {"FATAL: out of slots\nexit status 3\n", "FATAL: out of slots"},
    {"level=warn msg=\"pool.c:9 'n > 0' is not true\"\n", "assert in pool.c: n > 0"},
    {"ASSERT: n > 0 at pool.c:9\nStack trace:\n7 "
     "reaper\n/lib/libc.so.6(pthread_cond_wait+0x10)[0x7f01]\n./vm(reap+0x20)[0x5502]\n",
     "assert in pool.c: n > 0"},
    {"caught signal 11\nregisters\nare\nnot\nknown\nhere\nError: peer left\n  in poll at "
     "net.mote:3\n",
     "SIGSEGV"},
    /* A process may crash after its last test. */
    {"All 3 tests passed\nmote: VERIFY(n > 0) failed at pool.c:9\n", "assert in pool.c: n > 0"},
    {"mote: VERIFY(n > 0) failed at pool.c:9\nAll 3 tests passed\ncannot remove /tmp/a\n", NULL},
    {"/s/Pool.cc: 9: FAILED vm_assert(n > 0)\n", "assert in Pool.cc: n > 0"},
    {"invalid memory reference\n", "SIGSEGV"},
    {"finished with exit code -1073741819\n", "SIGSEGV"},
    {"Thrown at 0x00007FF6A1B2C3D4 (vm.dll) in a.exe: 0xC0000005: Access violation\n", "SIGSEGV"},
    {"caught signal 11\n" REGISTERS REGISTERS REGISTERS REGISTERS REGISTERS REGISTERS, "SIGSEGV"},
    {"#0  0x5501 in take+1b\n#1  0x5502 in fill+f9\n#2  0x5503 in run+70\n", "crash in take"},
    /* Loose words count only in a run that failed. */
    {"FATAL: out of slots\n", NULL},
    {"[gc] ASSERT: \"n > 0\" in file pool.cpp, line 9\nPASS: negative\n", NULL},
    {"mote: internal error: out of slots\nexit code 0\n", NULL},
    {"FATAL: no such role\nSegmentation fault (core dumped)\n", "SIGSEGV"},
};

/* As `farm triage` reads them, with no exit status or test to go by. */
static const Shape suspected[] = {
    /* Headlines. */
    {"mote: panic! out of slots\n", "panic: out of slots"},
    {"[BUG] Segmentation fault at 0x8\n  in take at pool.mote:9\n", "SIGSEGV in take"},
    {"raised SLOT_ERROR : pool.adb:9 none left\n", "SLOT_ERROR in pool.adb: none left"},
    {"fatal error encountered in mote pid 7:\nlost a slot, file \"pool.c\", line 9\n",
     "fatal error in pool.c: lost a slot"},
    {"VERIFICATION FAILED: n > 0 at Pool.cpp:9\n/lib/libvm.so Pool::take(int) 0x44) "
     "[0x7f0000001000]\n",
     "assert in Pool::take: n > 0"},
    {"IOError: fatal error in the pool\n  at take (pool.mote:9)\n",
     "IOError in take: fatal error in the pool"},
    /* Stacks, in any order of their parts, and before their message too. */
    {"SIGNAL 11\nvm.Pool.take(vm/Pool.hx:9)\nvm.Main.run(vm/Main.hx:2)\n",
     "SIGSEGV in vm.Pool.take"},
    {"received fatal signal 11\n [0] on_crash_handler() at /s/sig.c:3 [0x7f0000001000]\n"
     " [1] take() at /s/pool.c:9 (discriminator 1) [0x7f0000002000]\n",
     "SIGSEGV in take"},
    {"Backtrace:\n  7:2  1 (run _)\n  9:4  0 (take #f)\n\nIn procedure car: Wrong type: #f\n",
     "failure in take: In procedure car: Wrong type: #f"},
    {"lua: pool.lua:9: no slot\nstack traceback:\n\tpool.lua:9: in function 'take'\n"
     "\tpool.lua:2: in function 'run'\n",
     "error in take: no slot"},
    {"Segmentation fault Tue\n\trip 0x0000000105c0ffd7\n", "SIGSEGV"},
    /* Failed cases of frameworks that are not known. */
    {"FAIL in (takes-a-slot) (pool_test.clj:9)\nexpected: 3\n",
     "takes-a-slot failed in pool_test.clj: expected: 3"},
    {"pool_test.cc:9: Failure\n  i + 1\n[  FAILED  ] Pool.Takes (3 ms)\n", "Pool.Takes failed"},
    {"vm.PoolTest > takes FAILED\n", "vm.PoolTest > takes failed"},
    {"  1) Failure:\nPoolTest#test_take [pool_test.rb:9]:\nno slot\n",
     "PoolTest#test_take failed in pool_test.rb: no slot"},
    {"./driver: line 7: 48 Aborted \"$@\" > $log 2>&1\nFAIL: pooltest\n", "SIGABRT in pooltest"},
    {"FAILED: vm/pool\nExpected: Pass\nActual: Crash\nstderr:\nfilling\npool.cc:9: error: no "
     "slot\n",
     "vm/pool failed: error in pool.cc: no slot"},
    {"not ok 3 vm/pool\n  ---\n  duration_ms: 1.5\n  stack: |-\n    one slot was left\n",
     "vm/pool failed: one slot was left"},
    {"unexpected threads are left\nFAIL: pool\n", "pool failed: unexpected threads are left"},
    /* The test that was running. */
    {"[ RUN      ] Pool.Takes\nSegmentation fault\n", "SIGSEGV in Pool.Takes"},
    {"[ RUN      ] Pool.Takes\n[       OK ] Pool.Takes\nSegmentation fault\n", "SIGSEGV"},
    {"not ok 3 vm/pool\n  exitcode: -11\n  stack: |-\n    take() called with n=1 (again)\n",
     "SIGSEGV in vm/pool"},
    {"---- pool::takes stdout ----\nthread 'pool::takes' panicked at src/pool.rs:9:5:\nassertion "
     "`left == right` failed\n",
     "pool::takes failed: panic in pool.rs: assertion `left == right` failed"},
    {"[1]  7 segmentation fault  node a.js\n", "SIGSEGV"},
    /* A mere error line. */
    {"{\"level\":\"fatal\",\"msg\":\"cannot start\",\"error\":\"no slot\"}\n",
     "fatal: cannot start: no slot"},
    {"started\nthe free list is broken\nTest failed\n", "failure: the free list is broken"},
    {"the free list is broken\nAborted\n", "failure: the free list is broken"},
    {"Collecting from a foreign thread\nAborted\n", "SIGABRT: Collecting from a foreign thread"},
    {"round 1\nround 2\nAborted\n", "SIGABRT"},
    {"invalid keys\n", NULL},
    {"reports a fatal error ... ok\n", NULL},
    {"ERROR: no cache\nRan: 12, Failed: 0\n", NULL},
    {"cannot resize the console\nTOTAL FAILED : 0\n", NULL},
    {"[WARN] cannot use huge pages\ndone\n", NULL},
    {"12 run, 0 failed\n", NULL},
    {"error: no slot, as expected\n", NULL},
    {"error: no slot\nexit code 0\n", NULL},
    /* A handler that is named for a fault only reports it. */
    {"/l/libvm.so(describe+0x10) [0x7f0000001000] /s/dump.c:7\n"
     "/l/libvm.so(sigsegv+0x20) [0x7f0000002000] /s/signal.c:8\n"
     "/l/libvm.so(take+0x30) [0x7f0000003000] /s/pool.c:9\n",
     "crash in take"},
    /* What follows a pass, and what a pass follows. */
    {"Result: PASS\ninstalling\nmote panic: the pool has no slot left\n",
     "panic: the pool has no slot left"},
    {"cannot reach the first mirror\n[FAILED] pool.rpm\nSuccessfully built 0123456789ab\n", NULL},
    /* The next test's error does not explain a failed case. */
    {"FAIL: pool_fills\n[ RUN      ] heap_grows\nerror: the heap is too small\n",
     "pool_fills failed"},
};

#define CLR_ASSERT "Assert failure(PID 1 [0x1], Thread: 2 [0x2]): "
#define CLR_FRAME "CORECLR! Pool::Take + 0x2EC (0x00007ffe`003a5e14)\n"
#define HEAP_FULL                                                                                  \
    "FATAL ERROR: Allocation failed - JavaScript heap out of memory\n 1: 0xa1 "                    \
    "v8::internal::Heap::Grow() [node]\n"
#define TIMED_OUT "PANIC: timed out waiting for a slot\n  in await_slot at test/util.mote:9\n"
#define DEADLOCK "fatal error: all goroutines are asleep - deadlock!\n\n"
#define GOROUTINE(id, name) "goroutine " id " [chan receive]:\nmain." name "()\n\t/s/m.go:4\n\n"

static const struct {
    bool same;
    const char *a, *b;
} pairs[] = {
    {true,
     "Unhandled exception. System.IO.IOException: lost abcd1234-feed-face-beef-0123456789ab\n",
     "Unhandled exception. System.IO.IOException: lost 00001234-1eed-f4ce-cafe-0123456789ab\n"},
    {true, "Unhandled exception. System.Exception: no slot\n   at Vm.Pool.Take()\n",
     "Unhandled exception. System.Exception: no slot\n[Step 3/4]    at Vm.Pool.Take()\n"},
    {true, CLR_ASSERT "n > 0\n" CLR_FRAME,
     CLR_ASSERT "n > 0\nCORECLR! Pool::\033_bk;t=1700000000\aTake + 0x2EC (0x00007ffe`003a5e14)\n"},
    {true, CLR_ASSERT "n > 0\n    File: /s/pool.cpp Line: 9\n",
     "EXEC : error : " CLR_ASSERT "n > 0 [/s/a.csproj]\n"
     "EXEC : error :     File: /s/pool.cpp Line: 9 [/s/a.csproj]\n"},
    {true, CLR_ASSERT "!\"the pool has no free slot left\"\n",
     CLR_ASSERT "!\"the pool has no free slot left. Make it larger.\"\n"},
    {true, "Fatal Python error: the pool has no free slot left\n",
     "Fatal Python error: the pool has no free slot left, so make it larger\n"},
    {true, DEADLOCK GOROUTINE("1", "fill") GOROUTINE("6", "drain"),
     DEADLOCK GOROUTINE("7", "drain") GOROUTINE("1", "fill")},
    {false, DEADLOCK GOROUTINE("1", "fill"), DEADLOCK GOROUTINE("1", "drain")},
    {false,
     "panic: test timed out after 1s\nrunning tests:\n\tTestFill (1s)\n\n" GOROUTINE("1", "a"),
     "panic: test timed out after 1s\nrunning tests:\n\tTestDrain (1s)\n\n" GOROUTINE("1", "a")},
    {false, "free(): invalid pointer\n./t.sh: line 1: 7 Aborted ./fill\n",
     "free(): invalid pointer\n./t.sh: line 1: 7 Aborted ./drain\n"},
    {false,
     "thread 'a' panicked at library/core/src/option.rs:9:5:\nno value\n./t.sh: line 1: 7 Aborted "
     "./fill\n",
     "thread 'a' panicked at library/core/src/option.rs:9:5:\nno value\n./t.sh: line 1: 7 Aborted "
     "./drain\n"},
    {false, "fatal error: invariant lost, file \"gc.c\", line 400\n",
     "fatal error: invariant lost, file \"gc.c\", line 900\n"},
    {true, "fatal error: invariant lost, file \"gc.c\", line 400\n",
     "fatal error: invariant lost, file \"gc.c\", line 412\n"},
    {false, "t: ref.h:9: T& Ref<T>::get() [with T = vm::Pool]: Assertion `p' failed.\n",
     "t: ref.h:9: T& Ref<T>::get() [with T = Heap]: Assertion `p' failed.\n"},
    {true, "t: ref.h:9: T& Ref<T>::get() [with T = vm::Pool]: Assertion `p' failed.\n",
     "t: ref.h:9: T &Ref<vm::Pool>::get() [T = vm::Pool]: Assertion `p' failed.\n"},
    {true, "t: ref.h:9: T& Ref<T>::get() [with T = long int]: Assertion `p' failed.\n",
     "t: ref.h:9: T &Ref<int>::get() [T = int]: Assertion `p' failed.\n"},
    {false, "thread 'a' panicked at src/pool.rs:9:5:\nassertion `left == right` failed\n",
     "thread 'a' panicked at src/pool.rs:400:5:\nassertion `left == right` failed\n"},
    {false, HEAP_FULL "t.sh: line 1: 7 Aborted node fill.js\n",
     HEAP_FULL "t.sh: line 1: 7 Aborted node drain.js\n"},
    {false, "[ RUN      ] Pool.Fills\n" TIMED_OUT, "[ RUN      ] Pool.Drains\n" TIMED_OUT},
    {false, "ASSERT: \"a_count > 0\" in file pool.cpp, line 9\n",
     "ASSERT: \"b_count > 0\" in file pool.cpp, line 9\n"},
    {false, "t.sh: line 1: 7 Aborted ./fill --rounds 10\n",
     "t.sh: line 1: 7 Aborted ./drain --rounds 10\n"},
    {true, "t.sh: line 1: 7 Aborted ./fill --seed 1\n",
     "t.sh: line 1: 7 Aborted ./fill --seed 2\n"},
    {true, "t: ref.h:9: void call(F) [with F = fill()::<lambda()>]: Assertion `p' failed.\n",
     "t: ref.h:9: void call(F) [with F = Filler]: Assertion `p' failed.\n"},
};

static Signature *sign(const LogFormats *formats, const char *log, RunKnown known)
{
    g_autoptr(Evidence) evidence = evidence_new();
    evidence->known = known;
    log_scan_bytes(formats, log, strlen(log), evidence);
    return signature_new(evidence);
}

static void check_titles(const LogFormats *formats, const Shape *shapes, size_t count,
                         RunKnown known)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Signature) signature = sign(formats, shapes[i].log, known);
        g_assert_cmpstr(signature ? signature_title(signature) : NULL, ==, shapes[i].title);
    }
}

static void each_runtime_is_read(const void *formats)
{
    check_titles(formats, runtimes, G_N_ELEMENTS(runtimes), RUN_NOT_KNOWN);
}

static void an_unknown_format_is_read_by_its_shape(const void *formats)
{
    check_titles(formats, unknown, G_N_ELEMENTS(unknown), RUN_NOT_KNOWN);
}

static void a_log_alone_is_read_for_any_error(const void *formats)
{
    check_titles(formats, suspected, G_N_ELEMENTS(suspected), RUN_SUSPECTED);
}

/* A harness goes on for long after one test has failed. */
static void an_unknown_format_is_found_far_from_the_end(const void *formats)
{
    g_autoptr(GString) log = g_string_new(NULL);
    for (int line = 1; line <= 100000; line++)
        g_string_append(log, line == 50000   ? "mote: VERIFY(n > 0) failed at pool.c:9\n"
                             : line == 50001 ? "FAIL: pool\n"
                                             : "collected 12 objects\n");
    g_autoptr(Evidence) evidence = evidence_new();
    log_scan_bytes(formats, log->str, log->len, evidence);
    g_assert_cmpuint(evidence->findings->len, ==, 1);
    const Finding *cause = evidence->findings->pdata[0];
    g_assert_cmpstr(cause->message, ==, "n > 0");
    g_assert_cmpint(cause->log_line, ==, 50000);
}

static void only_what_is_part_of_a_bug_tells_it_apart(const void *formats)
{
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_test_message("%s", pairs[i].b);
        g_autoptr(Clusterer) clusterer = clusterer_new();
        Signature *first = sign(formats, pairs[i].a, RUN_NOT_KNOWN);
        g_autoptr(Signature) second = sign(formats, pairs[i].b, RUN_NOT_KNOWN);
        g_assert_true(first && second);
        g_assert_cmpint(first->frames->len, ==, second->frames->len);
        clusterer_add(clusterer, first, 1);
        g_assert_cmpint(clusterer_match(clusterer, second), ==, pairs[i].same);
    }
}

static void an_exception_can_be_searched_for(const void *formats)
{
    const char *log = "Unhandled exception. System.NullReferenceException: not set\n   at A.B()\n";
    g_autoptr(Evidence) evidence = evidence_new();

    log_scan_bytes(formats, log, strlen(log), evidence);
    g_autofree char *text = evidence_to_text(evidence);
    g_assert_nonnull(strstr(text, "System.NullReferenceException\n"));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_autoptr(LogFormats) formats = log_formats_new(NULL, NULL);
    g_test_add_data_func("/log_formats/runtimes", formats, each_runtime_is_read);
    g_test_add_data_func("/log_formats/text", formats, an_exception_can_be_searched_for);
    g_test_add_data_func("/log_formats/general", formats, an_unknown_format_is_read_by_its_shape);
    g_test_add_data_func("/log_formats/suspected", formats, a_log_alone_is_read_for_any_error);
    g_test_add_data_func("/log_formats/far", formats, an_unknown_format_is_found_far_from_the_end);
    g_test_add_data_func("/log_formats/pairs", formats, only_what_is_part_of_a_bug_tells_it_apart);
    return g_test_run();
}
