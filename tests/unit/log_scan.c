#include "base/files.h"
#include "base/list.h"
#include "base/random.h"
#include "tests/support/support.h"
#include "triage/log/scan.h"
#include "triage/signature/clusterer.h"
#include "triage/signature/from_evidence.h"
#include "triage/signature/similarity.h"

#define ASSERT_LINE "vm: src/gc.c:12: sweep: Assertion `live > 0' failed.\n"

static const struct {
    const char *log;
    const char *title; /* NULL for a log that shows no failure. */
} shapes[] = {
    {"Assertion failed: (n > 0), function sweep, file gc.c, line 12.\n", "assert in sweep: n > 0"},
    {"Assertion failed: n > 0 (gc.c: sweep: 12)\n", "assert in sweep: n > 0"},
    {"Assertion failed: n > 0, file C:\\vm\\gc.c, line 12\n", "assert in gc.c: n > 0"},
    {"vm: a.cpp:3: std::vector<int> Heap<T>::grow(int) const [with T = long]: Assertion `ok' "
     "failed.",
     "assert in Heap::grow: ok"},
    {"malloc(): corrupted top size\n#0  0x01 in abort () from /lib/libc.so.6\n"
     "#1  0x02 in grow_table.part.0 (n=3) at table.c:9\n",
     "heap corruption in grow_table: malloc(): corrupted top size"},
    {"Thread 2 \"vm\" received signal SIGSEGV, Segmentation fault.\n"
     "Thread 3 (Thread 0x3 (LWP 3)):\n#0  idle () at a.c:1\n"
     "Thread 2 (Thread 0x2 (LWP 2)):\n#0  mark_slot () at a.c:2\n"
     "Thread 1 (Thread 0x1 (LWP 1)):\n#0  main () at a.c:3\n",
     "SIGSEGV in mark_slot"},
    {"==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008 (pc 0x1 T0)\n"
     "    #0 0x1 in strlen (/lib/libc.so.6+0x9)\n    #1 0x2 in vm::Name::hash() const "
     "/s/name.cpp:4:2\n",
     "SIGSEGV in vm::Name::hash"},
    {"Assert failure(PID 1 [0x1], Thread: 2 [0x2]): Consistency check failed: \nFAILED: "
     "t->IsParked()\n"
     "CORECLR! CHECK::Trigger + 0x1B4 (0x00007ffd`fffb2c7c)\n"
     "CORECLR! Hijack::Finish + 0x2EC (0x00007ffe`003a5e14)\n    File: D:\\s\\hijack.cpp:40\n",
     "assert in Hijack::Finish: t->IsParked()"},
    {"Assert failure(PID 1 [0x1], Thread: 2 [0x2]): Consistency check failed: AV in clr at this "
     "callstack:\n------\nCORECLR! gc_heap::plan + 0x1917 (0x00007ffe`dd3268b3)\n",
     "SIGSEGV in gc_heap::plan"},
    {"Process terminated.\nAssertion Failed\npin count 3 went negative\n"
     "   at System.Diagnostics.Debug.Fail(String m)\n   at Vm.Heap.Pin()\n",
     "assert in Vm.Heap.Pin: pin count 3 went negative"},
    {"Stack overflow.\n   at Vm.Leaf()\nRepeated 9000 times:\n--------------------------------\n"
     "   at Vm.Walk(Int32)\n   at Vm.Visit(Int32)\n--------------------------------\n   at "
     "Vm.Step()\n",
     "stack overflow in Vm.Visit and Vm.Walk"},
    {"Unhandled Exception:\nSystem.TypeLoadException: T1 ---> System.NullReferenceException: null\n"
     "  at Vm.Bind () [0x00000] in <0d7e>:0 \n   --- End of inner exception stack trace ---\n"
     "  at Vm.Load () [0x00012] in <0d7e>:0 \n",
     "System.NullReferenceException in Vm.Bind: null"},
    {"fatal error: all goroutines are asleep - deadlock!\n\nruntime stack:\nruntime.checkdead()\n"
     "\t/go/proc.go:1 +0x1\n\ngoroutine 1 [chan receive]:\nmain.drain(...)\n\t/s/m.go:4\n",
     "hang, waiting in main.drain"},
    {"panic: stale [recovered]\n\tpanic: stale\n\ngoroutine 6 [running]:\nmain.guard.func1()\n"
     "\t/s/m.go:2 +0x1\npanic({0x1, 0x2})\n\t/go/panic.go:3 +0x2\nmain.rewind(0x3)\n\t/s/m.go:4 "
     "+0x3\n",
     "panic in main.rewind: stale"},
    {"thread 'main' panicked at 'assertion failed: n < 4', src/lower.rs:6:5\n",
     "assert in lower.rs: n < 4"},
    {"jit 4 queued\njit 5 queued\nthread 'a' panicked at src/a.rs:6:5:\njit 6 queued\nno free "
     "slot\n",
     "panic in a.rs: no free slot"},
    {"#\n# Fatal error in ../src/safepoint.cc, line 62\n# unreachable code\n#\n"
     "    /d8(V8_Fatal(char const*, ...)+0x26e) [0x7f01]\n"
     "    /d8(v8::Table::Find(unsigned long) const+0x1e6) [0x7f02]\n",
     "fatal error in v8::Table::Find: unreachable code"},
    {"Traceback (most recent call last):\n  File \"/s/run.py\", line 9, in <module>\n    go()\n"
     "  File \"/s/heap.py\", line 3, in trim\n    d[k]\nKeyError: 'a'\n",
     "KeyError in heap.trim: 'a'"},
    {"{\"log\":\"vm: gc.c:12: sweep: Assertion `live > 0' failed.\\n\",\"stream\":\"stderr\"}\n",
     "assert in sweep: live > 0"},
    {"10%\r50%\r\033[1m" ASSERT_LINE, "assert in sweep: live > 0"},
    {"\xef\xbb\xbf{\"log\":\"gc.c:12: Assertion `ok' failed.\\n\"}\n", "assert in gc.c: ok"},
    {"gc.c:12:\xc2\xa0sweep: Assertion\xc2\xa0`ok' failed.\n", "assert in sweep: ok"},
    {"./run.sh: line 4: 812 Segmentation fault      (core dumped) ./vm\n", "SIGSEGV in vm"},

    /* What follows a report decides whether it counts. */
    {ASSERT_LINE "Aborted (core dumped)\nchild exited with code 134\nResult: SUCCESS\n", NULL},
    {ASSERT_LINE "[  PASSED  ] 2 tests.\n", NULL},
    {ASSERT_LINE "Aborted (core dumped)\n[  PASSED  ] 2 tests.\n", "assert in sweep: live > 0"},
    {ASSERT_LINE "OK \t\n", NULL},
    {ASSERT_LINE "PASS: another\n", "assert in sweep: live > 0"},
    {ASSERT_LINE "FAIL: gc\nFinished: SUCCESS\n", "assert in sweep: live > 0"},
    {ASSERT_LINE "exit code 134\nupload finished, exit code 0\n", "assert in sweep: live > 0"},
    {"test a - should panic ... \nthread 'a' panicked at a.rs:1:1:\nmeant\nok\n"
     "thread 'b' panicked at b.rs:1:1:\nreal\ntest result: FAILED.\n",
     "panic in b.rs: real"},
    {"java.io.IOException: reset\n\tat a.Net.fetch(Net.java:3)\nPASS: net\n", NULL},
    {"Traceback (most recent call last):\n  File \"<string>\", line 1, in <module>\nNameError: x\n"
     "Program received signal SIGSEGV, Segmentation fault.\n#0  mark_slot () at a.c:2\n",
     "SIGSEGV in mark_slot"},
    {"a.c:1:10: fatal error: b.h: No such file\na panic is only a word\nCaught signal 11 on "
     "purpose\n",
     NULL},
};

