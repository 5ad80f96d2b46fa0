/* Behaves, or misbehaves, as its first argument says. For use inside the sandbox only. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define MODE(name) static __attribute__((noinline)) int name(char **args __attribute__((unused)))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int never;
static int *volatile nowhere;

static void ignore(int signal)
{
    (void)signal;
}

static int in_thread(void *(*body)(void *))
{
    pthread_t thread;
    return pthread_create(&thread, NULL, body, NULL) || pthread_join(thread, NULL);
}

static __attribute__((noinline)) void *fault_here(void *unused)
{
    *nowhere = 1;
    return unused;
}

static __attribute__((noinline)) void *spin_here(void *unused)
{
    while (!never)
        continue;
    return unused;
}

static __attribute__((noinline)) void *wait_here(void *unused)
{
    never = pthread_mutex_lock(&lock);
    return unused;
}

static void *print_thread(void *unused)
{
    printf("tid=%ld\n", syscall(SYS_gettid));
    return unused;
}

static void shut_out_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, ignore);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

MODE(pass)
{
    return in_thread(print_thread);
}

MODE(crash)
{
    return (args[0] && chdir(args[0])) || in_thread(fault_here);
}

MODE(reserve_and_crash)
{
    size_t size = (size_t)1 << (sizeof size > 4 ? 37 : 29);
    char *area = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    area[size / 2] = 1;
    return in_thread(fault_here);
}

MODE(check)
{
    assert(never == 42);
    return 0;
}

MODE(deadlock)
{
    if (args[0])
        shut_out_signals();
    return pthread_mutex_lock(&lock) || in_thread(wait_here);
}

MODE(spin)
{
    if (args[0])
        shut_out_signals();
    return in_thread(spin_here);
}

MODE(wait_for_alarm)
{
    signal(SIGALRM, ignore);
    alarm(1);
    pause();
    return 0;
}

MODE(wait_for_alarm_in_thread)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    return pthread_create(&thread, NULL, wait_here, NULL) || wait_for_alarm(args);
}

MODE(deadlock_with_watchdog)
{
    alarm(3600);
    return deadlock(args);
}

MODE(deadlock_after_alarm)
{
    signal(SIGALRM, _exit);
    alarm(3600);
    alarm(0);
    return deadlock(args);
}

/* For that many seconds, or for ever. */
MODE(wait_on_socket)
{
    int ends[2];
    struct timeval timeout = {.tv_sec = args[0] ? atoi(args[0]) : 0};
    return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ||
           setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) ||
           recv(ends[0], &(char){0}, 1, 0) >= 0;
}

MODE(wait_for_timerfd)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 1}, NULL);
    return poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1) != 1;
}

MODE(nap)
{
    return (int)sleep(1);
}

/* The process's name shows whether it is an emulator. */
MODE(machine)
{
    struct utsname system;
    char name[64] = "";
    uname(&system);
    FILE *file = fopen("/proc/self/comm", "r");
    printf("%s %s", system.machine, file && fgets(name, sizeof name, file) ? name : "");
    return 1;
}

/* Prints what must differ from run to run, and what must not be left from the last. */
MODE(identity)
{
    static int runs;
    const unsigned *random = (const unsigned *)getauxval(AT_RANDOM);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    printf("arg=%s\nenv=%s\npid=%d\nrandom=%x%x\n", args[0], getenv("SEED"), getpid(), random[0],
           random[2]);
    printf("fresh=%d,%d,", runs++, access("left", F_OK));
    printf("%d,%d\n", open("left", O_CREAT, 0600), files.rlim_cur == 77);
    files.rlim_cur = 77;
    setrlimit(RLIMIT_NOFILE, &files);
    in_thread(print_thread);
    fflush(stdout);
    return system("grep -c \" $CONDUCT$\" /proc/$PPID/maps; grep CapPrm /proc/$PPID/status") + 1;
}

