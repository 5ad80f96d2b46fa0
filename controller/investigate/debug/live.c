#include "controller/investigate/debug/live.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "controller/investigate/debug/debugger.h"
#include "controller/stalls/aim.h"

enum {
    PASSED_STATUS = 75, /* gdb's exit status when the program ended without failing. */
    SOCKET_POLL = 10 * MILLISECOND,
};

typedef struct {
    Runner *runner;
    RunSpec *spec;
    Cancel *cancel;
    RunReport *report;
    _Atomic bool ended;
} Debuggee;

static void *run_debuggee(void *data)
{
    Debuggee *debuggee = data;
    debuggee->report = runner_run(debuggee->runner, debuggee->spec, debuggee->cancel);
    debuggee->ended = true;
    return NULL;
}

/* Runtimes use signals for themselves, so only the one that ended the failure stops the program. */
static bool write_script(const char *path, const Evidence *evidence, GError **error)
{
    const char *name = evidence->signal ? sigabbrev_np(evidence->signal) : NULL;
    g_autofree char *stop = name ? g_strdup_printf("handle SIG%s stop print", name)
                                 : g_strdup("set breakpoint pending on\nbreak _exit");
    g_autofree char *script =
        g_strdup_printf("set print thread-events off\n"
                        "set pagination off\n"
                        "handle all nostop noprint pass\n"
                        "%s\n"
                        "continue\n"
                        "if !$_isvoid($_exitcode) || !$_isvoid($_exitsignal)\n"
                        "quit %d\n"
                        "end\n"
                        "backtrace\n",
                        stop, PASSED_STATUS);
    return files_write(path, script, strlen(script), error);
}

static char *find_program(const Job *job)
{
    const char *command = job->command[0];
    if (strchr(command, '/')) {
        g_autofree char *guest = g_canonicalize_filename(command, job->folder);
        return aim_host_path(job, guest);
    }
    g_auto(GStrv) folders = g_strsplit(g_environ_getenv(job->env, "PATH") ?: "/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *guest = g_build_filename(*folder, command, NULL);
        g_autofree char *host = aim_host_path(job, guest);
        if (g_file_test(host, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&host);
    }
    return g_strdup(command);
}

static GStrv gdb_command(const LiveSpec *live, const char *socket, const char *script)
{
    const Job *job = live->target->job;
    g_autofree char *program = find_program(job);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    each_in (Mount, mount, job->mounts)
        g_strv_builder_add(builder, mount->host);
    g_auto(GStrv) folders = g_strv_builder_end(builder);
    g_strv_builder_add_many(builder, "-x", script, NULL);
    g_strv_builder_addv(builder, (const char **)live->extra);
    g_auto(GStrv) extra = g_strv_builder_end(builder);
    return debugger_command(&(DebuggerSpec){
        .exe = program,
        .root = job->image.host,
        .library_folders = (const char *const *)folders,
        .remote = socket,
        .extra = (const char *const *)extra,
    });
}

static bool await_socket(const Debuggee *debuggee, GError **error)
{
    while (!g_file_test(debuggee->spec->debug_socket, G_FILE_TEST_EXISTS)) {
        if (debuggee->ended && debuggee->report)
            return error_fail(error, "the run ended before gdb could attach: %s",
                              debuggee->report->result.reason ?: "it passed");
        if (!cancel_sleep(debuggee->cancel, SOCKET_POLL))
            return error_cancelled(error);
    }
    return true;
}

static void unblock_signals(void *data)
{
    sigset_t none;
    (void)data;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* process_run() would take gdb away from the terminal. */
static bool run_gdb(GStrv command, bool *failed, GError **error)
{
    g_autoptr(GError) cause = NULL;
    int status = 0;

    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN,
                      unblock_signals, NULL, NULL, NULL, &status, &cause))
        return error_fail(error, "cannot start gdb: %s; install gdb-multiarch", cause->message);
    *failed = !WIFEXITED(status) || WEXITSTATUS(status) != PASSED_STATUS;
    return true;
}

static bool debug_once(const LiveSpec *live, Runner *runner, const char *folder, bool *failed,
                       GError **error)
{
    g_autofree char *script = g_build_filename(folder, "commands", NULL);
    g_autoptr(RunSpec) spec = target_spec(live->target, PURPOSE_REPRO);
    g_autoptr(Cancel) cancel = cancel_new(NULL); /* Ctrl-C is gdb's. */
    Debuggee debuggee = {.runner = runner, .spec = spec, .cancel = cancel};

    g_autofree char *socket = g_build_filename(folder, "stub", "socket", NULL);
    spec->debug_socket = socket;
    g_autofree char *stub = g_path_get_dirname(spec->debug_socket);
    if (!files_remove(spec->debug_socket, error) || !files_make_folder(stub, error) ||
        !write_script(script, live->failure->evidence, error))
        return false;
    steering_next(live->steering, spec);

    g_auto(GStrv) command = gdb_command(live, spec->debug_socket, script);
    GThread *thread = g_thread_new("debuggee", run_debuggee, &debuggee);
    bool done = await_socket(&debuggee, error) && run_gdb(command, failed, error);
    cancel_trigger(cancel);
    g_thread_join(thread);
    g_clear_pointer(&debuggee.report, run_report_free);
    steering_observe(live->steering, spec, &(RunCompletion){0});
    return done;
}

bool live_debug(Farm *farm, const LiveSpec *spec, bool *failed, GError **error)
{
    const Target *target = spec->target;

    if (!target->job)
        return error_fail(error, "%s cannot be tested: %s", target->name, target->untested);
    if (target->job->engine != ENGINE_QEMU_USER)
        return error_usage(error, "--gdb needs the qemu-user engine; `farm debug` opens a core");
    if (spec->failure->outcome == OUTCOME_HANG)
        return error_usage(error,
                           "a hang has no moment at which to stop; `farm debug %" G_GINT64_FORMAT
                           "` opens gdb on the hung process's core",
                           spec->failure->cluster);

    /* A socket's path must be short, which the state folder's may not be. */
    g_autofree char *folder = g_dir_make_tmp("farm-XXXXXX", error);
    g_autofree char *scratch = g_build_filename(farm->scratch, "debuggee", NULL);
    g_autoptr(Runner) runner = runner_new(scratch);
    bool done = folder != NULL;

    *failed = false;
    for (int64_t run = 1; done && !*failed && run <= spec->runs && !cancel_is_set(farm->cancel);
         run++) {
        if (run > 1)
            log_notice("It passed; starting run %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT, run,
                       spec->runs);
        done = debug_once(spec, runner, folder, failed, error);
    }
    if (folder)
        files_remove(folder, NULL);
    return done;
}
