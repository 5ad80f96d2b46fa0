/* There is one symbol for each name, so symbols are equal only if they are the same. Each is an
 * array that holds its name. */
#include <assert.h>

#include "mote.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Value table[SYMBOL_SLOTS];
static size_t count;

/* The slot that holds NAME, or the empty one where it belongs. */
static Value *find_slot(intptr_t name)
{
    size_t index = (size_t)name * 31 % SYMBOL_SLOTS;
    while (table[index] && to_array(table[index])->items[0] != from_int(name))
        index = (index + 1) % SYMBOL_SLOTS;
    return &table[index];
}

static Value symbol_add(Value *slot, Array *symbol)
{
    assert(*slot == NIL);
    if (++count == SYMBOL_SLOTS)
        fail(0, "too many symbols");
    return *slot = (Value)symbol;
}

Value symbol_intern(intptr_t name)
{
    pthread_mutex_lock(&lock);
    Value known = *find_slot(name);
    pthread_mutex_unlock(&lock);
    if (known)
        return known;

    /* Not under the lock, since this may wait for the collector. */
    Array *symbol = array_new(1);
    if (!symbol)
        fail(0, "out of memory");
    symbol->items[0] = from_int(name);

    pthread_mutex_lock(&lock);
    Value *slot = find_slot(name);
    known = *slot ? *slot : symbol_add(slot, symbol);
    pthread_mutex_unlock(&lock);
    return known;
}

void symbols_visit(Visitor visit)
{
    for (size_t i = 0; i < SYMBOL_SLOTS; i++)
        visit(&table[i]);
}
