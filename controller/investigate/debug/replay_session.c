#include "controller/investigate/debug/replay_session.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "controller/investigate/debug/bookmarks.h"
#include "controller/investigate/debug/debugger.h"
#include "controller/investigate/debug/guest_root.h"
#include "controller/investigate/debug/loopback.h"
#include "workers/debug/gdb_server.h"

/* gdb is not to pass the fatal signal on: the run has its own. */
static const char commands[] =
    "set print thread-events off\n"
    "handle all nopass\n"
    "define when\nmonitor when\nend\n"
    "document when\nPrint the present position in the run.\nend\n"
    "define places\nmonitor places\nend\n"
    "document places\nList the places that `goto` knows.\nend\n"
    "define goto\nmonitor goto $arg0\ncontinue\nend\n"
    "document goto\nJump to one of the `places`, or to a position that `when` gave.\nend\n";

struct ReplaySession {
    const Job *job;
    Cancel *cancel;
    Timeline *timeline;
    GPtrArray *bookmarks;
    char *folder;
    char *script;
    ReplayAddress address;
    Fd listener;
};

void replay_session_free(ReplaySession *session)
{
    if (!session)
        return;
    timeline_free(session->timeline);
    g_clear_pointer(&session->bookmarks, g_ptr_array_unref);
    if (session->folder)
        files_remove(session->folder, NULL);
    g_free(session->folder);
    g_free(session->script);
    g_free(session->address.exe);
    g_free(session->address.root);
    g_strfreev(session->address.command);
    files_close(&session->listener);
    g_free(session);
}

static bool write_files(ReplaySession *session, GError **error)
{
    g_autofree char *program =
        debuggee_ask_text(timeline_debuggee(session->timeline), REQUEST_PROGRAM);

    /* A socket's path must be short, which the state folder's may not be. */
    if (!(session->folder = g_dir_make_tmp("farm-XXXXXX", error)))
        return false;
    session->script = g_build_filename(session->folder, "commands", NULL);
    session->address.root = g_build_filename(session->folder, "root", NULL);
    session->address.exe = g_build_filename(session->address.root, program, NULL);
    g_autofree char *end = bookmarks_describe_end(timeline_span(session->timeline));
    g_autofree char *script = g_strdup_printf("%secho Stopped where %s.\\n\n", commands, end);
    return files_write(session->script, script, strlen(script), error) &&
           guest_root_make(session->job, session->address.root, error);
}

ReplaySession *replay_session_new(const FailedExactRun *run, const GPtrArray *writes,
                                  const char *scratch, Cancel *cancel, GError **error)
{
    g_autoptr(ReplaySession) session = g_new(ReplaySession, 1);

    *session = (ReplaySession){run->spec->job, cancel,
                               failed_run_timeline(run, scratch, cancel, error), .listener = -1};
    if (!session->timeline || !write_files(session, error))
        return NULL;
    session->bookmarks = bookmarks_new(session->timeline, run, writes, cancel);
    return g_steal_pointer(&session);
}

/* gdb takes the first substitution that fits, so the innermost mount comes first. */
static int compare_mounts(const void *a, const void *b)
{
    return strcmp((*(Mount *const *)b)->guest, (*(Mount *const *)a)->guest);
}

static GStrv gdb_command(const ReplaySession *session, const char *remote, const char *gdb,
                         const char *const *extra)
{
    g_autofree char *folder = g_build_filename(session->address.root, session->job->folder, NULL);
    g_autoptr(GPtrArray) mounts = g_ptr_array_new();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_ptr_array_extend(mounts, session->job->mounts, NULL, NULL);
    g_ptr_array_sort(mounts, compare_mounts);
    each_in (const Mount, mount, mounts)
        if (!g_str_equal(mount->guest, mount->host))
            g_strv_builder_add_many(builder, mount->guest, mount->host, NULL);
    g_auto(GStrv) moves = g_strv_builder_end(builder);

    g_strv_builder_add_many(builder, "-x", session->script, "-ex", "places", NULL);
    g_strv_builder_addv(builder, (const char **)extra);
    g_auto(GStrv) more = g_strv_builder_end(builder);
    return debugger_command(&(DebuggerSpec){.gdb = gdb,
                                            .exe = session->address.exe,
                                            .root = session->address.root,
                                            .library_folders = STRINGS(folder),
                                            .source_moves = (const char *const *)moves,
                                            .remote = remote,
                                            .extra = (const char *const *)more});
}

/* Takes CONNECTION. */
static bool serve(const ReplaySession *session, Fd connection, GError **error)
{
    GdbTarget target = {session->timeline, session->job->arch, session->bookmarks, session->cancel};
    bool served = gdb_server_serve(&target, connection, error);

    close(connection);
    return served;
}

static void restore_signals(G_GNUC_UNUSED void *data)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGINT, SIG_DFL);
}

/* It may disconnect and connect again. */
static bool serve_until_exit(const ReplaySession *session, GPid gdb, int *status, GError **error)
{
    g_auto(Fd) exited = pidfd_open(gdb, 0);
    bool served = exited >= 0 || error_errno(error, "cannot watch gdb");

    for (Fd connection;
         served && (connection = loopback_accept(session->listener, exited, session->cancel)) >= 0;)
        served = serve(session, connection, error);
    if (cancel_is_set(session->cancel))
        kill(gdb, SIGTERM);
    TEMP_FAILURE_RETRY(waitpid(gdb, status, 0));
    *status = WIFEXITED(*status) ? WEXITSTATUS(*status) : 1;
    return served;
}

/* process_run() would take gdb away from the terminal. Ctrl-C is gdb's while it runs. */
bool replay_session_run_gdb(ReplaySession *session, const char *gdb, const char *const *extra,
                            int *status, GError **error)
{
    g_autofree char *socket = g_build_filename(session->folder, "socket", NULL);
    g_auto(GStrv) command = gdb_command(session, socket, gdb, extra);
    g_autoptr(GError) cause = NULL;
    struct sigaction usual;
    GPid pid = 0;

    if ((session->listener = loopback_listen_at(socket, error)) < 0)
        return false;
    if (!g_spawn_async(NULL, command, NULL,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN |
                           G_SPAWN_DO_NOT_REAP_CHILD,
                       restore_signals, NULL, &pid, &cause))
        return error_fail(error, "cannot start %s: %s; install gdb-multiarch", command[0],
                          cause->message);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &usual);
    bool served = serve_until_exit(session, pid, status, error);
    sigaction(SIGINT, &usual, NULL);
    return served;
}

const ReplayAddress *replay_session_listen(ReplaySession *session, int port, const char *gdb,
                                           const char *const *extra, GError **error)
{
    if ((session->listener = loopback_listen(&port, error)) < 0)
        return NULL;
    g_autofree char *remote = g_strdup_printf("127.0.0.1:%d", port);
    session->address.port = port;
    session->address.command = gdb_command(session, remote, gdb, extra);
    return &session->address;
}

bool replay_session_serve(ReplaySession *session, GError **error)
{
    for (Fd connection;
         (connection = loopback_accept(session->listener, -1, session->cancel)) >= 0;)
        if (!serve(session, connection, error))
            return false;
    return true;
}
