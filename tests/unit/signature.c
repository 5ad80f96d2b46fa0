#include <signal.h>

#include "base/list.h"
#include "tests/support/support.h"
#include "triage/log/scan.h"
#include "triage/name.h"
#include "triage/signature/clusterer.h"
#include "triage/signature/from_evidence.h"
#include "triage/signature/similarity.h"

/* STACKS has threads between | and frames between spaces. "name:12" has a line, "name@" comes from
 * a symbol table alone, "@12" is only an offset, "^" is a signal's frame, and a leading * marks a
 * running thread. */
static Evidence *describe(int signal, const char *stacks)
{
    Evidence *evidence = evidence_new();
    evidence->signal = signal;
    evidence->hang = signal == 0;
    g_auto(GStrv) threads = g_strsplit(stacks, "|", -1);
    for (char **text = threads; *text; text++) {
        Thread *thread = thread_new();
        thread->running = **text == '*';
        g_ptr_array_add(evidence->threads, thread);
        g_auto(GStrv) names = g_strsplit(*text + thread->running, " ", -1);
        for (char **name = names; *name; name++) {
            const char *end = *name + strcspn(*name, ":@");
            Frame *frame = frame_new();
            *frame = (Frame){.function = end > *name ? g_strndup(*name, end - *name) : NULL,
                             .offset = end > *name ? 0 : g_ascii_strtoull(end + 1, NULL, 10),
                             .file = *end == '@' ? NULL : g_strdup("vm.c"),
                             .line = *end == ':' ? (int)g_ascii_strtoll(end + 1, NULL, 10) : 0,
                             .module = g_strdup("/bin/vm"),
                             .signal = **name == '^'};
            g_ptr_array_add(thread->frames, frame);
        }
    }
    return evidence;
}

static Signature *sign(int signal, const char *stacks)
{
    g_autoptr(Evidence) evidence = describe(signal, stacks);
    return signature_new(evidence);
}

#define JOINING "pthread_join main|"
#define LOCK "__lll_lock_wait pthread_mutex_lock "
#define IDLE "pthread_cond_wait wait_for_work worker|"

