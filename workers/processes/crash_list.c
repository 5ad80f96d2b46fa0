#include "workers/processes/crash_list.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "base/list.h"
#include "workers/processes/core_owner.h"
#include "workers/processes/sanitizer_output.h"

enum {
    MOST_SEARCHED_FILES = 32,
    LARGEST_SEARCHED_FILE = 4 << 20,
};

/* In the order of blame. A wrapper's crash is mostly an echo: timeout raises its child's signal. */
typedef enum {
    PLACE_PROGRAM,
    PLACE_WRAPPER,
    PLACE_CHILD,
} CrashPlace;

typedef struct {
    Crash crash;
    CrashPlace place;
    Micros time; /* Of its core. Those without one come after, in the order that they were found. */
} SortedCrash;

typedef struct {
    const Execution *execution;
    const ProcessList *processes;
    GPtrArray *crashes;
    GHashTable *dumped; /* The ids of the processes that left a core. */
} CrashSearch;

static void crash_free(Crash *crash)
{
    g_free(crash->description);
    g_free(crash->kind);
    g_clear_pointer(&crash->report, g_bytes_unref);
    g_free(crash);
}

static void add(CrashSearch *search, Crash crash, CrashPlace place, Micros time)
{
    crash.in_child = place == PLACE_CHILD;
    crash.stands_for_all =
        crash.in_child && crash.core && !strpbrk(strrchr(crash.core, '/'), G_CSET_DIGITS);
    g_ptr_array_add(search->crashes,
                    g_memdup2(&(SortedCrash){crash, place, time}, sizeof(SortedCrash)));
}

/* Others, such as SIGPIPE, SIGTERM and SIGQUIT, are how scripts end a program that they are done
 * with. */
static bool is_crash_signal(int signal)
{
    return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL ||
           signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS;
}

static CrashPlace place_of(const RunProcess *process)
{
    if (!process || !process->is_top_level)
        return PLACE_CHILD;
    return process->is_wrapper ? PLACE_WRAPPER : PLACE_PROGRAM;
}

/* Takes COMMAND. */
static Crash killed(char *command, const char *name, int signal, const char *core)
{
    g_autofree char *taken = command;
    return (Crash){g_strdup_printf("%s was killed by SIG%s", taken, sigabbrev_np(signal)),
                   g_strdup_printf("%s %d", name, signal), signal, .core = core};
}

/* False if PATH is no core. */
static bool take_core(CrashSearch *search, const char *path)
{
    struct stat status;
    CoreOwner owner;
    g_auto(Fd) fd = execution_open_core(search->execution, path);
    if (fd < 0 || fstat(fd, &status) < 0 || !core_owner_read(fd, &owner) ||
        !is_crash_signal(owner.signal))
        return fd >= 0;
    g_hash_table_add(search->dumped, GINT_TO_POINTER(owner.pid));
    Micros time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000;

    const RunProcess *process = process_list_find(search->processes, owner.pid);
    if (process) {
        add(search,
            killed(run_process_describe(process), run_process_name(process), owner.signal, path),
            place_of(process), time);
        return true;
    }
    /* It executed nothing, so it is a fork of its parent. */
    const RunProcess *parent = process_list_find(search->processes, owner.parent);
    g_autofree char *name = g_utf8_make_valid(parent ? run_process_name(parent) : owner.name, -1);
    add(search, killed(g_strconcat("a child of ", name, NULL), name, owner.signal, path),
        place_of(parent) == PLACE_WRAPPER ? PLACE_WRAPPER : PLACE_CHILD, time);
    return true;
}

static void take_reports(CrashSearch *search, GBytes *text, const char *path)
{
    g_autoptr(GPtrArray) reports = sanitizer_output_reports(text);
    each_in (const SanitizerReport, report, reports) {
        Crash crash = {g_strdup(report->line), g_strdup(report->kind ?: report->line),
                       .report = g_bytes_new_from_bytes(text, report->offset,
                                                        g_bytes_get_size(text) - report->offset),
                       .report_file = path};
        /* A death test ends in a fatal report. Any other report is a bug wherever it is. */
        bool in_child =
            report->fatal_pid &&
            place_of(process_list_find(search->processes, report->fatal_pid)) == PLACE_CHILD;
        add(search, crash, in_child ? PLACE_CHILD : PLACE_PROGRAM, G_MAXINT64);
    }
}

static void search_file(CrashSearch *search, const char *path)
{
    g_auto(Fd) fd = execution_open(search->execution, path);
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    if (!file || g_mapped_file_get_length(file) > LARGEST_SEARCHED_FILE)
        return;
    g_autoptr(GBytes) text = g_mapped_file_get_bytes(file);
    take_reports(search, text, path);
}

static int compare_blame(const void *a, const void *b)
{
    const SortedCrash *first = *(SortedCrash *const *)a;
    const SortedCrash *second = *(SortedCrash *const *)b;
    return (int)first->place - (int)second->place
               ?: (first->time > second->time) - (first->time < second->time);
}

GPtrArray *crash_list_read(const Execution *execution, const ProcessList *processes, GBytes *output,
                           bool search_files)
{
    g_autoptr(GHashTable) dumped = g_hash_table_new(NULL, NULL);
    CrashSearch search = {execution, processes, list_new(crash_free), dumped};
    take_reports(&search, output, NULL);

    guint files_left = search_files ? MOST_SEARCHED_FILES : 0;
    each_in (const char, path, execution->written) {
        if (!take_core(&search, path) && files_left > 0 && !strstr(path, "/.farm-")) {
            search_file(&search, path);
            files_left--;
        }
    }
    each_in (const RunProcess, process, processes->all) {
        int signal = WIFSIGNALED(process->status) ? WTERMSIG(process->status) : 0;
        if (is_crash_signal(signal) &&
            !g_hash_table_contains(dumped, GINT_TO_POINTER(process->pid)))
            add(&search,
                killed(run_process_describe(process), run_process_name(process), signal, NULL),
                place_of(process), G_MAXINT64);
    }
    g_ptr_array_sort(search.crashes, compare_blame);
    return search.crashes;
}

const Crash *crash_list_first_unexpected(const GPtrArray *crashes)
{
    bool program_was_expected = false;
    each_in (const SortedCrash, sorted, crashes) {
        bool is_echo = sorted->place == PLACE_WRAPPER && program_was_expected;
        if (!sorted->crash.expected && !is_echo)
            return &sorted->crash;
        program_was_expected |= sorted->place == PLACE_PROGRAM;
    }
    return NULL;
}