static char *title_of(const LogFormats *formats, const char *log, size_t size, size_t piece)
{
    g_autoptr(Evidence) evidence = evidence_new();
    LogScan *scan = log_scan_new(formats, evidence);
    for (size_t at = 0; at < size; at += piece)
        log_scan_feed(scan, log + at, MIN(piece, size - at));
    log_scan_finish(scan);
    g_autoptr(Signature) signature = signature_new(evidence);
    return signature ? g_strdup(signature_title(signature)) : NULL;
}

static void every_pattern_compiles(const void *formats)
{
    g_autoptr(GError) error = NULL;
    log_formats_compile(formats, &error);
    g_assert_no_error(error);
}

static void shapes_get_their_titles(const void *formats)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autoptr(GString) prefixed = g_string_new(shapes[i].log);
        g_string_replace(g_string_prepend(prefixed, "\n"), "\n", "\r\n[10:04:07] node-3 | ", 0);
        g_autofree char *plain = title_of(formats, shapes[i].log, strlen(shapes[i].log), 1);
        g_autofree char *wrapped = title_of(formats, prefixed->str, prefixed->len, 7);
        g_assert_cmpstr(plain, ==, shapes[i].title);
        if (!strstr(shapes[i].log, "{\"log"))
            g_assert_cmpstr(wrapped, ==, shapes[i].title);
    }
}

