#include "workers/plugin/scout/links.h"

#include <string.h>

enum {
    RARE = 4 /* Accesses with one key. An atomic operation makes two. */
};

typedef struct {
    uint32_t word;
    uint32_t next[2]; /* Its next access, and its next write. */
    uint32_t next_rare;
    uint32_t value;
} Word;

/* The first two are hash tables, of twice as many slots as the log has accesses. */
static Word *words;
static uint8_t *key_counts;
static Links *links;

void links_start(void)
{
    words = plugin_reserve(sizeof *words * 2 * MOST_ACCESSES);
    key_counts = plugin_reserve(sizeof *key_counts * 2 * MOST_ACCESSES);
    links = plugin_reserve(MOST_ACCESSES * sizeof *links);
}

/* The accesses after it have been linked. */
static void link_access(const AccessLog *log, uint32_t index, uint32_t mask)
{
    const Access *access = &log->accesses[index];
    uint32_t slot = (uint32_t)random_mix(access->word) & mask;
    Links *own = &links[index];
    bool is_rare = own->is_rare;

    while (words[slot].next[false] && words[slot].word != access->word)
        slot = (slot + 1) & mask;
    Word *word = &words[slot];
    word->word = access->word;
    own->value = &word->value;
    own->next_rare = word->next_rare;
    word->next_rare = is_rare ? index + 1 : word->next_rare;
    for (int writes = 0; writes <= 1; writes++) {
        uint32_t next = own->next[writes] = word->next[writes];
        own->stranger[writes] = next && log->accesses[next - 1].thread == access->thread
                                    ? links[next - 1].stranger[writes]
                                    : next;
        if (!writes || access->kind == ACCESS_WRITE)
            word->next[writes] = index + 1;
    }
}

void links_advance(TurnCursor *cursor, const AccessLog *log, uint32_t position)
{
    for (; cursor->turn + 1 < log->turn_count && log->turns[cursor->turn + 1].position <= position;
         cursor->turn++) {
        const TurnRecord *turn = &log->turns[cursor->turn];
        cursor->own[turn->thread % THREAD_BITS] += turn[1].position - turn->position;
    }
}

const Links *links_make(const AccessLog *log)
{
    TurnCursor at = {0};
    uint32_t slots = 256;

    while (slots < 2 * log->count)
        slots *= 2;
    memset(words, 0, slots * sizeof *words);
    memset(key_counts, 0, slots);
    for (uint32_t i = 0; i < log->count; i++) {
        const Access *access = &log->accesses[i];
        uint8_t *count = &key_counts[access->key & (slots - 1)];
        *count += *count <= RARE;
        links_advance(&at, log, access->position);
        links[i].turn = at.turn;
        links[i].own =
            at.own[access->thread % THREAD_BITS] + access->position - log->turns[at.turn].position;
    }
    for (uint32_t i = log->count; i-- > 0;) {
        links[i].is_rare =
            !log->accesses[i].inner && key_counts[log->accesses[i].key & (slots - 1)] <= RARE;
        if (log->accesses[i].kind <= ACCESS_WRITE)
            link_access(log, i, slots - 1);
    }
    return links;
}
