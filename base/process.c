#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/mask.h"

enum {
    LIFELINE_FD = 3,
    KEPT_ERRORS = 4096,
    LONGEST_LINE = 65536,
    LONGEST_UNMASKED = 1 << 20,
    LONGEST_LOG = 64 << 20,
};

/* The program runs in its own session, beside a shell that reads from a pipe, the "lifeline". If
 * this process ends, even by SIGKILL, the pipe closes and that shell kills the process group. */
static const char guard[] = "( (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec \"$@\" 3<&-";

typedef struct {
    Fd read;
    Fd write;
} Pipe;

static void pipe_close(Pipe *pipe)
{
    files_close(&pipe->read);
    files_close(&pipe->write);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pipe, pipe_close)

static bool pipe_open(Pipe *pipe)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    *pipe = (Pipe){ends[0], ends[1]};
    return true;
}

static GStrv environment_with(const char *const *additions)
{
    GStrv env = g_get_environ();
    for (; additions && *additions; additions++) {
        g_auto(GStrv) parts = g_strsplit(*additions, "=", 2);
        env = g_environ_setenv(env, parts[0], parts[1] ? parts[1] : "", TRUE);
    }
    return env;
}

/* FDS become the child's descriptors 0 to 3. Sets errno and gives -1 on failure. */
static pid_t spawn(const ProcessSpec *spec, const int fds[LIFELINE_FD + 1])
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)STRINGS("sh", "-c", guard, "farm"));
    g_strv_builder_addv(words, (const char **)spec->argv);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_auto(GStrv) env = environment_with(spec->env);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= LIFELINE_FD; fd++)
        posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, LIFELINE_FD + 1);
    if (spec->folder)
        posix_spawn_file_actions_addchdir_np(&actions, spec->folder);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t pid = -1;
    int cause = posix_spawn(&pid, "/bin/sh", &actions, &attributes, argv, env);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = cause;
    return cause ? -1 : pid;
}

/* One of the child's outputs. */
typedef struct {
    const ProcessSpec *spec;
    Fd *fd;
    GString *kept;
    size_t limit; /* Only this much of the end is kept; 0 for all. */
    GString *line;
    int log;
    int log_errno;
    size_t total;
    GString *unmasked; /* The line so far. NULL for an output that is data, and is not masked. */
} Stream;

static void pass_lines(Stream *stream, const char *piece, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (piece[i] == '\n') {
            stream->spec->on_line(stream->line->str, stream->spec->data);
            g_string_truncate(stream->line, 0);
        } else if (stream->line->len < LONGEST_LINE) {
            g_string_append_c(stream->line, piece[i]);
        }
    }
}

static void write_log(Stream *stream, const char *data, size_t size)
{
    if (stream->log >= 0 && !files_write_all(stream->log, data, size))
        stream->log_errno = errno;
}

/* A log that was cut short still ends with the last of the output. */
static void finish_log(Stream *stream)
{
    if (stream->total <= LONGEST_LOG)
        return;
    g_autofree char *gap = g_strdup_printf(
        "\n[farm: the output passed the limit of %d MiB; this is its end]\n", LONGEST_LOG >> 20);
    write_log(stream, gap, strlen(gap));
    write_log(stream, stream->kept->str, stream->kept->len);
}

static void stream_take(Stream *stream, const char *piece, size_t size)
{
    if (stream->total < LONGEST_LOG)
        write_log(stream, piece, MIN(size, LONGEST_LOG - stream->total));
    stream->total += size;
    if (stream->spec->on_line)
        pass_lines(stream, piece, size);
    g_string_append_len(stream->kept, piece, (gssize)size);
    if (stream->limit && stream->kept->len > stream->limit)
        g_string_erase(stream->kept, 0, (gssize)(stream->kept->len - stream->limit));
}

static void take_masked(Stream *stream, size_t size)
{
    mask_bytes(stream->unmasked->str, size);
    stream_take(stream, stream->unmasked->str, size);
    g_string_erase(stream->unmasked, 0, (gssize)size);
}

/* A secret may be split between two reads, so only whole lines are masked and passed on. */
static void take_whole_lines(Stream *stream, const char *piece, size_t size)
{
    GString *unmasked = g_string_append_len(stream->unmasked, piece, (gssize)size);
    const char *newline = memrchr(piece, '\n', size);
    if (newline)
        take_masked(stream, unmasked->len - (size_t)(piece + size - newline - 1));
    else if (unmasked->len > LONGEST_UNMASKED)
        take_masked(stream, unmasked->len);
}

/* False when there is nothing more to read just now. */
static bool stream_read(Stream *stream)
{
    char piece[65536];
    ssize_t got = *stream->fd < 0 ? -1 : read(*stream->fd, piece, sizeof piece);
    if (got == 0)
        files_close(stream->fd);
    if (got > 0)
        (stream->unmasked ? take_whole_lines : stream_take)(stream, piece, (size_t)got);
    return got > 0;
}

