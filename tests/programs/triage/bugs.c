/* One bug for each argument. Those whose names share a stem are near twins. */
#include <assert.h>
#include <execinfo.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef MOVED
#line 400
#endif
#ifndef TEST
#define TEST test_default
#endif
#define APART __attribute__((noinline))

// NOLINTBEGIN
typedef struct Node {
    struct Node *next;
    int value;
} Node;

Node *volatile nowhere;
volatile int zero, sink, large = 64, huge = 2000000000;
pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER, code_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t never = PTHREAD_COND_INITIALIZER;
pthread_barrier_t both;

static int slot_value(Node *node)
{
    return node->value;
}

APART void scan_roots(void)
{
    sink = slot_value(nowhere) + 1;
}

APART void sweep_page(void)
{
    sink = nowhere->next->value;
}

APART int list_get(Node *node)
{
    return node->value;
}

APART void bind_method(void)
{
    sink = list_get(nowhere) + 1;
}

APART void bind_field(void)
{
    sink = list_get(nowhere) + 2;
}

APART void retire_page(int which)
{
    assert(which != 1 || zero > 0);
    assert(which != 2 || large < 8);
}

APART void vm_check(int holds)
{
    if (!holds)
        abort();
}

APART void emit_prologue(void)
{
    vm_check(zero);
    sink = 1;
}

APART void emit_epilogue(void)
{
    vm_check(zero);
    sink = 2;
}

APART void vm_require(int holds)
{
    assert(holds);
}

APART void pin_object(void)
{
    vm_require(zero);
    sink = 3;
}

APART void park_thread(void)
{
    vm_require(zero);
    sink = 4;
}

APART void heap_free(void *block)
{
    free(block);
}

APART void drop_stub(void)
{
    void *block = malloc(large);
    heap_free(block);
    heap_free(block);
    sink = 5;
}

APART void drop_symbol(void)
{
    void *block = malloc(large);
    heap_free(block);
    heap_free(block);
    sink = 6;
}

APART void copy_frame(void)
{
    memset(nowhere, 0, large);
    sink = 7;
}

APART void intern_name(void)
{
    sink = strlen((char *)nowhere);
}

APART void patch_call(void)
{
    __builtin_trap();
}

APART int parse_term(int depth);

APART int parse_sum(int depth)
{
    volatile char pad[200] = {1};
    return zero ? 0 : parse_term(depth + 1) + pad[0];
}

APART int parse_term(int depth)
{
    volatile char pad[300] = {1};
    sink = list_get(&(Node){0});
    return parse_sum(depth + 1) + pad[0];
}

APART int mark_object(int depth)
{
    volatile char pad[500] = {1};
    return zero ? 0 : mark_object(depth + 1) + pad[0];
}

APART void parse_program(void)
{
    sink = parse_sum(0);
}

APART void mark_all(void)
{
    sink = mark_object(0);
}

APART void *grow_heap(void *unused)
{
    pthread_mutex_lock(&heap_lock);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&code_lock);
    return unused;
}

APART void *flush_code(void *unused)
{
    pthread_mutex_lock(&code_lock);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&heap_lock);
    return unused;
}

APART void *reenter_loader(void *unused)
{
    pthread_mutex_lock(&code_lock);
    pthread_mutex_lock(&code_lock);
    return unused;
}

APART void *finalize_objects(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    while (!zero)
        pthread_cond_wait(&never, &queue_lock);
    return unused;
}

APART void *pool_member(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    while (!zero)
        pthread_cond_wait(&never, &queue_lock);
    return unused;
}

APART int count_stopped(void)
{
    for (int i = 0; i < 20; i++)
        sink = i;
    return zero;
}

APART int count_parked(void)
{
    for (int i = 0; i < 20; i++)
        sink = -i;
    return zero;
}

APART void stop_the_world(void)
{
    while (!count_stopped() && !count_parked())
        continue;
    sink = 8;
}

APART void *collector(void *unused)
{
    stop_the_world();
    sink = 9;
    return unused;
}

APART void *steal_work(void *unused)
{
    while (!zero)
        sched_yield();
    return unused;
}

static void run_threads(void *(*first)(void *), void *(*second)(void *))
{
    pthread_t threads[4];
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&threads[2], NULL, pool_member, NULL);
    pthread_create(&threads[3], NULL, pool_member, NULL);
    int swap = second && getpid() % 2;
    pthread_create(&threads[0], NULL, swap ? second : first, NULL);
    if (second)
        pthread_create(&threads[1], NULL, swap ? first : second, NULL);
    pthread_join(threads[0], NULL);
}

APART void vm_step(const char *bug)
{
#define BUG(name, call)                                                                            \
    if (!strcmp(bug, name))                                                                        \
    call
    BUG("null-roots", scan_roots());
    BUG("null-sweep", sweep_page());
    BUG("get-method", bind_method());
    BUG("get-field", bind_field());
    BUG("assert-zero", retire_page(1));
    BUG("assert-large", retire_page(2));
    BUG("check-prologue", emit_prologue());
    BUG("check-epilogue", emit_epilogue());
    BUG("require-pin", pin_object());
    BUG("require-park", park_thread());
    BUG("free-stub", drop_stub());
    BUG("free-symbol", drop_symbol());
    BUG("libc-frame", copy_frame());
    BUG("libc-name", intern_name());
    BUG("trap", patch_call());
    BUG("overflow-parse", parse_program());
    BUG("overflow-mark", mark_all());
    BUG("hang-order", run_threads(grow_heap, flush_code));
    BUG("hang-self", run_threads(reenter_loader, NULL));
    BUG("hang-wakeup", run_threads(finalize_objects, NULL));
    BUG("hang-spin", run_threads(collector, NULL));
    BUG("hang-yield", run_threads(steal_work, NULL));
    sink = 0;
}

APART void TEST(const char *bug)
{
    vm_step(bug);
    sink = 0;
}

static void last_words(int number)
{
    void *frames[64];
    fprintf(stderr, "Caught signal %d, backtrace:\n", number);
    backtrace_symbols_fd(frames, backtrace(frames, 64), STDERR_FILENO);
    raise(number);
}

int main(int count, char **arguments)
{
    static char spare[1 << 17];
    struct sigaction action = {.sa_handler = last_words, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    if (count > 2) {
        sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
        int signals[] = {SIGSEGV, SIGABRT, SIGILL, SIGTRAP};
        for (int i = 0; i < 4; i++)
            sigaction(signals[i], &action, NULL);
    }
    TEST(arguments[1]);
    return 0;
}
// NOLINTEND
