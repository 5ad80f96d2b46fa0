/* Asks the kernel for everything that could differ between two runs, and prints the answers. It
 * checks that they make sense too, so it also passes on a real kernel. With no argument it does all
 * of its parts, and then exits with 3, so that its output is kept. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* Unlike assert(), it always evaluates its condition. */
#define MUST(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static void fail(const char *what, int line)
{
    printf("line %d: not %s (%s)\n", line, what, strerror(errno));
    exit(1);
}

static long long now(clockid_t clock)
{
    struct timespec time;
    MUST(clock_gettime(clock, &time) == 0);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static int status_of(pid_t child, int options)
{
    int status = 0;
    MUST(waitpid(child, &status, options) == child);
    return status;
}

static uint32_t hash_of_file(const char *path, size_t most)
{
    FILE *file = fopen(path, "r");
    uint32_t hash = 0;
    MUST(file);
    for (int byte; most-- > 0 && (byte = getc(file)) != EOF;)
        hash = hash * 31 + byte;
    fclose(file);
    return hash;
}

static unsigned long long cycles(void)
{
    unsigned long long count = 0;
#if defined(__i386__) || defined(__x86_64__)
    count = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
#endif
    return count;
}

static void facts(void)
{
    static const char *const paths[] = {"/proc/self/maps", "/proc/self/stat", "/proc/self/status",
                                        "/proc/meminfo",   "/proc/stat",      "/proc/cpuinfo"};
    struct sysinfo system;
    struct rusage usage;
    unsigned random = 0;

    MUST(getrandom(&random, sizeof random, 0) == sizeof random && sysinfo(&system) == 0);
    MUST(getrusage(RUSAGE_SELF, &usage) == 0);
    printf("random=%x,%x,%x\n", random, *(unsigned *)getauxval(AT_RANDOM),
           hash_of_file("/dev/urandom", 8));
    printf("stack=%p\nheap=%p\n", (void *)&random, sbrk(0));
    printf("mapping=%p\n", mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    printf("code=%p\nlibrary=%p\n", (void *)facts, (void *)stdout);
    printf("ids=%d,%d,%d\n", getpid(), getppid(), getpgrp());
    printf("clocks=%lld,%lld,%llu,%ld\n", now(CLOCK_REALTIME), now(CLOCK_THREAD_CPUTIME_ID),
           cycles(), (long)usage.ru_utime.tv_usec);
    printf("system=%ld,%lu,%d\n", system.uptime, system.freeram, get_nprocs());
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        printf("%s=%x\n", paths[i], hash_of_file(paths[i], SIZE_MAX));
}

/* What a worker would otherwise pass on from its own user, settings and files. */
static void surroundings(void)
{
    struct utsname names;
    struct statfs disk;
    struct stat self;
    struct rlimit files, stack;
    char link[64] = "";
    int ends[2];

    MUST(uname(&names) == 0 && statfs(".", &disk) == 0 && stat("/proc/self/exe", &self) == 0);
    MUST(getrlimit(RLIMIT_NOFILE, &files) == 0 && getrlimit(RLIMIT_STACK, &stack) == 0);
    printf("user=%d,%d,%lu,%d\n", getuid(), getegid(), getauxval(AT_EUID), getgroups(0, NULL));
    printf("host=%s,%lx\n", names.nodename, (long)disk.f_type);
    printf("program=%d,%ld,%ld\n", self.st_uid, (long)self.st_mtime, (long)self.st_nlink);
    printf("limits=%lu,%lu,%x,%d,%d\n", (long)files.rlim_cur, (long)stack.rlim_cur,
           hash_of_file("/proc/self/limits", SIZE_MAX), sched_getscheduler(0),
           getpriority(PRIO_PROCESS, 0));
    MUST(pipe(ends) == 0 && dup2(ends[0], 90) == 90 &&
         readlink("/proc/self/fd/90", link, sizeof link - 1) > 0);
    printf("link=%s\n", link);

    MUST(setuid(getuid()) == 0 && fchown(ends[0], getuid(), getgid()) == 0);
    MUST(setpriority(PRIO_PROCESS, 0, 19) == 0 && getpriority(PRIO_PROCESS, 0) == 19);
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max}) == 0 && dup(0) < 0);
    MUST(setrlimit(RLIMIT_NOFILE, &files) == 0 && close(dup(0)) == 0);
}

static volatile unsigned racy_count;
static atomic_int ball;

static void *count_racily(void *unused)
{
    for (int i = 0; i < 300000; i++)
        racy_count = racy_count * 3 + i;
    return unused;
}

