#include "workers/failure_evidence.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/list.h"
#include "base/log.h"
#include "images/data/qemu/hooks.h"
#include "triage/core/core.h"
#include "triage/input/examine.h"
#include "triage/log/error_line.h"
#include "triage/log/failed_cases.h"
#include "triage/signature/from_evidence.h"
#include "workers/kept_log.h"

enum {
    LARGEST_CRASH_FILE = 64 << 20,
    MOST_CRASH_FILES = 16,
    MOST_CASE_FAILURES = 1000,
    MOST_WRITTEN_MAPPINGS = 1000,
};

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

/* QEMU names a core qemu_PROGRAM_TIME_PID.core, and the kernel often core.PID. 0 if unknown. */
static int pid_of_core(const char *path)
{
    const char *name = name_of(path);
    const char *before = strrchr(name, g_str_has_prefix(name, "qemu_") ? '_' : '.');
    return before ? (int)g_ascii_strtoll(before + 1, NULL, 10) : 0;
}

/* Prefers the core of `execution->pid`. Otherwise it takes the earliest, since later crashes tend
 * to follow from the first, or in a hang the latest, which is the one that we asked for. */
const char *failure_evidence_find_core(const Execution *execution)
{
    bool hang = execution->finish == FINISH_TIMEOUT || execution->finish == FINISH_DEADLOCK;
    const char *best = NULL;
    int64_t best_time = 0;
    each_in (const char, path, execution->written) {
        struct stat status;
        g_auto(Fd) fd = execution_open_core(execution, path);
        if (fd < 0 || fstat(fd, &status) < 0)
            continue;
        if (pid_of_core(path) == execution->pid)
            return path;
        int64_t time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000;
        if (!best || (hang ? time > best_time : time < best_time)) {
            best = path;
            best_time = time;
        }
    }
    return best;
}

static bool has_artifact(const RunReport *report, ArtifactKind kind, const char *name)
{
    each_in (const Artifact, artifact, report->artifacts) {
        if (artifact->kind == kind && g_str_equal(artifact->name, name))
            return true;
    }
    return false;
}

/* Keeps the files in FOUND, which it takes, and unless EVIDENCE is NULL reads them as logs. */
static void keep_files(RunReport *report, const FailedRun *run, GPtrArray *found,
                       Evidence *evidence)
{
    g_autoptr(GPtrArray) paths = found;
    for (guint i = 0; i < MIN(paths->len, MOST_CRASH_FILES); i++) {
        const char *name = name_of(paths->pdata[i]);
        g_auto(Fd) fd = execution_open(run->execution, paths->pdata[i]);
        g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
        size_t size = file ? g_mapped_file_get_length(file) : 0;
        if (size == 0 || size > LARGEST_CRASH_FILE ||
            has_artifact(report, ARTIFACT_CRASH_FILE, name))
            continue;
        if (evidence)
            log_scan_bytes(run->formats, g_mapped_file_get_contents(file), size, evidence);
        run_report_add_artifact(report, ARTIFACT_CRASH_FILE, name, g_steal_fd(&fd));
    }
}

static void read_crash_files(RunReport *report, const FailedRun *run, Evidence *evidence)
{
    for (char **glob = run->job->crash_files; glob && *glob; glob++)
        keep_files(report, run, execution_find_anywhere(run->execution, *glob), evidence);
}

/* Where each file that the guest saw is now. STRINGS keeps the paths that are made here. */
static GArray *map_guest_files(const FailedRun *run, GPtrArray *strings)
{
    const Job *job = run->job;
    const Execution *execution = run->execution;
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(PathMapping));
    g_array_append_vals(mappings, &(PathMapping){"/", job->image.host}, 1);
    each_in (const Mount, mount, job->mounts) {
        g_array_append_vals(mappings, &(PathMapping){mount->guest, mount->host}, 1);
    }
    if (execution->view) {
        g_array_append_vals(mappings, &(PathMapping){job->image.host, job->image.host}, 1);
        each_in (const Mount, mount, job->mounts) {
            char *copy = g_strconcat(execution->view, mount->guest, NULL);
            g_ptr_array_add(strings, copy);
            g_array_append_vals(
                mappings, (PathMapping[]){{copy, mount->host}, {mount->host, mount->host}}, 2);
        }
    }
    for (guint i = 0; i < MIN(execution->written->len, MOST_WRITTEN_MAPPINGS); i++) {
        const char *path = execution->written->pdata[i];
        char *host = g_strdup_printf("/proc/%d/fd/%d%s", getpid(), execution->root, path);
        g_ptr_array_add(strings, host);
        g_array_append_vals(mappings, &(PathMapping){path, host}, 1);
    }
    return mappings;
}

