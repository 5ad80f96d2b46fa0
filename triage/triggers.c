/* Each position's next four bytes are hashed into a table that fits the first-level cache. Nearly
 * every slot is empty, so the search costs one multiplication and one load for each byte. */
#include "triage/triggers.h"

#include <stdint.h>
#include <string.h>

enum {
    SLOT_BITS = 15,
    CHAINS = UINT8_MAX,
};

struct Triggers {
    uint8_t slots[1 << SLOT_BITS]; /* A chain's number from 1, or 0. */
    GPtrArray *chains[CHAINS];     /* The literals that may start here. */
    unsigned chains_made;
};

static inline uint32_t slot_at(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return (word * 0x9e3779b1U) >> (32 - SLOT_BITS);
}

Triggers *triggers_new(void)
{
    return g_new0(Triggers, 1);
}

void triggers_free(Triggers *triggers)
{
    if (!triggers)
        return;
    for (unsigned i = 0; i < CHAINS; i++)
        g_clear_pointer(&triggers->chains[i], g_ptr_array_unref);
    g_free(triggers);
}

void triggers_add(Triggers *triggers, const char *literal)
{
    /* A literal of three bytes takes the slot of every fourth byte that may follow it. */
    bool is_short = literal[TRIGGER_LEAST] == '\0';
    uint8_t fresh = triggers->chains_made++ % CHAINS + 1;
    for (int next = 0; next < (is_short ? 256 : 1); next++) {
        char head[] = {literal[0], literal[1], literal[2], is_short ? (char)next : literal[3]};
        uint8_t *slot = &triggers->slots[slot_at(head)];
        if (!*slot)
            *slot = fresh;
        GPtrArray **chain = &triggers->chains[*slot - 1];
        if (!*chain)
            *chain = g_ptr_array_new();
        if (!g_ptr_array_find(*chain, literal, NULL))
            g_ptr_array_add(*chain, (char *)literal);
    }
}

static bool starts_here(const Triggers *triggers, const char *at, const char *end)
{
    uint8_t number = triggers->slots[slot_at(at)];
    const GPtrArray *chain = number ? triggers->chains[number - 1] : NULL;
    for (guint i = 0; chain && i < chain->len; i++) {
        const char *literal = chain->pdata[i], *text = at;
        while (*literal && text < end && *literal == *text)
            literal++, text++;
        if (!*literal)
            return true;
    }
    return false;
}

const char *triggers_find(const Triggers *triggers, const char *start, const char *end)
{
    const uint8_t *slots = triggers->slots;
    for (const char *at = start; at < end; at++) {
        while (end - at > 4 && !(slots[slot_at(at)] | slots[slot_at(at + 1)] |
                                 slots[slot_at(at + 2)] | slots[slot_at(at + 3)]))
            at += 4;
        if (starts_here(triggers, at, end))
            return at;
    }
    return NULL;
}
