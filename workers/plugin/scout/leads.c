#include "workers/plugin/scout/leads.h"

#include <stdlib.h>
#include <string.h>

#include "workers/plugin/scout/tried.h"

enum {
    MOST_LEADS = 1 << 14, /* Of each way. */
    /* A path is run again for each batch, which gets a switch for each so many instructions. */
    INSTRUCTIONS_PER_SWITCH = 10000,
};

/* The path comes first among its switches, and the rest are in random order. */
typedef struct {
    uint32_t path_length;
    uint32_t left;
    Switch switches[];
} Lead;

typedef struct {
    Lead *leads[MOST_LEADS];
    size_t count;
} Pool;

/* In hundredths of the time. */
static const int shares[WAY_COUNT] = {
    [WAY_CALL] = 26, [WAY_REPEAT] = 14, [WAY_LOCK] = 12, [WAY_ACCESS] = 14,
    [WAY_PAIR] = 6,  [WAY_NESTED] = 10, [WAY_STATE] = 8, [WAY_FINISH] = 10,
};

Random scout_dice;

static Pool pools[WAY_COUNT], urgent_pool;
static int64_t allowed;
static bool allows_all;

static void remove_lead(Pool *pool, size_t index)
{
    Lead *lead = pool->leads[index];

    for (const Switch *next = lead->switches + lead->path_length; lead->left > 0;
         lead->left--, next++)
        board->scout.skipped[next->way] += !tried_has(next->way, next->key);
    free(lead);
    pool->leads[index] = pool->leads[--pool->count];
}

void leads_add(const Path *path, const Switch *switches, size_t count, bool urgent)
{
    Pool *pool = urgent ? &urgent_pool : &pools[switches->way];
    Lead *lead = plugin_allocate(sizeof *lead + (path->length + count) * sizeof *switches);
    Switch *own = lead->switches + path->length;

    lead->path_length = path->length;
    lead->left = count;
    memcpy(lead->switches, path->switches, path->length * sizeof *switches);
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(&scout_dice, i + 1);
        own[i] = own[other];
        own[other] = switches[i];
    }
    if (pool->count == MOST_LEADS)
        remove_lead(pool, random_below(&scout_dice, MOST_LEADS));
    pool->leads[pool->count++] = lead;
}

static void clear(Pool *pool)
{
    while (pool->count > 0)
        remove_lead(pool, pool->count - 1);
}

void leads_clear(void)
{
    clear(&urgent_pool);
    for (Way way = 0; way < WAY_COUNT; way++)
        clear(&pools[way]);
}

void leads_allow(int64_t time, bool all)
{
    allowed = time;
    allows_all = all;
}

/* Half of what a way leaves is kept for it, since its chances may all come late in the run. */
bool leads_can_afford(Way way)
{
    int64_t spent = 0;

    for (Way each = 0; each < WAY_COUNT; each++)
        spent += board->scout.spent[each];
    return board->scout.spent[way] * 100 < allowed * shares[way] ||
           spent < (allows_all ? allowed : allowed / 2);
}

/* The way that has had least of its share. */
static Pool *choose_pool(void)
{
    const int64_t *spent = board->scout.spent;
    Way best = WAY_COUNT;

    if (urgent_pool.count > 0)
        return &urgent_pool;
    for (Way way = 0; way < WAY_COUNT; way++)
        if (pools[way].count > 0 && leads_can_afford(way) &&
            (best == WAY_COUNT || spent[way] * shares[best] < spent[best] * shares[way]))
            best = way;
    return best == WAY_COUNT ? NULL : &pools[best];
}

/* Short paths come first, except in the search of states, which is for the long ones. */
static size_t choose_lead(const Pool *pool)
{
    size_t chosen = random_below(&scout_dice, pool->count);

    for (int i = 0; i < 3 && pool != &pools[WAY_STATE]; i++) {
        size_t other = random_below(&scout_dice, pool->count);
        if (pool->leads[other]->path_length < pool->leads[chosen]->path_length)
            chosen = other;
    }
    return chosen;
}

static int compare_counts(const void *a, const void *b)
{
    uint64_t first = ((const Switch *)a)->made.step.at, second = ((const Switch *)b)->made.step.at;
    return (first > second) - (first < second);
}

static size_t take_from(Lead *lead, Switch *switches, size_t most)
{
    uint64_t furthest = board->scout.reached;
    size_t count = 0;

    while (lead->left > 0 && count < most &&
           count * INSTRUCTIONS_PER_SWITCH <= furthest - board->scout.reached) {
        const Switch *next = &lead->switches[lead->path_length + --lead->left];
        if (tried_has(next->way, next->key))
            continue;
        switches[count++] = *next;
        furthest = GREATER(furthest, next->made.step.at);
    }
    qsort(switches, count, sizeof *switches, compare_counts);
    return count;
}

size_t leads_take(Path *path, Switch *switches, size_t most)
{
    size_t count = 0;

    for (Pool *pool; count == 0 && (pool = choose_pool());) {
        size_t index = choose_lead(pool);
        Lead *lead = pool->leads[index];
        path->length = lead->path_length;
        memcpy(path->switches, lead->switches, path->length * sizeof *switches);
        count = take_from(lead, switches, most);
        if (lead->left == 0)
            remove_lead(pool, index);
    }
    return count;
}