/* The folder that relative paths in the core start from, where the emulator has noted it. */
static char *folder_of_core(const FailedRun *run)
{
    const char *core = run->core;
    g_autofree char *folder = g_path_get_dirname(core);
    g_autofree char *path = g_strdup_printf("%s/" NOTE_CORE ".%d", folder, pid_of_core(core));
    g_auto(Fd) note = execution_open(run->execution, path);
    char text[PATH_MAX] = "";
    if (note >= 0 && read(note, text, sizeof text - 1) > 0)
        return g_strdup(text);
    /* A core is written in the process's folder, unless the engine has a hidden folder for it. */
    return g_str_has_prefix(name_of(folder), ".farm") ? g_strdup(run->execution->folder)
                                                      : g_steal_pointer(&folder);
}

static void keep_binary(RunReport *report, const FailedRun *run, ArtifactKind kind,
                        const char *guest, const char *host)
{
    const Mount *image = &run->job->image;
    if (!guest || !host || has_artifact(report, kind, guest) ||
        (kind == ARTIFACT_LIBRARY && *image->hash.hex && files_is_within(host, image->host)))
        return;
    Fd fd = open(host, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        run_report_add_artifact(report, kind, guest, fd);
}

/* MODULES may be NULL. */
static void unwind_core(const FailedRun *run, Fd core, Evidence *evidence, GPtrArray *modules)
{
    g_autoptr(GPtrArray) strings = list_new(g_free);
    g_autoptr(GArray) mappings = map_guest_files(run, strings);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), core);
    g_autofree char *folder = folder_of_core(run);
    g_autoptr(GError) error = NULL;

    CoreSource source = {.core = path,
                         .folder = folder,
                         .mappings = (PathMapping *)mappings->data,
                         .mapping_count = mappings->len};
    if (!core_read(&source, evidence, modules, run->cancel, &error) && !cancel_is_set(run->cancel))
        log_progress("cannot read a core: %s", error->message);
    /* What the C library printed as it aborted is still in its memory, wherever the output went. */
    if (evidence->reason && evidence->findings->len == 0 && run->formats)
        log_scan_bytes(run->formats, evidence->reason, strlen(evidence->reason), evidence);
}

Evidence *failure_evidence_of_last_core(const Job *job, Execution *execution, Cancel *cancel)
{
    execution->finish = FINISH_TIMEOUT;
    execution->pid = 0;
    FailedRun run = {job, execution, .core = failure_evidence_find_core(execution),
                     .cancel = cancel};
    g_auto(Fd) core = run.core ? execution_open(execution, run.core) : -1;
    Evidence *evidence = core < 0 ? NULL : evidence_new();

    if (evidence)
        unwind_core(&run, core, evidence, NULL);
    return evidence;
}

static void scan_text(const FailedRun *run, GBytes *bytes, size_t start, Evidence *evidence)
{
    size_t size = 0;
    const char *text = g_bytes_get_data(bytes, &size) ?: "";
    log_scan_bytes(run->formats, text + start, size - start, evidence);
    int64_t skipped = kept_log_lines_before(text, start);
    each_in (Finding, finding, evidence->findings)
        finding->log_line += skipped;
}

char *failure_evidence_signature(const FailedRun *run, const Crash *crash)
{
    g_autoptr(Evidence) evidence = evidence_new();
    FailedRun crashed = *run;
    crashed.core = crash->core;
    g_auto(Fd) core = crash->core ? execution_open(run->execution, crash->core) : -1;
    if (core >= 0)
        unwind_core(&crashed, core, evidence, NULL);
    if (crash->report) {
        scan_text(run, crash->report, 0, evidence);
        g_ptr_array_set_size(evidence->findings, (int)MIN(evidence->findings->len, 1));
    }
    g_autoptr(Signature) signature = signature_new(evidence);
    return g_strconcat(crash->kind, " ", signature ? signature_key(signature) : "", NULL);
}

static void read_core(RunReport *report, const FailedRun *run, Evidence *evidence)
{
    g_auto(Fd) core = execution_open(run->execution, run->core);
    g_autoptr(GPtrArray) modules = list_new(core_module_free);
    unwind_core(run, core, evidence, modules);
    run_report_add_artifact(report, ARTIFACT_CORE, "core", g_steal_fd(&core));
    each_in (const CoreModule, module, modules) {
        keep_binary(report, run, module->is_exe ? ARTIFACT_EXE : ARTIFACT_LIBRARY, module->guest,
                    module->host);
        keep_binary(report, run, ARTIFACT_LIBRARY, module->debug_guest, module->debug_host);
    }
    keep_files(report, run, execution_find_anywhere(run->execution, "perf-*.map"), NULL);
}

/* We sent the signal that made a hang's core, so it is removed from the evidence. */
static void mark_hang(Evidence *evidence, const GArray *running)
{
    evidence->hang = true;
    evidence->signal = 0;
    each_in (Thread, thread, evidence->threads) {
        thread->signalled = false;
        for (guint i = 0; i < running->len; i++)
            thread->running |= thread->id == g_array_index(running, int, i);
    }
}

