/* Bug: load_class() stores the class in the global table before it has filled in the method
 * pointer. Shows as: call through a null pointer (SIGSEGV). -DFIXED publishes the class last. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    CLASSES = 3,
    SYMBOLS = 97,
    STEPS = 12000
};
typedef unsigned (*method)(unsigned);
struct class
{
    atomic_uint size;
    _Atomic method run;
};

static struct class *_Atomic table[CLASSES];
static pthread_rwlock_t symbol_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct {
    unsigned value, version;
} symbols[SYMBOLS];
static unsigned definitions;
static atomic_uint lookups, unresolved, instance_bytes, bytes_parsed, high_water;

static unsigned parse(unsigned x)
{
    for (int i = 0; i < 28; i++)
        x = x * 69069u + (x >> 17) + 1;
    return x;
}

static void define(unsigned r)
{
    pthread_rwlock_wrlock(&symbol_lock);
    symbols[r % SYMBOLS].value = r;
    symbols[r % SYMBOLS].version++;
    definitions++;
    pthread_rwlock_unlock(&symbol_lock);
}

static unsigned resolve(unsigned r)
{
    pthread_rwlock_rdlock(&symbol_lock);
    unsigned v = symbols[r % SYMBOLS].version ? symbols[r % SYMBOLS].value : 0;
    pthread_rwlock_unlock(&symbol_lock);
    if (v)
        lookups++;
    else
        unresolved++;
    return v;
}

static void load_class(int id)
{
    struct class *c = calloc(1, sizeof *c);
#ifndef FIXED
    table[id] = c; /* window */
#endif
    c->size = 16 + 8 * id; /* window */
    c->run = parse;        /* window */
#ifdef FIXED
    table[id] = c;
#endif
}

static void *loader(void *arg)
{
    unsigned r = 5;
    for (int i = 1; i < STEPS; i++) {
        r = parse(r);
        bytes_parsed += r >> 28;
        if (i % 16 == 0)
            define(r);
        if (i % 3000 == 0)
            load_class(i / 3000 - 1);
    }
    return arg;
}

static void *program(void *arg)
{
    unsigned r = 6;
    for (int i = 1; i < STEPS; i++) {
        r = parse(r);
        if (i % 8 == 0)
            r += resolve(r);
        if (bytes_parsed > high_water)
            high_water = bytes_parsed;
        if (i % 2000 == 0) {
            struct class *c = table[(i / 2000 - 1) % CLASSES];
            if (c) {
                instance_bytes += c->size;
                r = c->run(r);
            }
        }
    }
    return arg;
}

int main(void)
{
    pthread_t l, p;
    pthread_create(&l, 0, loader, 0);
    pthread_create(&p, 0, program, 0);
    pthread_join(l, 0);
    pthread_join(p, 0);
    assert(definitions == (STEPS - 1) / 16 && high_water <= bytes_parsed);
    return 0;
}
