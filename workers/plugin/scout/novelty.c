#include "workers/plugin/scout/novelty.h"

#include "workers/plugin/scout/tried.h"

enum {
    SLOTS = 1 << 16
};

#define VALUE_WEIGHT 0.5F

typedef struct {
    uint32_t logs;
    uint32_t last_log;
} Feature;

static Feature places[SLOTS], values[SLOTS];
static uint32_t logs;

/* Gives the logs that have had it. */
static uint32_t count(Feature *feature)
{
    feature->logs += feature->last_log != logs;
    feature->last_log = logs;
    return feature->logs;
}

static float rarity(uint32_t having)
{
    return (float)(__builtin_clz(having) - __builtin_clz(logs));
}

float novelty_add(const AccessLog *log, uint32_t position)
{
    uint32_t place = ++logs, value = logs;

    for (const Access *access = log->accesses; access < log->accesses + log->count; access++) {
        if (access->position < position)
            continue;
        uint32_t having = count(&places[access->key % SLOTS]);
        place = LESSER(place, having);
        if (access->kind == ACCESS_WRITE) {
            having = count(&values[tried_key(access->key, access->value) % SLOTS]);
            value = LESSER(value, having);
        }
    }
    return rarity(place) + VALUE_WEIGHT * rarity(value);
}

bool novelty_is_new(const Access *access)
{
    const Feature *place = &places[access->key % SLOTS];
    return place->logs == 1 && place->last_log == logs;
}