/* Around the scanner's buffer size, after lines and within one long line. */
static void a_failure_is_found_at_any_offset(const void *formats)
{
    for (size_t offset = 241000; offset < 266000; offset += 997) {
        for (int has_lines = 0; has_lines <= 1; has_lines++) {
            g_autoptr(GString) log = g_string_new(NULL);
            int64_t line = 1;
            for (size_t i = 1; i <= offset; i++) {
                line += has_lines && i % 61 == 0;
                g_string_append_c(log, has_lines && i % 61 == 0 ? '\n' : i % 9 ? 'x' : ' ');
            }
            g_string_append(log, ASSERT_LINE "vm: dump.c:8: dump: Assertion `0' failed.\n");
            g_autoptr(Evidence) evidence = evidence_new();
            log_scan_bytes(formats, log->str, log->len, evidence);
            g_assert_cmpuint(evidence->findings->len, ==, 2);
            const Finding *cause = evidence->findings->pdata[0];
            g_assert_cmpstr(cause->message, ==, "live > 0");
            g_assert_cmpint(cause->log_line, ==, line);
        }
    }
}

static void repeat(GString *log, const char *text, int count)
{
    while (count--)
        g_string_append(log, text);
}

static void a_flood_of_stacks_hides_no_cause(const void *formats)
{
    g_autoptr(GString) log = g_string_new("Thread 1 received signal SIGSEGV, Fault.\n");
    repeat(log, "Thread 7 (LWP 7):\n#0  idle () at a.c:1\n#1  work () at a.c:2\n", 5000);
    g_string_append(log, "Thread 1 (LWP 1):\n#0  list_get () at a.c:3\n#1  bind () at a.c:4\n");
    g_autofree char *threads = title_of(formats, log->str, log->len, 4096);
    g_assert_cmpstr(threads, ==, "SIGSEGV in list_get < bind");

    static const char noise[] = "java.io.IOException: reset\n\tat a.Net.fetch(Net.java:3)\n";
    g_string_assign(log, noise);
    repeat(log, "chatter\n", 200);
    g_string_append(log, "a.SlotError: bad\n\tat a.Linker.bind(Linker.java:9)\nFAIL: link\n");
    repeat(log, noise, 100);
    g_autofree char *hints = title_of(formats, log->str, log->len, 4096);
    g_assert_cmpstr(hints, ==, "a.SlotError in a.Linker.bind: bad");
}

