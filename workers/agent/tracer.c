#include "workers/agent/tracer.h"

#include <linux/audit.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "images/data/qemu/process_log.h"
#include "jobs/wrapper_programs.h"
#include "workers/agent/channel.h"
#include "workers/agent/redirect.h"
#include "workers/launcher/sanitizers.h"

enum {
    SYSCALL_STOP = SIGTRAP | 0x80,
    LARGEST_RECORD = 4 << 20,
};

struct Tracee {
    pid_t pid;
    int children;       /* Its system calls are traced only while it has some to wait for. */
    uint64_t status_at; /* Where the wait4() that it is in will put the status, or 0. */
};

void tracer_clear(Tracer *tracer)
{
    free(tracer->tracees);
}

static Tracee *find(const Tracer *tracer, pid_t pid)
{
    for (size_t i = 0; i < tracer->count; i++)
        if (tracer->tracees[i].pid == pid)
            return &tracer->tracees[i];
    return NULL;
}

static Tracee *add(Tracer *tracer, pid_t pid)
{
    tracer->tracees = array_grow(tracer->tracees, tracer->count, sizeof(Tracee));
    tracer->tracees[tracer->count] = (Tracee){.pid = pid};
    return &tracer->tracees[tracer->count++];
}

static void forget(Tracer *tracer, Tracee *tracee)
{
    *tracee = tracer->tracees[--tracer->count];
}

void tracer_attach(Tracer *tracer, pid_t pid)
{
    const long options =
        PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    if (ptrace(PTRACE_SEIZE, pid, 0, options) == 0)
        add(tracer, pid);
}

static void send_record(Tracer *tracer, const ProcessRecord *record)
{
    if (tracer->logged >= PROCESS_LOG_LIMIT)
        return;
    tracer->logged += sizeof *record + record->size;
    channel_send(MESSAGE_PROCESS, record, sizeof *record + record->size);
}

/* Adds the strings of /proc/PID/NAME to RECORD, and gives their number. */
static uint32_t add_strings(ProcessRecord *record, const char *name)
{
    char *path = formatted("/proc/%d/%s", record->pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return 0;
    char *strings = (char *)(record + 1);
    uint32_t count = 0;
    for (ssize_t got = 0;
         (got = read(fd, strings + record->size, LARGEST_RECORD - record->size)) > 0;)
        while (got-- > 0)
            count += strings[record->size++] == '\0';
    close(fd);
    return count;
}

/* The value in RECORD's environment of the variable that PREFIX, such as "HOME=", starts. */
static const char *find_variable(const ProcessRecord *record, const char *prefix)
{
    const char *strings = (const char *)(record + 1);
    uint32_t index = 0;
    for (const char *at = strings; at < strings + record->size; at += strlen(at) + 1)
        if (index++ > record->words && !strncmp(at, prefix, strlen(prefix)))
            return at + strlen(prefix);
    return NULL;
}

static void keep_sanitizer_reports(const ProcessRecord *record)
{
    char *program = formatted("/proc/%d/exe", record->pid);
    char *errors = formatted("/proc/%d/fd/2", record->pid);
    if (sanitizer_loses_reports(program, find_variable(record, "LD_PRELOAD="), errors)) {
        char *path =
            formatted("%s/" SANITIZER_ERRORS_NAME, find_variable(record, "TMPDIR=") ?: "/tmp");
        redirect_errors(record->pid, path, SANITIZER_ERRORS_FLAGS);
        free(path);
    }
    free(errors);
    free(program);
}

/* True if the new program is a wrapper. */
static bool log_execution(Tracer *tracer, pid_t pid)
{
    static struct {
        ProcessRecord record;
        char strings[LARGEST_RECORD];
    } entry;
    char *link = formatted("/proc/%d/exe", pid);
    ssize_t size = readlink(link, entry.strings, PATH_MAX);
    free(link);
    if (size < 0)
        return false;
    /* The link is relative to the agent's root, which is outside the run's. */
    entry.strings[size] = '\0';
    size_t root = strncmp(entry.strings, AGENT_ROOT, strlen(AGENT_ROOT)) ? 0 : strlen(AGENT_ROOT);
    memmove(entry.strings, entry.strings + root, (size_t)size + 1 - root);

    entry.record =
        (ProcessRecord){PROCESS_EXECUTED, .size = (uint32_t)strlen(entry.strings) + 1, .pid = pid};
    entry.record.words = add_strings(&entry.record, "cmdline");
    add_strings(&entry.record, "environ");
    process_log_find_ancestors(&entry.record);
    send_record(tracer, &entry.record);
    if (wrapper_is_program(entry.strings))
        return true;
    keep_sanitizer_reports(&entry.record);
    return false;
}

static void log_end(Tracer *tracer, pid_t parent, pid_t pid, int status)
{
    if (process_log_is_failure(status))
        send_record(tracer,
                    &(ProcessRecord){PROCESS_ENDED, .status = status, pid, .ancestors = {parent}});
}

/* A 64-bit host also runs 32-bit programs, whose calls have other numbers. */
static bool is_wait(uint32_t arch, uint64_t number)
{
    switch (arch) {
    case AUDIT_ARCH_X86_64:
        return number == 61;
    case AUDIT_ARCH_AARCH64:
        return number == 260;
    default:
        return number == 114 || (arch == AUDIT_ARCH_I386 && number == 7);
    }
}

static void take_system_call(Tracer *tracer, Tracee *tracee)
{
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, tracee->pid, sizeof call, &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        tracee->status_at = is_wait(call.arch, call.entry.nr) ? call.entry.args[1] : 0;
        return;
    }
    if (call.op == PTRACE_SYSCALL_INFO_EXIT && tracee->status_at && call.exit.rval > 0) {
        int status = (int)ptrace(PTRACE_PEEKDATA, tracee->pid, (uintptr_t)tracee->status_at, 0);
        log_end(tracer, tracee->pid, (pid_t)call.exit.rval, status);
        tracee->children -= tracee->children > 0 && (WIFEXITED(status) || WIFSIGNALED(status));
    }
    tracee->status_at = 0;
}

static void take_stop(Tracer *tracer, Tracee *tracee, int status)
{
    int event = status >> 16;
    int signal = WSTOPSIG(status);
    /* One that a signal has stopped is let go too, so that it stays stopped in the usual way. */
    if ((event == PTRACE_EVENT_EXEC && !log_execution(tracer, tracee->pid)) ||
        (event == PTRACE_EVENT_STOP && signal != SIGTRAP)) {
        ptrace(PTRACE_DETACH, tracee->pid, 0, 0);
        forget(tracer, tracee);
        return;
    }
    tracee->children += event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK;
    if (signal == SYSCALL_STOP)
        take_system_call(tracer, tracee);
    ptrace(tracee->children > 0 ? PTRACE_SYSCALL : PTRACE_CONT, tracee->pid, 0,
           event || signal == SYSCALL_STOP ? 0 : signal);
}

bool tracer_take(Tracer *tracer, pid_t pid, int status)
{
    Tracee *tracee = find(tracer, pid);
    if (WIFSTOPPED(status)) {
        /* A wrapper's new child is traced already, and is first seen as it stops. */
        if (tracee || status >> 16 == PTRACE_EVENT_STOP)
            take_stop(tracer, tracee ?: add(tracer, pid), status);
        return true;
    }
    if (tracee)
        forget(tracer, tracee);
    else if (tracer->logged > 0)
        log_end(tracer, 0, pid, status); /* An orphan, which no wrapper will wait for. */
    return tracee != NULL;
}