static void *return_ball(void *side)
{
    for (int i = (int)(intptr_t)side; i < 4000; i += 2) {
        while (ball != i)
            continue;
        ball++;
    }
    return NULL;
}

static void *take_lock(void *lock)
{
    MUST(pthread_mutex_lock(lock) == 0 && pthread_mutex_unlock(lock) == 0);
    return NULL;
}

static void threads(void)
{
    pthread_t all[] = {start(count_racily, NULL), start(count_racily, NULL),
                       start(return_ball, (void *)0), start(return_ball, (void *)1)};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        pthread_join(all[i], NULL);

    pthread_mutexattr_t inheriting;
    pthread_mutex_t lock;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    MUST(pthread_mutex_init(&lock, &inheriting) == 0 && pthread_mutex_lock(&lock) == 0);
    pthread_t taker = start(take_lock, &lock);
    usleep(1000);
    MUST(pthread_mutex_unlock(&lock) == 0 && pthread_join(taker, NULL) == 0);
    printf("racy=%x\n", racy_count);
}

static volatile sig_atomic_t ticks;

static void tick(int signal)
{
    (void)signal;
    ticks++;
}

static void *read_one(void *fd)
{
    return (void *)(intptr_t)(read(*(int *)fd, &(char){0}, 1) < 0 ? errno : 0);
}

static void interrupt_read(int flags, int wanted_error)
{
    int ends[2];
    void *error = NULL;

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = tick, .sa_flags = flags}, NULL);
    MUST(pipe(ends) == 0);
    pthread_t reader = start(read_one, ends);
    usleep(20000);
    pthread_kill(reader, SIGUSR1);
    usleep(20000);
    MUST(write(ends[1], "", 1) == 1 && pthread_join(reader, &error) == 0);
    MUST((intptr_t)error == wanted_error);
}

static void signals(void)
{
    struct signalfd_siginfo info;
    unsigned long spins = 0;
    sigset_t set;

    signal(SIGALRM, tick);
    signal(SIGPROF, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 700}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 1500}, NULL);
    while (ticks < 2)
        spins++;
    interrupt_read(0, EINTR);
    interrupt_read(SA_RESTART, 0);

    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    timer_t timer;
    const struct itimerspec soon = {.it_value.tv_nsec = 5000000};
    MUST(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0 &&
         timer_settime(timer, 0, &soon, NULL) == 0);
    MUST(sigwaitinfo(&set, NULL) == SIGALRM && timer_settime(timer, 0, &soon, NULL) == 0);
    MUST(read(signalfd(-1, &set, 0), &info, sizeof info) == sizeof info &&
         info.ssi_signo == SIGALRM);

    struct epoll_event event = {.events = EPOLLIN};
    int events = epoll_create1(0), fd = timerfd_create(CLOCK_MONOTONIC, 0);
    MUST(timerfd_settime(fd, 0, &soon, NULL) == 0 &&
         epoll_ctl(events, EPOLL_CTL_ADD, fd, &event) == 0);
    MUST(epoll_wait(events, &event, 1, -1) == 1 && close(events) == 0);
    printf("spins=%lu\n", spins);
}