static void note_running_case(RunResult *result, const char *name)
{
    CaseResult *running = NULL;
    each_in (CaseResult, listed, result->cases) {
        if (g_str_equal(listed->name, name))
            running = listed;
    }
    if (!running) {
        running = g_new0(CaseResult, 1);
        running->name = g_strdup(name);
        g_ptr_array_add(result->cases, running);
    }
    running->outcome = result->outcome;
    g_free(running->message);
    running->message = g_strdup(result->reason);
}

/* Takes EVIDENCE, which is from the log. */
static void add_run_failure(RunReport *report, const FailedRun *run, const Judgement *judgement,
                            Evidence *evidence)
{
    const Execution *execution = run->execution;
    RunResult *result = &report->result;
    const Crash *crash = run->crash;
    if (crash && crash->report_file) {
        GPtrArray *files = g_ptr_array_new();
        g_ptr_array_add(files, (char *)crash->report_file);
        keep_files(report, run, files, NULL);
    }
    read_crash_files(report, run, evidence);
    if (run->core)
        read_core(report, run, evidence);

    if (result->outcome == OUTCOME_HANG) {
        mark_hang(evidence, execution->running);
    } else if (crash && !result->signal) {
        evidence->signal = evidence->signal ?: crash->signal;
    } else if (evidence->signal && !result->signal && execution->finish == FINISH_EXITED) {
        /* A wrapper script turned the crash into an exit status. The signal is the better reason.
         */
        g_free(result->reason);
        result->reason = judge_signal_reason(evidence->signal);
    } else if (!evidence->signal) {
        evidence->signal = result->signal;
    }
    if (execution->finish == FINISH_EXITED)
        result->outcome = examine_outcome(evidence, result->outcome);
    g_free(evidence->reason);
    evidence->reason = g_strdup(result->reason);
    evidence->test = g_strdup(judgement->running_case);
    /* An exit status alone would put all of a test's failures in one cluster. */
    if (result->outcome == OUTCOME_WRONG_EXIT && g_str_has_prefix(result->reason, "exit status"))
        evidence->error_line = error_line_find(g_bytes_get_data(run->output, NULL) ?: "",
                                               g_bytes_get_size(run->output));
    run_report_add_failure(report, judgement->running_case, evidence);
    if (result->cases && judgement->running_case)
        note_running_case(result, judgement->running_case);
}

/* A harness may run each case as a process. Returns how many failed cases may have left a core, and
 * sets *LAST to the place of the last of them among the failed cases. */
static guint count_core_sources(const Results *results, guint *last)
{
    guint count = 0, place = 0;
    each_in (const CaseResult, result, results->cases) {
        if (!outcome_is_failure(result->outcome))
            continue;
        if (result->died || !results->from_log) {
            count++;
            *last = place;
        }
        place++;
    }
    return count;
}

/* Gives the core to the one case that can have left it. True if it is left for the whole run. */
static bool assign_core(RunReport *report, const FailedRun *run, const Results *results,
                        const GPtrArray *cases)
{
    guint place = 0, count = count_core_sources(results, &place);
    if (count != 1)
        return count > 1 && results->from_log;
    Evidence *evidence = cases->pdata[place];
    read_core(report, run, evidence);
    g_clear_pointer(&evidence->suite, g_free); /* A crash is one bug, whichever case it hits. */
    report->result.outcome = examine_outcome(evidence, report->result.outcome);
    return false;
}

void failure_evidence_collect(RunReport *report, const FailedRun *run, const Judgement *judgement)
{
    const Results *listed = judgement->results;
    g_autoptr(GPtrArray) cases =
        listed ? failed_cases_examine(run->formats, listed) : list_new(evidence_free);
    g_autoptr(Evidence) whole = evidence_new();
    whole->known = judgement->run_failed ? RUN_KNOWN_FAILED : RUN_NOT_KNOWN;
    if (run->crash && run->crash->report)
        scan_text(run, run->crash->report, 0, whole);
    else if ((judgement->run_failed || listed->from_log) && !run->output_misleads)
        scan_text(run, run->output, judgement->case_start, whole);
    if (listed)
        failed_cases_subtract(whole, listed, cases);

    /* A case that always fails must not hide a report from elsewhere in the log. */
    if (judgement->run_failed || whole->findings->len ||
        (run->core && assign_core(report, run, listed, cases)))
        add_run_failure(report, run, judgement, g_steal_pointer(&whole));
    else
        read_crash_files(report, run, NULL);
    for (int i = 0; i < MOST_CASE_FAILURES && cases->len; i++) {
        Evidence *evidence = g_ptr_array_steal_index(cases, 0);
        run_report_add_failure(report, evidence->test, evidence);
    }

    const char *results = outcome_rules_results(&run->job->rules);
    if (results && !g_str_equal(results, "-"))
        keep_files(report, run, execution_find(run->execution, results), NULL);
}
