#include "workers/agent/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workers/agent/channel.h"
#include "workers/agent/proc.h"
#include "workers/launcher/settings.h"

typedef struct {
    unsigned user;
    unsigned group;
} UserIds;

/* Root maps every id, so that it can reach all users' folders; others can map only their own. */
static void map_id(pid_t pid, const char *file, unsigned inside, unsigned outside)
{
    char path[64];
    char own[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    snprintf(own, sizeof own, "%u %u 1", inside, outside);
    if (!(inside == outside && proc_write(path, "0 0 4294967295")) && !proc_write(path, own))
        channel_fail("cannot map users into a user namespace");
}

static void map_ids(pid_t pid, UserIds inside, UserIds outside)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/setgroups", pid);
    proc_write(path, "deny");
    map_id(pid, "uid_map", inside.user, outside.user);
    map_id(pid, "gid_map", inside.group, outside.group);
}

/* Only a process outside a user namespace can write its id maps. This one does so, and then waits
 * for the agent, so that the farm has a child to wait for. */
static _Noreturn void map_ids_and_wait(pid_t agent, UserIds user, int mapped)
{
    map_ids(agent, user, (UserIds){geteuid(), getegid()});
    must(write(mapped, &agent, sizeof agent), "cannot start the sandbox");
    close(CHANNEL_FD);
    TEMP_FAILURE_RETRY(waitpid(agent, NULL, 0));
    _exit(0);
}

static void start_network(void)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    int fd = must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot make a socket");
    must(ioctl(fd, SIOCSIFFLAGS, &loopback), "cannot bring up the loopback interface");
    close(fd);
    /* A port left in TIME_WAIT would make the next run's bind() fail. */
    proc_write("/proc/sys/net/ipv4/tcp_max_tw_buckets", "0");
}

void confine_size_tcp_buffers(Agent *agent, bool exact)
{
    static const char *const paths[] = {"/proc/sys/net/ipv4/tcp_rmem",
                                        "/proc/sys/net/ipv4/tcp_wmem"};

    for (size_t i = 0; agent->setup.confined && i < COUNT(paths); i++) {
        char *usual = agent->usual_tcp_buffers[i];
        if (exact && !*usual) {
            snprintf(usual, sizeof agent->usual_tcp_buffers[i], "%.63s",
                     proc_read("%s", paths[i] + strlen("/proc/")).text);
            proc_write(paths[i], "4096 33554432 33554432");
        } else if (!exact && *usual) {
            proc_write(paths[i], usual);
            *usual = '\0';
        }
    }
}

/* monitor_check_limits() enforces the limit, but only at each sample. This cap stops a fork bomb in
 * between. */
static void cap_processes(int limit)
{
    rlim_t cap = 2 * (rlim_t)limit + 1000;
    setrlimit(RLIMIT_NPROC, &(struct rlimit){cap, cap});

    /* RLIMIT_NPROC does not bind root, so pid_max is lowered too. That is private to the namespace
     * only since Linux 6.14. */
    struct utsname system;
    char text[32];
    snprintf(text, sizeof text, "%lu", (unsigned long)cap);
    if (uname(&system) == 0 && strverscmp(system.release, "6.14") >= 0)
        proc_write("/proc/sys/kernel/pid_max", text);
}

/* Mounts a binfmt_misc of our own and, if the setup asks, registers the launcher in it. False if
 * the kernel has no such thing. */
static bool mount_binfmt(const Agent *agent)
{
    int context = fsopen("binfmt_misc", FSOPEN_CLOEXEC);
    if (context < 0)
        return false;
    /* The mount lasts for as long as this descriptor stays open. */
    int mounted = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0
                      ? -1
                      : fsmount(context, FSMOUNT_CLOEXEC, 0);
    close(context);
    if (mounted < 0 || !agent->setup.binfmt)
        return mounted >= 0;

        /* The rule matches every ELF file whose byte at LAUNCH_MARK_OFFSET is zero. */
#define ZEROS "\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00"
    _Static_assert(LAUNCH_MARK_OFFSET == 15, "the rule below has the mark last");
    char *rule =
        formatted(":farm:M::\\x7fELF" ZEROS "\\x00:\\xff\\xff\\xff\\xff" ZEROS "\\xff:%s:P",
                  agent->text[SETUP_LAUNCHER]);
    char *path = formatted("/proc/self/fd/%d/register", mounted);
    if (!proc_write(path, rule))
        channel_fail("cannot register the emulator with binfmt_misc");
    free(rule);
    free(path);
    return true;
}

