/* The guest's environment, the programs that it starts, and what it does to its processes. */
#include "guest.h"

#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "machine.h"
#include "process_log.h"
#include "qemu/envlist.h"
#include "qemu/path.h"

WRAP(safe_syscall_base);
WRAP(envlist_setenv);
WRAP(path);
WRAP(syscall_init);
WRAP(alarm);
WRAP(setitimer);

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

int __wrap_envlist_setenv(envlist_t *list, const char *entry)
{
    if (starts_with(entry, HOOK_GUEST))
        return __real_envlist_setenv(list, entry + strlen(HOOK_GUEST));
    return starts_with(entry, HOOK_PREFIX) ? 0 : __real_envlist_setenv(list, entry);
}

/* -L takes from the host whatever the image lacks, which must not go for libraries. */
const char *__wrap_path(const char *name)
{
    const char *found = __real_path(name);
    if (!name || found != name || !getenv(HOOK_IMAGE))
        return found;
    bool library = starts_with(name, "/lib") || starts_with(name, "/usr/lib") ||
                   starts_with(name, "/usr/local/lib") || starts_with(name, "/etc/ld.so.");
    return library && !starts_with(name, getenv(HOOK_IMAGE)) ? "" : name;
}

/* With -L, the program is to find itself where the image has it: runtimes look for their other
 * files from there. QEMU calls this once the program is loaded. */
void __wrap_syscall_init(void)
{
    char image[PATH_MAX];
    if (getenv(HOOK_IMAGE) && realpath(getenv(HOOK_IMAGE), image) &&
        starts_with(real_exec_path, image)) {
        const char *inside = real_exec_path + strlen(image);
        if (*inside == '/')
            memmove(real_exec_path, inside, strlen(inside) + 1);
    }
    __real_syscall_init();
}

/* Fails as execve would, since after the launcher has started it is too late. */
static bool can_execute(const char *file)
{
    struct stat status;
    if (access(file, X_OK) < 0 || stat(file, &status) < 0)
        return false;
    errno = EACCES;
    int fd = S_ISREG(status.st_mode) ? open(file, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    char start[SELFMAG + 1] = "";
    bool known =
        read(fd, start, SELFMAG) > 0 && (!strcmp(start, ELFMAG) || starts_with(start, "#!"));
    close(fd);
    errno = ENOEXEC;
    return known;
}

static long launch(int *pending, int folder, const char *file, char **argv, char **env)
{
    char through_fd[PATH_MAX];
    if (folder != AT_FDCWD && *file != '/') {
        snprintf(through_fd, sizeof through_fd, "/proc/self/fd/%d%s%s", folder, *file ? "/" : "",
                 file);
        fcntl(folder, F_SETFD, 0);
        file = through_fd;
    }
    if (!can_execute(__real_path(file)))
        return -1;

    size_t count = 0;
    while (argv[count])
        count++;
    const char **words = calloc(count + 4, sizeof *words);
    if (!words)
        return -1;
    words[0] = getenv(HOOK_LAUNCHER);
    words[1] = file;
    words[2] = "";
    memcpy(words + 2, argv, count * sizeof *words);
    long result = __real_safe_syscall_base(pending, SYS_execve, (long)words[0], (long)words,
                                           (long)env, 0, 0, 0);
    free(words);
    return result;
}

static void note_signal(long pid, long signal)
{
    if (hook_is_ending_signal((int)signal))
        note_write(getenv(HOOK_NOTES), NOTE_KILLED, (int)pid > 0 ? (int)pid : 0, "", 0);
    if (signal == SIGSTOP || signal == SIGTSTP)
        note_write(getenv(HOOK_NOTES), NOTE_STOPPED, NOTE_NO_PID, "", 0);
}

void farm_process_ended(int pid, int status)
{
    static const char text[] = "one of its processes was killed from outside";
    const char *notes = getenv(HOOK_NOTES);
    process_log_child_end(notes, pid, status);
    if (WIFSIGNALED(status) && hook_is_ending_signal(WTERMSIG(status)) &&
        !note_exists(notes, NOTE_KILLED, pid) && !note_exists(notes, NOTE_KILLED, 0))
        note_write(notes, NOTE_EXCUSE, NOTE_NO_PID, text, sizeof text - 1);
}

/* Every system call of the guest's that may block or signal comes through here. */
static long make_call(int *pending, long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_execve && getenv(HOOK_LAUNCHER))
        return launch(pending, AT_FDCWD, (char *)a, (char **)b, (char **)c);
    if (number == SYS_execveat && getenv(HOOK_LAUNCHER))
        return launch(pending, (int)a, (char *)b, (char **)c, (char **)d);
    if (number == SYS_openat && (char *)b == real_exec_path)
        b = (long)__real_path(real_exec_path);
    if (number == SYS_kill || number == SYS_tkill)
        note_signal(a, (int)b);
    if (number == SYS_tgkill)
        note_signal(a, (int)c);

    long result = __real_safe_syscall_base(pending, number, a, b, c, d, e, f);
    if (number == SYS_wait4 && result > 0 && b)
        farm_process_ended((int)result, *(int *)b);
    return result;
}

long __wrap_safe_syscall_base(int *pending, long number, ...)
{
    long words[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = va_arg(list, long);
    va_end(list);
    return make_call(pending, number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static void note_timer(bool set)
{
    char path[PATH_MAX];

    if (set)
        note_write(getenv(HOOK_NOTES), NOTE_TIMER, getpid(), "", 0);
    else if (note_path(path, getenv(HOOK_NOTES), NOTE_TIMER, getpid()))
        unlink(path);
}

unsigned __wrap_alarm(unsigned seconds)
{
    note_timer(seconds != 0);
    return __real_alarm(seconds);
}

int __wrap_setitimer(__itimer_which_t which, const struct itimerval *value, struct itimerval *old)
{
    if (which == ITIMER_REAL && value)
        note_timer(timerisset(&value->it_value));
    return __real_setitimer(which, value, old);
}
