#include "workers/plugin/scout/leads.h"

#include <stdlib.h>
#include <string.h>

#include "workers/plugin/scout/tried.h"

enum {
    MOST_LEADS = 1 << 14, /* Of each way. */
    /* A path is run again for each batch, which gets a switch for each so many instructions. */
    INSTRUCTIONS_PER_SWITCH = 10000,
    WAITING_DIVISOR = 5,
};

/* In bits of novelty. */
#define DEPTH_COST 0.5F
#define RARE_BONUS 4.0F
#define REWARD_WEIGHT 0.25F

/* The path comes first among its switches, and the rest are in random order. */
typedef struct {
    uint32_t path_length;
    uint32_t left;
    Way way;
    float worth; /* What its switches have of their own. */
    float score;
    Switch switches[];
} Lead;

/* A heap, with the best score first. */
typedef struct {
    Lead *leads[MOST_LEADS];
    size_t count;
} Pool;

/* In hundredths of the time. */
static const int shares[WAY_COUNT] = {
    [WAY_CALL] = 22, [WAY_REPEAT] = 12, [WAY_LOCK] = 10,  [WAY_ACCESS] = 12,
    [WAY_PAIR] = 10, [WAY_NESTED] = 14, [WAY_STATE] = 10, [WAY_FINISH] = 10,
};

Random scout_dice;

static Pool pools[WAY_COUNT], urgent_pool;
static Pool *taken_from;
static Lead *taken; /* Out of its pool, until it has had its reward. */
static int64_t allowed;
static bool allows_all;

static void discard(Lead *lead)
{
    for (const Switch *next = lead->switches + lead->path_length; lead->left > 0;
         lead->left--, next++) {
        if (tried_has(next->way, next->key) || !tried_skip(next->key + next->way))
            continue;
        board->scout.skipped[next->way]++;
        if (next->way < WAY_PAIR && !board->scout.first_left)
            board->scout.first_left = board->scout.reached;
    }
    free(lead);
}

/* Puts LEAD in the hole at INDEX, or above or below it. */
static void settle(Pool *pool, size_t index, Lead *lead)
{
    Lead **leads = pool->leads;

    for (; index > 0 && leads[(index - 1) / 2]->score < lead->score; index = (index - 1) / 2)
        leads[index] = leads[(index - 1) / 2];
    for (size_t child; (child = 2 * index + 1) < pool->count; index = child) {
        child += child + 1 < pool->count && leads[child + 1]->score > leads[child]->score;
        if (leads[child]->score <= lead->score)
            break;
        leads[index] = leads[child];
    }
    leads[index] = lead;
}

static Lead *take_out(Pool *pool, size_t index)
{
    Lead *lead = pool->leads[index];

    if (index < --pool->count)
        settle(pool, index, pool->leads[pool->count]);
    return lead;
}

/* The second half of a heap has the poor scores. */
static void put_in(Pool *pool, Lead *lead)
{
    if (pool->count == MOST_LEADS)
        discard(take_out(pool, MOST_LEADS / 2 + random_below(&scout_dice, MOST_LEADS / 2)));
    settle(pool, pool->count++, lead);
}

/* States are taken at random. Shallow or rare ones first would search breadth first, and a bug that
 * needs many switches would wait for all that need fewer. */
static float score_of(const Lead *lead, float novelty)
{
    if (lead->way == WAY_STATE)
        return (float)random_unit(&scout_dice);
    return lead->worth + novelty - DEPTH_COST * (float)lead->path_length +
           (float)random_unit(&scout_dice);
}

void leads_add(const Path *path, const Switch *switches, size_t count, float novelty, LeadRank rank)
{
    Lead *lead = plugin_allocate(sizeof *lead + (path->length + count) * sizeof *switches);
    Switch *own = lead->switches + path->length;

    lead->path_length = path->length;
    lead->left = count;
    lead->way = switches->way;
    lead->worth = rank == LEAD_RARE ? RARE_BONUS : 0;
    lead->score = score_of(lead, novelty);
    memcpy(lead->switches, path->switches, path->length * sizeof *switches);
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(&scout_dice, i + 1);
        own[i] = own[other];
        own[other] = switches[i];
    }
    put_in(rank == LEAD_URGENT ? &urgent_pool : &pools[switches->way], lead);
}

void leads_reward(float novelty)
{
    float weight = taken->way == WAY_STATE ? 1 : REWARD_WEIGHT;

    taken->score += weight * (score_of(taken, novelty) - taken->score);
    if (taken->left > 0)
        put_in(taken_from, taken);
    else
        free(taken);
}

static void clear(Pool *pool)
{
    while (pool->count > 0)
        discard(pool->leads[--pool->count]);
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

static int64_t total_spent(void)
{
    int64_t spent = 0;

    for (Way way = 0; way < WAY_COUNT; way++)
        spent += board->scout.spent[way];
    return spent;
}

/* A long run has many first switches, and each is more likely to pay than any deeper one. So are
 * other visits to the places of a race that is known. */
static bool must_wait(Way way)
{
    return way >= WAY_PAIR && board->plan.length >= SHORT_RUN &&
           (board->plan.round == 0 || (board->plan.flags & PLAN_AIMED_CALLS));
}

static int64_t share_of(Way way)
{
    return must_wait(way) ? shares[way] / WAITING_DIVISOR : shares[way];
}

bool leads_can_afford_finish(void)
{
    return board->scout.spent[WAY_FINISH] * 100 < total_spent() * share_of(WAY_FINISH);
}

/* Part of what a way leaves is kept for it, since its chances may all come late in the run. */
static bool can_afford(Way way)
{
    int64_t common = must_wait(way) ? 0 : allows_all ? allowed : allowed * 3 / 4;

    return board->scout.spent[way] * 100 < allowed * share_of(way) || total_spent() < common;
}

/* The way that has had least of its share. */
static Pool *choose_pool(void)
{
    const int64_t *spent = board->scout.spent;
    Way best = WAY_COUNT;

    if (urgent_pool.count > 0)
        return &urgent_pool;
    for (Way way = 0; way < WAY_COUNT; way++)
        if (pools[way].count > 0 && can_afford(way) &&
            (best == WAY_COUNT || spent[way] * share_of(best) < spent[best] * share_of(way)))
            best = way;
    return best == WAY_COUNT ? NULL : &pools[best];
}

/* The best, or now and then any that has a short path. */
static size_t choose_lead(const Pool *pool)
{
    size_t chosen = 0;
    int tries = pool == &pools[WAY_STATE] || random_below(&scout_dice, 4) ? 0 : 8;

    for (int i = 0; i < tries; i++) {
        size_t other = random_below(&scout_dice, pool->count);
        if (i == 0 || pool->leads[other]->path_length < pool->leads[chosen]->path_length)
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
    while ((taken_from = choose_pool())) {
        taken = take_out(taken_from, choose_lead(taken_from));
        size_t count = take_from(taken, switches, most);
        if (count > 0) {
            path->length = taken->path_length;
            memcpy(path->switches, taken->switches, path->length * sizeof *switches);
            return count;
        }
        free(taken);
    }
    return 0;
}