/* Only a namespace's root may write to its binfmt_misc, but a run must have the user's own id. So
 * for an ordinary user it is mounted in an extra, outer namespace in which that user is root. */
static bool mount_binfmt_as_root(const Agent *agent, UserIds user)
{
    must(unshare(CLONE_NEWUSER | CLONE_NEWNS), "cannot make user namespaces");
    map_ids(getpid(), (UserIds){0, 0}, user);
    return mount_binfmt(agent);
}

void confine_enter(const Agent *agent, AgentReady *ready)
{
    const UserIds user = {geteuid(), getegid()};
    if (user.user != 0)
        ready->binfmt = mount_binfmt_as_root(agent, user);

    const long namespaces =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
    int mapped[2];
    must(pipe2(mapped, O_CLOEXEC), "cannot make a pipe");
    pid_t pid = must((pid_t)syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0),
                     "cannot make user namespaces");
    if (pid > 0)
        map_ids_and_wait(pid, user, mapped[1]);

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(mapped[1]);
    if (read(mapped[0], &ready->pid, sizeof ready->pid) != sizeof ready->pid)
        _exit(1);
    close(mapped[0]);

    must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "cannot mount in a user namespace");
    must(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL),
         "cannot mount /proc in a user namespace");
    start_network();
    cap_processes(agent->setup.processes);
    const char *name = agent->text[SETUP_HOSTNAME];
    if (*name)
        must(sethostname(name, strlen(name)), "cannot set the host name");
    if (user.user == 0)
        ready->binfmt = mount_binfmt(agent);
}

bool confine_ipc_in_use(void)
{
    struct shm_info memory = {0};
    struct seminfo semaphores = {0};
    struct msginfo queues = {0};
    shmctl(0, SHM_INFO, (struct shmid_ds *)&memory);
    semctl(0, 0, SEM_INFO, &semaphores);
    msgctl(0, MSG_INFO, (struct msqid_ds *)&queues);
    return memory.used_ids || semaphores.semusz || queues.msgpool;
}

static void allow(int rules, const char *path, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    if (rule.parent_fd < 0)
        return;
    syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

static bool has_files_in(const Agent *agent, const char *folder)
{
    bool found = !strncmp(agent->text[SETUP_VIEW], folder, strlen(folder));
    for (size_t i = 0; i < agent->layer_count; i++)
        found |= agent->layers[i].kind == LAYER_WRITABLE &&
                 !strncmp(agent->layers[i].host, folder, strlen(folder));
    return found;
}

int confine_write_rules(const Agent *agent)
{
    /* Debian 12's headers know neither truncation (version 3) nor scopes (version 6), which keep
     * signals and abstract sockets within a run. */
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    const uint64_t writing = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? 1 << 14 : 0);
    const uint64_t removing = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE;
    const uint64_t making = LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                            LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                            LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_REFER;
    const struct {
        uint64_t files, network, scopes;
    } handled = {writing | removing | making, 0, version >= 6 ? 3 : 0};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0)
        return -1;

    allow(rules, agent->text[SETUP_VIEW], writing | removing | making);
    allow(rules, "/dev", writing);
    allow(rules, "/proc", writing);
    for (size_t i = 0; i < agent->layer_count; i++)
        if (agent->layers[i].kind == LAYER_SHARED)
            allow(rules, agent->layers[i].host, writing);

    /* Tests name these outright, but the user's own files may be there too. */
    const char *const common[] = {"/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT(common); i++)
        allow(rules, common[i], writing | making | (has_files_in(agent, common[i]) ? 0 : removing));
    return rules;
}

int confine_forbid_exec(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execveat, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, LAUNCH_PASS, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT(steps), steps};
    return must((int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                             SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                             &filter),
                "cannot watch for programs that would escape the emulator");
}

/* With no_new_privs, which the agent has, not even root gets capabilities back from execve. */
bool confine_drop_rights(const Agent *agent)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {{0}};
    /* Without this, root's execve still counts as privileged, and undoes personality(). Then
     * `setarch -R` has no effect, and ThreadSanitizer executes itself for ever. */
    prctl(PR_SET_SECUREBITS, SECBIT_NOROOT);
    if (syscall(SYS_capset, &header, sets) < 0)
        return false;
    return agent->write_rules < 0 ||
           syscall(SYS_landlock_restrict_self, agent->write_rules, 0) == 0;
}