static void damage(GString *log, const GString *other, Random *random)
{
    static const char bytes[] = "\0\n\r\033[]()<>`':#0x \xff";
    size_t at = random_below(random, log->len + 1), size = random_below(random, log->len - at + 1);
    size_t from = random_below(random, other->len);
    char byte = bytes[random_below(random, sizeof bytes)];
    switch (random_below(random, 4)) {
    case 0:
        g_string_erase(log, (gssize)at, (gssize)MIN(size, 80));
        break;
    case 1:
        g_string_insert_len(log, (gssize)at, other->str + from,
                            (gssize)MIN(other->len - from, 400));
        break;
    default:
        for (uint64_t count = random_below(random, 50) ? 1 : 3000; count; count--)
            g_string_insert_c(log, (gssize)at, byte);
    }
}

static void string_free(GString *string)
{
    g_string_free(string, true);
}

static GPtrArray *seed_logs(void)
{
    GPtrArray *logs = list_new(string_free);
    g_autofree char *root = support_source("tests/logs");
    g_autofree char *found = support_shell(root, "find \"$PWD\" -name '*.log' | LC_ALL=C sort");
    g_auto(GStrv) paths = g_strsplit(found, "\n", -1);
    for (char **path = paths; *path; path++) {
        size_t size = 0;
        g_autofree char *text = files_read(*path, G_MAXINT, &size, NULL);
        g_ptr_array_add(logs, g_string_new_len(text, (gssize)size));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        g_ptr_array_add(logs, g_string_new(shapes[i].log));
    return logs;
}

/* FUZZ_ROUNDS asks for a longer run. */
static void damaged_logs_give_sound_signatures(const void *formats)
{
    g_autoptr(GPtrArray) seeds = seed_logs();
    g_autoptr(GPtrArray) signatures = list_new(signature_free);
    Random random = {1};
    int checked = 0;
    for (int64_t round = g_ascii_strtoll(g_getenv("FUZZ_ROUNDS") ?: "4000", NULL, 10); round--;) {
        const GString *seed = seeds->pdata[random_below(&random, seeds->len)];
        g_autoptr(GString) log = g_string_new_len(seed->str, (gssize)seed->len);
        for (uint64_t count = random_below(&random, 12); count--;)
            damage(log, seeds->pdata[random_below(&random, seeds->len)], &random);
        g_autoptr(Evidence) evidence = evidence_new();
        log_scan_bytes(formats, log->str, log->len, evidence);
        evidence->hang = round % 16 == 0;
        Signature *signature = signature_new(evidence);
        g_ptr_array_add(signatures, signature);
        if (!signature)
            continue;
        g_assert_true(g_utf8_validate(signature_title(signature), -1, NULL));
        g_assert_null(strpbrk(signature_title(signature), "\n\r\033"));
        g_autoptr(json_t) json = signature_to_json(signature);
        g_autoptr(Signature) stored = signature_from_json(json);
        g_assert_cmpstr(signature_key(stored), ==, signature_key(signature));
        checked++;
        g_assert_cmpint(signature_similarity(signature, signature), !=, SIMILARITY_DIFFERENT);
    }
    g_assert_cmpint(checked, >, 0);
    g_free(clusterer_group(signatures));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_autoptr(LogFormats) formats = log_formats_new(NULL, NULL);
    g_test_add_data_func("/log_scan/compiles", formats, every_pattern_compiles);
    g_test_add_data_func("/log_scan/shapes", formats, shapes_get_their_titles);
    g_test_add_data_func("/log_scan/offsets", formats, a_failure_is_found_at_any_offset);
    g_test_add_data_func("/log_scan/flood", formats, a_flood_of_stacks_hides_no_cause);
    g_test_add_data_func("/log_scan/fuzz", formats, damaged_logs_give_sound_signatures);
    return g_test_run();
}