/* Reads until the child has ended, its time is up or we are cancelled; then ends its group. */
static void supervise(pid_t pid, Stream streams[2], Cancel *cancel, ProcessResult *result)
{
    const ProcessSpec *spec = streams[0].spec;
    Micros spent = 0;
    Micros last_output = 0;
    Micros last = clock_now();
    g_auto(Fd) child = pidfd_open(pid, 0);

    while (!cancel_is_set(cancel)) {
        struct pollfd waits[] = {{child, POLLIN, 0},
                                 {*streams[0].fd, POLLIN, 0},
                                 {*streams[1].fd, POLLIN, 0},
                                 {cancel_fd(cancel), POLLIN, 0}};
        poll(waits, G_N_ELEMENTS(waits), 100);
        bool output = stream_read(&streams[0]);
        bool errors = stream_read(&streams[1]);

        /* A gap of over a second means that we were suspended, and most likely the child too, so it
         * does not count towards the timeout. */
        Micros now = clock_now();
        spent += MIN(now - last, SECOND);
        last_output = output || errors ? spent : last_output;
        last = now;

        siginfo_t ended = {0};
        waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT);
        result->timed_out =
            !ended.si_pid && ((spec->timeout && spent > spec->timeout) ||
                              (spec->idle_timeout && spent - last_output > spec->idle_timeout));
        if (ended.si_pid || result->timed_out)
            break;
    }
    int status = 0;
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    result->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);

    /* A pipe holds at most 1 MiB, so a daemon that still writes cannot keep us here. */
    for (int i = 0; i < 2; i++)
        for (int reads = 0; reads < 32 && stream_read(&streams[i]); reads++)
            continue;
}

static Fd open_input(const char *text)
{
    if (!text)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    Fd fd = memfd_create("input", MFD_CLOEXEC);
    if (fd >= 0 && (!files_write_all(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET) < 0))
        files_close(&fd);
    return fd;
}

bool process_run(const ProcessSpec *spec, Cancel *cancel, ProcessResult *result, GError **error)
{
    *result = (ProcessResult){.output = g_string_new(NULL), .errors = g_string_new(NULL)};

    g_auto(Fd) log =
        spec->log ? open(spec->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;
    if (spec->log && log < 0)
        return error_errno(error, "cannot write %s", spec->log);

    g_auto(Fd) input = open_input(spec->input);
    g_auto(Pipe) out = {-1, -1};
    g_auto(Pipe) err = {-1, -1};
    g_auto(Pipe) lifeline = {-1, -1};
    pid_t pid = -1;
    if (input >= 0 && pipe_open(&out) && pipe_open(&err) && pipe_open(&lifeline))
        pid = spawn(spec,
                    (int[]){input, spec->log ? err.write : out.write, err.write, lifeline.read});
    if (pid < 0)
        return error_errno(error, "cannot start %s", spec->argv[0]);
    files_close(&out.write);
    files_close(&err.write);
    fcntl(out.read, F_SETFL, O_NONBLOCK);
    fcntl(err.read, F_SETFL, O_NONBLOCK);

    g_autoptr(GString) out_line = g_string_new(NULL);
    g_autoptr(GString) err_line = g_string_new(NULL);
    g_autoptr(GString) unmasked = g_string_new(NULL);
    Stream streams[] = {
        {spec, &out.read, result->output, 0, out_line, -1, 0, 0, NULL},
        {spec, &err.read, result->errors, KEPT_ERRORS, err_line, log, 0, 0, unmasked}};
    supervise(pid, streams, cancel, result);
    take_masked(&streams[1], unmasked->len);
    finish_log(&streams[1]);

    if (cancel_is_set(cancel))
        return error_cancelled(error);
    errno = streams[1].log_errno;
    return !errno || error_errno(error, "cannot write %s", spec->log);
}

void process_result_clear(ProcessResult *result)
{
    if (result->output)
        g_string_free(result->output, TRUE);
    if (result->errors)
        g_string_free(result->errors, TRUE);
    *result = (ProcessResult){0};
}

char *process_output(const ProcessSpec *spec, Cancel *cancel, GError **error)
{
    g_auto(ProcessResult) result = {0};
    if (!process_run(spec, cancel, &result, error))
        return NULL;
    if (result.status == 0)
        return g_string_free(g_steal_pointer(&result.output), FALSE);

    const char *said = g_strstrip(result.errors->str);
    error_format(error, strstr(said, "No space left on device") ? ERROR_NO_SPACE : ERROR_FAILED,
                 "%s %s%s%s", spec->argv[0], result.timed_out ? "timed out" : "failed",
                 *said ? ": " : "", said);
    return NULL;
}

bool process_check(const ProcessSpec *spec, Cancel *cancel, GError **error)
{
    g_autofree char *output = process_output(spec, cancel, error);
    return output != NULL;
}
