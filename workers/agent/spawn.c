#include "workers/agent/spawn.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/channel.h"
#include "workers/agent/confine.h"
#include "workers/agent/view.h"
#include "workers/launcher/settings.h"

static _Noreturn void give_up(const Agent *agent, const char *what, const char *name)
{
    const char *text = formatted("cannot %s %s: %s", what, name, strerror(errno));
    note_write(agent->text[SETUP_NOTES], NOTE_FAULT, NOTE_NO_PID, text, strlen(text));
    _exit(127);
}

static size_t count_strings(char **strings)
{
    size_t count = 0;
    while (strings[count])
        count++;
    return count;
}

static bool is_program(const char *root, const char *path)
{
    struct stat status;
    char *whole = formatted("%s%s", root, path);
    bool found = stat(whole, &status) == 0 && S_ISREG(status.st_mode) && access(whole, X_OK) == 0;
    free(whole);
    return found;
}

/* Finds the program in the run's own PATH, as a shell would. Without namespaces, the launcher looks
 * in the image. */
static const char *find_program(const Agent *agent, const char *name, char **env)
{
    if (strchr(name, '/'))
        return name;
    const char *folders = "/usr/local/bin:/usr/bin:/bin";
    for (; *env; env++)
        if (!strncmp(*env, "PATH=", 5))
            folders = *env + 5;

    while (*folders) {
        int size = (int)strcspn(folders, ":");
        char *path = formatted("%.*s%s%s", size, folders, size ? "/" : "", name);
        if (is_program("", path) ||
            (!agent->setup.confined && is_program(agent->text[SETUP_IMAGE], path)))
            return path;
        free(path);
        folders += size + (folders[size] == ':');
    }
    return name;
}

static _Noreturn void execute(const Agent *agent, const GuestCommand *start)
{
    const char *program = find_program(agent, start->argv[0], start->env);
    if (!agent_emulates(agent)) {
        execve(program, start->argv, start->env);
        give_up(agent,
                errno == ENOENT && access(program, F_OK) == 0 ? "find the interpreter of" : "start",
                program);
    }
    size_t count = count_strings(start->argv);
    const char **words = array_grow(NULL, 0, (count + 3) * sizeof *words);
    words[0] = agent->text[SETUP_LAUNCHER];
    words[1] = program;
    memcpy(words + 2, start->argv, (count + 1) * sizeof *words);
    launch_execute(words, start->env);
    give_up(agent, "start", words[0]);
}

/* In the new process. */
static void enter(const Agent *agent, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (agent->setup.confined) {
        must(fchdir(view_root(agent->view)), "cannot enter the sandbox");
        must(chroot("."), "cannot enter the sandbox");
    }
    if (!confine_drop_rights(agent))
        channel_fail("cannot drop the run's privileges");

    /* This replaces the channel to the farm, which the run must not have. */
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
        give_up(agent, "open", "/dev/null");
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (chdir(agent->text[SETUP_FOLDER]) < 0)
        give_up(agent, "enter", agent->text[SETUP_FOLDER]);
}

/* A fork whose child goes on only once it is traced. */
static pid_t fork_traced(Tracer *tracer)
{
    int gate[2];
    must(pipe2(gate, O_CLOEXEC), "cannot make a pipe");
    pid_t pid = fork();
    if (pid > 0)
        tracer_attach(tracer, pid);
    close(gate[1]);
    if (pid == 0)
        must(read(gate[0], &(char){0}, 1), "cannot wait for the tracer");
    close(gate[0]);
    return pid;
}

pid_t spawn_guest(const Agent *agent, const GuestCommand *start, Tracer *tracer)
{
    pid_t pid = must(tracer ? fork_traced(tracer) : fork(), "cannot start a process");
    if (pid > 0)
        return pid;
    enter(agent, start->output);
    execute(agent, start);
}
