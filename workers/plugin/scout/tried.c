#include "workers/plugin/scout/tried.h"

/* In bits. A smaller set would be quicker, but would take more keys for tried. */
enum {
    KEY_SET = 1 << 24,
    STATE_SET = 1 << 26,
};

static uint8_t *keys, *states, *skipped;

static uint8_t *byte_of(Way way, uint32_t key)
{
    return way == WAY_STATE ? &states[key % STATE_SET / 8] : &keys[key % KEY_SET / 8];
}

void tried_start(void)
{
    keys = plugin_reserve_table(KEY_SET / 8);
    skipped = plugin_reserve_table(KEY_SET / 8);
    states = plugin_reserve_table(STATE_SET / 8);
    for (uint32_t i = 0; i < board->plan.tried + LESSER(board->scout.tried, MAX_TRIED); i++)
        *byte_of(WAY_ACCESS, board->tried[i]) |= 1 << board->tried[i] % 8;
}

bool tried_has(Way way, uint32_t key)
{
    return *byte_of(way, key) >> key % 8 & 1;
}

bool tried_add(Way way, uint32_t key)
{
    if (tried_has(way, key))
        return false;
    *byte_of(way, key) |= 1 << key % 8;
    if (way != WAY_STATE && way != WAY_NESTED && board->scout.tried < MAX_TRIED)
        board->tried[board->plan.tried + board->scout.tried++] = key;
    return true;
}

bool tried_skip(uint32_t key)
{
    uint8_t *byte = &skipped[key % KEY_SET / 8], before = *byte;

    *byte |= 1 << key % 8;
    return *byte != before;
}