static void share_memory(void)
{
    sem_t *ready = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int lock = open("lock", O_CREAT | O_RDWR, 0600);

    MUST(sem_init(ready, 1, 0) == 0 && flock(lock, LOCK_EX) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(flock(open("lock", O_RDWR), LOCK_EX) || sem_post(ready) ? 1 : 7);
    usleep(1000);
    MUST(sem_trywait(ready) < 0 && flock(lock, LOCK_UN) == 0 && sem_wait(ready) == 0);
    MUST(WEXITSTATUS(status_of(child, 0)) == 7);
}

static void processes(void)
{
    static char block[200000];
    int ends[2];

    share_memory();
    MUST(pipe(ends) == 0);
    pid_t child = fork();
    while (child == 0 && close(ends[0]) <= 0)
        if (write(ends[1], block, sizeof block) < 0)
            _exit(1);
    MUST(fread(block, sizeof block, 1, fdopen(dup(ends[0]), "r")) == 1);
    MUST(kill(child, SIGSTOP) == 0 && WIFSTOPPED(status_of(child, WUNTRACED)));
    MUST(kill(child, SIGKILL) == 0 && WTERMSIG(status_of(child, 0)) == SIGKILL);
    printf("child=%d\n", child);
    MUST(system("echo shell=$$; yes | head -n 2 | sort; exit 5") == 5 << 8);
}

static void *answer(void *server)
{
    int peer = accept(*(int *)server, NULL, NULL);
    MUST(write(peer, "a", 1) == 1 && write(peer, "b", 1) == 1 && close(peer) == 0);
    return NULL;
}

static void sockets(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    char reply[2];

    MUST(bind(server, (void *)&address, sizeof address) == 0 && listen(server, 1) == 0);
    MUST(getsockname(server, (void *)&address, &(socklen_t){sizeof address}) == 0);
    pthread_t thread = start(answer, &server);
    MUST(connect(client, (void *)&address, sizeof address) == 0);
    MUST(recv(client, reply, 2, MSG_WAITALL) == 2 && pthread_join(thread, NULL) == 0);
    MUST(close(client) == 0 && close(server) == 0);
    printf("port=%d\n", ntohs(address.sin_port));
}

static void *write_fifo(void *unused)
{
    MUST(write(open("made/fifo", O_WRONLY), "x", 1) == 1);
    return unused;
}

static void files(void)
{
    char name[32];
    struct stat status;

    MUST(mkdir("made", 0700) == 0 && mkfifo("made/fifo", 0600) == 0);
    for (int i = 0; i < 5; i++) {
        snprintf(name, sizeof name, "made/%d", i);
        MUST(write(creat(name, 0600), name, i) == i);
    }
    pthread_t writer = start(write_fifo, NULL);
    MUST(read(open("made/fifo", O_RDONLY), name, 2) == 1 && pthread_join(writer, NULL) == 0);
    DIR *folder = opendir("made");
    int count = 0;
    for (struct dirent *entry; folder && (entry = readdir(folder)); count++) {
        MUST(fstatat(dirfd(folder), entry->d_name, &status, 0) == 0);
        printf("%s=%lu,%ld.%ld ", entry->d_name, (unsigned long)status.st_ino,
               (long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    }
    MUST(count == 8 && stat("made/4", &status) == 0 && labs(time(NULL) - status.st_mtime) < 60);
    puts("");
}

static long long modified(const char *path)
{
    struct stat status;
    MUST(stat(path, &status) == 0);
    return status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec;
}

static void file_times(void)
{
    struct stat status;

    MUST(mkdir("timed", 0700) == 0 &&
         llabs(now(CLOCK_REALTIME) - modified("timed")) < 60000000000LL);
    int fd = creat("timed/old", 0600);
    MUST(utimes("timed", (struct timeval[]){{1000, 0}, {2000, 0}}) == 0 &&
         stat("timed", &status) == 0);
    MUST(status.st_atime == 1000 && status.st_mtime == 2000);
    MUST(rename("timed/old", "timed/new") == 0 && modified("timed") >= modified("timed/new"));
    MUST(futimens(fd, (struct timespec[]){{0, UTIME_OMIT}, {0, 5}}) == 0 &&
         modified("timed/new") == 5);
    MUST(futimens(fd, (struct timespec[]){{-9, 5}, {-9, 5}}) == 0 && fstat(fd, &status) == 0);
    MUST(status.st_mtim.tv_sec == -9 && status.st_mtim.tv_nsec == 5);
    MUST(ftruncate(fd, 1) == 0 && modified("timed/new") >= modified("timed"));
    MUST(link("timed/new", "timed/too") == 0 && fstat(fd, &status) == 0 && status.st_nlink == 2);
    printf("times=%lld,%lld\n", modified("timed"), modified("timed/new"));
}

/* The parts from here on are run only by name. */
enum {
    USUAL_PARTS = 8
};

/* Takes what a try must have of its own, works for a while, and then uses it all up. */
static void keep_state(void)
{
    int file = open("state", O_CREAT | O_RDWR, 0600), memory = memfd_create("twice", 0), ends[2];
    int counter = eventfd(5, 0), listener = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {AF_UNIX, "/tmp/listener"};
    eventfd_t count = 0;
    char text[8] = "";
    struct stat status;

    MUST(write(file, "ab", 2) == 2 && flock(file, LOCK_EX) == 0 && ftruncate(memory, 4096) == 0);
    MUST(pipe(ends) == 0 && write(ends[1], "pipe", 4) == 4 && fstat(file, &status) == 0);
    MUST(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    char *named = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *writer = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    char *reader = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memory, 0);
    sem_t *go = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(sem_init(go, 1, 0) == 0 && ++*writer == 1);
    MUST(madvise(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096,
                 MADV_DONTFORK) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(sem_wait(go) || write(file, "c", 1) != 1 || ++*writer != 2);
    puts("before");

    for (int i = 0; i < 10; i++)
        count_racily(NULL);
    MUST(sem_post(go) == 0 && status_of(child, 0) == 0 && write(file, "d", 1) == 1);
    MUST(++*named == 'b' && strcmp(named, "bbcd") == 0 && *reader == 2);
    MUST(close(ends[1]) == 0 && read(ends[0], text, sizeof text) == 4 &&
         read(ends[0], text, 1) == 0);
    MUST(eventfd_read(counter, &count) == 0 && count == 5);
    MUST(flock(open("state", O_RDWR), LOCK_EX | LOCK_NB) < 0 && stat("state", &status) == 0);
    MUST(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0);
    printf("state=%lu,%x\n", (unsigned long)status.st_ino,
           hash_of_file("/proc/self/maps", SIZE_MAX));
}

/* Gives the listener, and puts the client and the server in ENDS. */
static int connect_through(void *address, socklen_t size, int ends[2])
{
    int family = *(sa_family_t *)address, listener = socket(family, SOCK_STREAM, 0);

    MUST(bind(listener, address, size) == 0 && listen(listener, 2) == 0);
    MUST(getsockname(listener, address, &(socklen_t){size}) == 0);
    MUST(connect(ends[0] = socket(family, SOCK_STREAM, 0), address, size) == 0);
    MUST((ends[1] = accept(listener, NULL, NULL)) >= 0);
    return listener;
}

static void watch(int epoll, int fd, uint32_t events)
{
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){events, {.fd = fd}}) == 0);
}

static int next_event(int epoll, int timeout)
{
    struct epoll_event event;
    return epoll_wait(epoll, &event, 1, timeout) == 1 ? event.data.fd : -1;
}

static void must_read(int fd, const char *wanted)
{
    char text[8] = "";
    MUST(read(fd, text, sizeof text - 1) >= 0 && strcmp(text, wanted) == 0);
}

/* The same for what an event loop has open. */
static void keep_connections(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}, peer;
    struct sockaddr_un path = {AF_UNIX, "/tmp/server"}, name;
    int tcp[2], local[2], pair[2], half[2], keeps_alive = 0;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    int listener = connect_through(&address, sizeof address, tcp);
    struct stat file;
    siginfo_t end;

    connect_through(&path, sizeof path, local);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
         socketpair(AF_UNIX, SOCK_STREAM, 0, half) == 0);
    MUST(write(half[1], "last", 4) == 4 && close(half[1]) == 0 && stat(path.sun_path, &file) == 0);
    MUST(setsockopt(tcp[0], SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int)) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(read(pair[1], &(char){0}, 1) + 6);
    int epoll = epoll_create1(0), process = (int)syscall(SYS_pidfd_open, child, 0);
    watch(epoll, local[1], EPOLLIN | EPOLLET);
    watch(epoll, tcp[1], EPOLLIN | EPOLLONESHOT);
    watch(epoll, pair[0], EPOLLOUT | EPOLLET);
    watch(epoll, timer, EPOLLIN);
    watch(epoll, process, EPOLLIN | EPOLLET);
    MUST(next_event(epoll, 0) == pair[0]);
    MUST(write(tcp[0], "tcp", 3) == 3 && shutdown(tcp[0], SHUT_WR) == 0 &&
         write(local[0], "unix", 4) == 4);
    MUST(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 2}, NULL) == 0);

    for (int i = 0; i < 10; i++)
        count_racily(NULL);
    MUST(next_event(epoll, 0) == tcp[1] && next_event(epoll, 0) == local[1] &&
         next_event(epoll, 0) < 0);
    must_read(tcp[1], "tcp");
    must_read(tcp[1], "");
    must_read(local[1], "unix");
    must_read(half[0], "last");
    must_read(half[0], "");
    MUST(epoll_ctl(epoll, EPOLL_CTL_DEL, pair[0], NULL) == 0 && write(pair[0], "", 1) == 1);
    MUST(next_event(epoll, -1) == process && next_event(epoll, -1) == timer);
    MUST(waitid(P_PIDFD, dup(process), &end, WEXITED) == 0 && end.si_status == 7);
    MUST(getsockopt(tcp[0], SOL_SOCKET, SO_KEEPALIVE, &keeps_alive,
                    &(socklen_t){sizeof keeps_alive}) == 0 &&
         keeps_alive);
    MUST(getsockname(local[1], (void *)&name, &(socklen_t){sizeof name}) == 0 &&
         strcmp(name.sun_path, path.sun_path) == 0);
    MUST(connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0 &&
         accept(listener, NULL, NULL) >= 0);
    MUST(getpeername(tcp[1], (void *)&peer, &(socklen_t){sizeof peer}) == 0 &&
         stat(path.sun_path, &file) == 0);
    printf("kept=%d,%lu\n", ntohs(peer.sin_port), (unsigned long)file.st_ino);
}

