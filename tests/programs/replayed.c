/* Fails in the way that its argument names, on every run, long after the cause. The tests find
 * lines by their comments. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum {
    PAGE = 4096
};

struct account {
    long *limit;
    long *balance;
    long *history;
};

static struct {
    char name[16];
    long *first;
    long *second;
} ledger;

static const char *mode;
static long money = 100;
static struct account *account;
static long *pages;
static char *guard;
static int traps;
static sem_t done;
__thread int role = 1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int is(const char *name)
{
    return strncmp(mode, name, strlen(name)) == 0;
}

APART static long churn(long rounds)
{
    long sum = 0;
    for (volatile long i = 0; i < rounds; i++)
        sum += i;
    return sum;
}

APART static void close_account(void)
{
    free(account); /* frees */
    money++;
}

/* It gets the block that it has just freed. */
APART static void open_another(void)
{
    memset(malloc(sizeof *account), 0xfe, sizeof *account); /* reuses */
    money++;
}

APART static void rename_ledger(size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)ledger.name)[i] = (char)0xfe; /* overflows */
}

APART static void drop_pages(void)
{
    munmap(pages, PAGE); /* unmaps */
    money++;
}

APART static void forget_limit(void)
{
    account->limit = NULL; /* clears */
}

APART static void scribble(void)
{
    ((volatile size_t *)account)[-1] = 3; /* damages */
}

static void *clerk(void *unused)
{
    pthread_setname_np(pthread_self(), "clerk");
    role = 2;
    churn(20000);
    if (is("freed") || is("twice"))
        close_account();
    else if (is("overflow"))
        rename_ledger(sizeof ledger);
    else if (is("unmapped"))
        drop_pages();
    else if (is("null"))
        forget_limit();
    else if (is("damaged"))
        scribble();
    if (is("freed-reused"))
        open_another();
    if (is("twice"))
        free(account);
    pthread_mutex_lock(&lock);
    sem_post(&done);
    pause();
    return unused;
}

/* A runtime's own trap, which is no failure; or else its crash report. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    if (info->si_addr != guard)
        abort();
    traps++;
    mprotect(guard, PAGE, PROT_READ | PROT_WRITE);
}

APART static void pass_safepoint(void)
{
    mprotect(guard, PAGE, PROT_NONE);
    *(volatile char *)guard = 1; /* traps */
    money += 2;                  /* after the trap */
}

APART static long read_first(void)
{
    return *ledger.first + 1;
}

APART static long read_second(void)
{
    return *ledger.second + 2;
}

APART static long audit(double rate)
{
    long total = (long)(rate * 4); /* first */
    total += churn(3);             /* second */
    total += *account->limit;      /* third */
    total += *account->balance;    /* uses */
    return total + *pages;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};

    mode = argv[1];
    account = malloc(sizeof *account);
    *account = (struct account){&money, &money, &money};
    ledger.first = ledger.second = &money;
    pages = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guard = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, clerk, NULL);
    sem_wait(&done);

    sigaction(SIGSEGV, &action, NULL);
    pass_safepoint();
    if (!strstr(mode, "handled"))
        signal(SIGSEGV, SIG_DFL);
    churn(argc > 2 ? atol(argv[2]) : 200000);
    if (is("deadlock"))
        pthread_mutex_lock(&lock); /* waits */
    if (is("spin"))
        for (;;)
            churn(1000);
    if (is("damaged"))
        free(account);
    if (is("exit"))
        exit(7); /* exits */
    if (is("overflow"))
        return (int)(is("overflow-second") ? read_second() : read_first());
    if (is("freed"))
        return (int)*account->balance + 1; /* dangles */
    return (int)audit(2.5) + 1;
}