static void pairs_join_or_stay_apart(void)
{
    static const struct {
        bool same;
        int signal;
        const char *a, *b;
    } pairs[] = {
        {true, SIGSEGV, "mark.cold trace.isra.0 gc test_a main", "mark trace gc test_b main"},
        {true, SIGSEGV, "mark test_a main", "mark test_b main"},
        {true, SIGSEGV, "__memcpy_avx evict flush gc main", "memcpy@GLIBC_2.4 flush gc main"},
        {true, SIGSEGV, "slot:5 scan:9 step:30 main", "scan:109 step:130 main"},
        {false, SIGSEGV, "slot:5 scan:9 step:30 main", "scan:11 step:30 main"},
        {true, SIGSEGV, "slot scan step main", "scan@ step@ main@"},
        {false, SIGSEGV, "list_get bind_a main", "list_get bind_b main"},
        {false, SIGSEGV, "mark trace_a gc main", "mark trace_b gc main"},
        {true, SIGABRT, "raise abort dump on_abort ^ raise abort sweep main",
         "__GI_abort sweep main"},
        {true, SIGSEGV, "walk:3 on_signal ^ loop_a main", "walk:3 on_signal ^ loop_b main"},
        {true, SIGABRT, "abort on_tick ^ push main", "abort on_tick ^ grow main"},
        {true, SIGABRT, "abort reap ^ spawn main", "abort reap ^ main"},
        {false, SIGABRT, "abort on_signal ^ mark main", "abort on_signal ^ sweep main"},
        {false, SIGABRT, "abort vm_fatal emit_a main", "abort vm_fatal emit_b main"},
        {false, SIGABRT, "abort free vm_free test_a main", "abort free vm_free test_b main"},
        {false, SIGABRT, "@900 @800 @700 @10 @50 @99", "@900 @800 @700 @20 @60 @99"},
        {true, SIGABRT, "@900 @800 @700 @10 @50 @98", "@900 @800 @700 @10 @50 @99"},
        {true, 0, JOINING IDLE LOCK "grow|" LOCK "flush", LOCK "flush|" JOINING LOCK "grow"},
        {false, 0, LOCK "grow|" LOCK "flush", LOCK "grow|" LOCK "load_class"},
        {true, 0, JOINING "*count_a stop gc", JOINING "*count_b stop gc"},
        {true, 0, "*count spin_until_parked", "*spin_until_parked"},
        {false, 0, "*count spin_until_parked gc", "*count wait_for_sweep gc"},
        {false, 0, IDLE "pthread_cond_wait finalize", IDLE "pthread_cond_wait compile"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_test_message("%s / %s", pairs[i].a, pairs[i].b);
        for (int swap = 0; swap <= 1; swap++) {
            g_autoptr(Clusterer) clusterer = clusterer_new();
            clusterer_add(clusterer, sign(pairs[i].signal, swap ? pairs[i].a : pairs[i].b), 1);
            g_autoptr(Signature) other = sign(pairs[i].signal, swap ? pairs[i].b : pairs[i].a);
            g_assert_cmpint(clusterer_match(clusterer, other), ==, pairs[i].same);
        }
    }
}

static void hangs_are_titled_by_the_stuck_threads(void)
{
    static const char *const cases[][2] = {
        {JOINING IDLE LOCK "vm_lock grow|" LOCK "vm_lock flush",
         "hang, deadlocked in flush and grow"},
        {LOCK "grow|" LOCK "flush|" LOCK "sweep", "hang, deadlocked in flush, grow and sweep"},
        {JOINING LOCK "grow|*cpu_relax wait_for_mark gc", "hang, spinning in wait_for_mark"},
        {JOINING IDLE "nanosleep tick|pthread_cond_wait finalize", "hang, waiting in finalize"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Signature) signature = sign(0, cases[i][0]);
        g_assert_cmpstr(signature_title(signature), ==, cases[i][1]);
    }
}

static void coreclrs_ways_of_ending_are_not_blamed(void)
{
    static const char *const stacks[] = {
        "abort PROCAbort PROCEndProcess TerminateProcess run_main main",
        "abort PROCEndProcess TerminateProcess run_main main",
        "abort PROCAbort RaiseFailFastException run_main main",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
        g_autoptr(Signature) signature = sign(SIGABRT, stacks[i]);
        g_assert_cmpstr(signature_title(signature), ==, "SIGABRT in run_main");
    }
}

static void a_sparse_sighting_bridges_no_twins(void)
{
    const char *stacks[] = {"list_get", "list_get bind_a main", "list_get bind_b main"};
    for (int order = 0; order < 6; order++) {
        g_autoptr(GPtrArray) batch = list_new(signature_free);
        g_autoptr(Clusterer) clusterer = clusterer_new();
        ClusterId live[3], count = 0;
        for (int i = 0; i < 3; i++) {
            int which = (order + (order < 3 ? i : 3 - i)) % 3;
            Signature *signature = sign(SIGSEGV, stacks[which]);
            live[which] = clusterer_match(clusterer, signature) ?: ++count;
            clusterer_add(clusterer, signature, live[which]);
            g_ptr_array_add(batch, sign(SIGSEGV, stacks[which]));
        }
        g_assert_cmpint(live[1], !=, live[2]);
        g_autofree ClusterId *grouped = clusterer_group(batch);
        g_assert_cmpint(grouped[2], ==, 3);
    }
}

static Signature *sign_log(const LogFormats *formats, const char *log)
{
    g_autoptr(Evidence) evidence = evidence_new();
    log_scan_bytes(formats, log, strlen(log), evidence);
    return signature_new(evidence);
}

static void a_handlers_own_crash_is_blamed_on_it_under_qemu_too(void)
{
    const char *log = "qemu: uncaught target signal 11 (Segmentation fault) - core dumped\n";
    g_autoptr(LogFormats) formats = log_formats_new(NULL, NULL);
    g_autoptr(Evidence) evidence = describe(SIGSEGV, "walk:3 on_suspend ^ loop main");
    log_scan_bytes(formats, log, strlen(log), evidence);
    g_autoptr(Signature) signature = signature_new(evidence);
    g_assert_cmpstr(signature_title(signature), ==, "SIGSEGV in walk");
}

static void a_reworded_assert_is_recognised(void)
{
    g_autoptr(LogFormats) formats = log_formats_new(NULL, NULL);
    g_autoptr(Signature) old = sign_log(formats, "gc.c:1: sweep: Assertion `n > 0' failed.");
    g_autoptr(Signature) reworded =
        sign_log(formats, "gc.c:5: sweep: Assertion `live > 0' failed.");
    g_autoptr(Signature) renamed =
        sign_log(formats, "gc.c:5: sweep_all: Assertion `n > 0' failed.");
    g_autoptr(Signature) other = sign_log(formats, "gc.c:9: mark: Assertion `gray' failed.");
    g_assert_cmpint(signature_similarity(old, reworded), ==, SIMILARITY_DIFFERENT);
    g_assert_true(signature_reworded(old, reworded));
    g_assert_true(signature_reworded(old, renamed));
    g_assert_false(signature_reworded(old, other));
}

static void names_lose_what_builds_change(void)
{
    static const char *const cases[][2] = {
        {"_ZN2vm4Pool7resolveEm.cold", "vm::Pool::resolve"},
        {"__GI_raise@@GLIBC_2.4", "raise"},
        {"mark.constprop.0.isra.0", "mark"},
        {"static const char *ns::Box<int, Pair<a, b> >::name(int (*)(void)) const",
         "ns::Box::name"},
        {"(anonymous namespace)::Walker::operator()(int)", "Walker::operator()"},
        {"bool Key::operator<(const Key &) const", "Key::operator<"},
        {"<ember::Frame as core::ops::Drop>::drop::h0123456789abcdef", "ember::Frame::drop"},
        {"ember[e28293b1]::lower::{{closure}}", "ember::lower"},
        {"example.org/eval.(*Scope).depth", "example.org/eval.(*Scope).depth"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *plain = name_plain(cases[i][0]);
        g_assert_cmpstr(plain, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/signature/pairs", pairs_join_or_stay_apart);
    g_test_add_func("/signature/hangs", hangs_are_titled_by_the_stuck_threads);
    g_test_add_func("/signature/coreclr", coreclrs_ways_of_ending_are_not_blamed);
    g_test_add_func("/signature/sparse", a_sparse_sighting_bridges_no_twins);
    g_test_add_func("/signature/handler", a_handlers_own_crash_is_blamed_on_it_under_qemu_too);
    g_test_add_func("/signature/reworded", a_reworded_assert_is_recognised);
    g_test_add_func("/signature/names", names_lose_what_builds_change);
    return g_test_run();
}