static void *send_much(void *fd)
{
    static char block[300000];

    for (int i = 0; i < 40; i++)
        MUST(write(*(int *)fd, block, i < 20 ? 1 : sizeof block) > 0);
    MUST(close(*(int *)fd) == 0);
    return NULL;
}

/* More than the host's sockets usually hold. */
static void stream(void)
{
    static char block[70000];
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    long total = 0, reads = 0;
    int ends[2];

    connect_through(&address, sizeof address, ends);
    pthread_t sender = start(send_much, ends);
    usleep(100000);
    for (long got; (got = read(ends[1], block, sizeof block)) > 0; reads++)
        total += got;
    MUST(total == 6000020 && pthread_join(sender, NULL) == 0);
    printf("reads=%ld\n", reads);
}

static void system_v(void)
{
    int segment = shmget(IPC_PRIVATE, 4096, 0600), semaphore = semget(77, 1, IPC_CREAT | 0600);
    int queue = msgget(IPC_PRIVATE, 0600);
    char *shared = shmat(segment, NULL, 0);
    struct shmid_ds status;
    long message = 5;

    MUST(semget(77, 1, 0) == semaphore && semctl(semaphore, 0, SETVAL, 0) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(++*shared != 1 || msgsnd(queue, &message, 0, 0) ||
              semop(semaphore, &(struct sembuf){0, 1, 0}, 1));
    MUST(msgrcv(queue, &message, 0, 5, 0) == 0 && status_of(child, 0) == 0 && *shared == 1);
    MUST(semop(semaphore, &(struct sembuf){0, -1, 0}, 1) == 0 &&
         semctl(semaphore, 0, GETPID) == getpid());
    MUST(shmctl(segment, IPC_STAT, &status) == 0 && shmctl(segment, IPC_SET, &status) == 0);
    MUST(status.shm_cpid == getpid() && status.shm_perm.uid == getuid() && status.shm_nattch == 1);
    MUST(shmctl(segment, IPC_RMID, NULL) == 0 && semctl(semaphore, 0, IPC_RMID) == 0 &&
         msgctl(queue, IPC_RMID, NULL) == 0 && msgctl(queue, IPC_RMID, NULL) < 0);
    printf("objects=%d,%d,%d,%ld\n", segment, semaphore, queue, (long)status.shm_atime);
}

/* As ps does. */
static void list_processes(void)
{
    pid_t child = fork();
    char text[256];
    int found = 0;

    if (child == 0)
        pause();
    DIR *all = opendir("/proc");
    for (struct dirent *entry; all && (entry = readdir(all));) {
        if (atoi(entry->d_name) != child)
            continue;
        int folder = openat(dirfd(all), entry->d_name, O_RDONLY | O_DIRECTORY);
        MUST(read(openat(folder, "stat", O_RDONLY), text, sizeof text) > 0 && atoi(text) == child);
        MUST(read(openat(folder, "cmdline", O_RDONLY), text, sizeof text - 1) > 0 &&
             strstr(text, "exact"));
        found++;
    }
    MUST(found == 1 && kill(child, SIGKILL) == 0);
}

static void long_sleep(void)
{
    long long before = now(CLOCK_MONOTONIC);
    MUST(poll(NULL, 0, 1000 * 1000) == 0 && sleep(1000) == 0);
    printf("slept=%lld\n", (now(CLOCK_MONOTONIC) - before) / 1000000000);
}

static void poll_for_ever(void)
{
    for (;;)
        usleep(10000);
}

static void read_host(void)
{
    printf("%x\n", hash_of_file("/proc/interrupts", SIZE_MAX));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"facts", facts},           {"threads", threads},
                 {"signals", signals},       {"processes", processes},
                 {"sockets", sockets},       {"files", files},
                 {"file_times", file_times}, {"surroundings", surroundings},
                 {"long_sleep", long_sleep}, {"stream", stream},
                 {"system_v", system_v},     {"list_processes", list_processes},
                 {"poll", poll_for_ever},    {"read_host", read_host},
                 {"keep_state", keep_state}, {"keep_connections", keep_connections}};

    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (argc > 1 ? strcmp(argv[1], parts[i].name) == 0 : i < USUAL_PARTS)
            parts[i].run();
    puts("done");
    return 3;
}
