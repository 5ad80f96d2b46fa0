/* Two halves. Arrays are cut from one until it is full; then those that are live are copied to the
 * other, breadth first, as Cheney did it. */
#include <assert.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "mote.h"

enum {
    DEFAULT_HEAP = 1 << 20,
    GUARD = 1 << 16,
};

static char *active;
static char *reserve;
static size_t capacity;
static atomic_size_t used;
static atomic_size_t allocations;
static size_t stress_interval;
static bool verifying;

static char *map_half(void)
{
    char *half = mmap(NULL, capacity + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (half == MAP_FAILED || mprotect(half, capacity, PROT_READ | PROT_WRITE) < 0)
        fail(0, "cannot map the heap");
    return half;
}

void heap_start(void)
{
    capacity = setting("MOTE_HEAP", DEFAULT_HEAP);
    stress_interval = setting("MOTE_GC_STRESS", 0);
    verifying = setting("MOTE_VERIFY", 0);
    active = map_half();
    reserve = map_half();
}

static size_t array_size(size_t length)
{
    return sizeof(Array) + length * sizeof(Value);
}

static void evacuate(Value *slot)
{
    Array *array = to_array(*slot);
    if (!array)
        return;
    if (!array->moved_to) {
        Array *copy = (Array *)(active + atomic_fetch_add(&used, array_size(array->length)));
        *copy = *array;
        for (size_t i = 0; i < array->length; i++)
            copy->items[i] = array->items[i];
        array->moved_to = copy;
    }
    *slot = (Value)array->moved_to;
}

static void verify(Value *slot)
{
    Array *array = to_array(*slot);
    assert(!array || ((char *)array >= active && (char *)array < active + used));
    assert(!array || !array->moved_to);
}

/* Visits the roots, and then every array, those that VISIT itself adds included. */
static void visit_all(Visitor visit)
{
    for (int id = 0; id < program.threads; id++)
        for (size_t i = 0; i < mutators[id].depth; i++)
            visit(&mutators[id].stack[i]);
    symbols_visit(visit);
    mailbox_visit(visit);

    for (size_t at = 0; at < used;) {
        Array *array = (Array *)(active + at);
        for (size_t i = 0; i < array->length; i++)
            visit(&array->items[i]);
        at += array_size(array->length);
    }
}

static void collect(void)
{
    stop_world();
    char *full = active;
    active = reserve;
    reserve = full;
    used = 0;
    visit_all(evacuate);
    if (verifying)
        visit_all(verify);
    resume_world();
}

static Array *try_allocate(size_t size)
{
    size_t at = used;
    while (size <= capacity - at)
        if (atomic_compare_exchange_weak(&used, &at, at + size))
            return (Array *)(active + at);
    return NULL;
}

Array *array_new(size_t length)
{
    if (length > capacity / sizeof(Value))
        return NULL;
    if (stress_interval && ++allocations % stress_interval == 0)
        collect();
    Array *array = try_allocate(array_size(length));
    for (int tries = 0; !array && tries < 3; tries++) {
        collect();
        array = try_allocate(array_size(length));
    }
    if (!array)
        return NULL;
    array->moved_to = NULL;
    array->length = length;
    return array;
}