/* Fails if an earlier run's port or segment is still there. */
MODE(claim)
{
    struct sockaddr_in address = {AF_INET, htons(4321), {htonl(INADDR_LOOPBACK)}, {0}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    return bind(server, (struct sockaddr *)&address, sizeof address) || listen(server, 1) ||
           connect(client, (struct sockaddr *)&address, sizeof address) ||
           close(accept(server, NULL, NULL)) ||
           (args[0] && shmget(4321, 4096, IPC_CREAT | IPC_EXCL | 0600) < 0);
}

MODE(flood)
{
    puts("first line");
    for (int i = 0; i < 2000000; i++)
        puts("................................................................");
    return 0;
}

MODE(nap_and_print)
{
    sleep(1);
    return printf("%*s", 1 << 20, "") < 0;
}

MODE(breed)
{
    for (int i = 0; i < 8; i++)
        if (fork() < 0)
            break;
    return (int)sleep(100);
}

static void *wait_for_ever(void *barrier)
{
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

/* Both a parent and its child start a thread, as with a thread pool that survives fork(). */
MODE(fork_with_threads)
{
    int status = 0;
    for (int generation = 0; generation < 2; generation++) {
        pthread_t thread;
        pthread_barrier_t *started = malloc(sizeof *started);
        pthread_barrier_init(started, NULL, 2);
        pthread_create(&thread, NULL, wait_for_ever, started);
        pthread_barrier_wait(started);
        if (fork() != 0)
            return wait(&status) < 0 || status != 0;
    }
    return 0;
}

MODE(eat)
{
    for (int i = 0; i < 512; i++)
        memset(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
               1 << 20);
    return (int)sleep(100);
}

/* In memory that it does not keep mapped: a memfd, or with an argument System V segments. */
MODE(hoard)
{
    int file = memfd_create("hoard", 0);
    for (int i = 0; i < 128; i++) {
        if (args[0])
            shmdt(memset(shmat(shmget(IPC_PRIVATE, 1 << 20, 0600), NULL, 0), 1, 1 << 20));
        else if (fallocate(file, 0, (off_t)i << 20, 1 << 20) < 0)
            return 1;
    }
    return (int)sleep(100);
}

MODE(litter)
{
    for (int i = 0;; i++) {
        char name[32];
        snprintf(name, sizeof name, "/tmp/%d", i);
        if (symlink("x", name) < 0)
            return 1;
    }
}

MODE(leave_daemon)
{
    if (daemon(1, 1) == 0) {
        shut_out_signals();
        sleep(100);
    }
    return 0;
}

/* A cold run's parent is the agent. */
MODE(fail_when_warm)
{
    return system("grep -qz ^FARM_HOOK_CACHE= /proc/self/environ") == 0;
}

MODE(self_signal)
{
    return raise((int)strtol(args[0], NULL, 10));
}

int main(int argc, char **argv)
{
#define ROW(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        int (*run)(char **args);
    } modes[] = {ROW(pass),
                 ROW(crash),
                 ROW(reserve_and_crash),
                 ROW(check),
                 ROW(deadlock),
                 ROW(spin),
                 ROW(wait_for_alarm),
                 ROW(wait_for_alarm_in_thread),
                 ROW(deadlock_with_watchdog),
                 ROW(deadlock_after_alarm),
                 ROW(wait_on_socket),
                 ROW(wait_for_timerfd),
                 ROW(nap),
                 ROW(machine),
                 ROW(identity),
                 ROW(claim),
                 ROW(flood),
                 ROW(nap_and_print),
                 ROW(breed),
                 ROW(fork_with_threads),
                 ROW(eat),
                 ROW(hoard),
                 ROW(litter),
                 ROW(leave_daemon),
                 ROW(fail_when_warm),
                 ROW(self_signal)};
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(argv[1], modes[i].name))
            return modes[i].run(argv + 2);
    return 2;
}
