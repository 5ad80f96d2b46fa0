/* Each position's next four bytes are hashed into a table that fits the first-level cache. Nearly
 * every slot is empty, so the search costs one multiplication and one load for each byte. */
#include "triage/format/triggers.h"

#include <stdbool.h>
#include <string.h>

enum {
    SLOT_BITS = 15,
    CHAINS = UINT8_MAX,
};

typedef struct {
    const char *text;
    uint64_t trigger_bits;
} Literal;

struct Triggers {
    uint8_t slots[1 << SLOT_BITS]; /* A chain's number from 1, or 0. */
    GArray *chains[CHAINS];        /* The Literals that may start here. */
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
        g_clear_pointer(&triggers->chains[i], g_array_unref);
    g_free(triggers);
}

static void add_to_chain(GArray **chain, Literal literal)
{
    if (!*chain)
        *chain = g_array_new(false, false, sizeof(Literal));
    if (!(*chain)->len || g_array_index(*chain, Literal, (*chain)->len - 1).text != literal.text)
        g_array_append_val(*chain, literal);
}

static bool may_stand_for(char wanted, int byte)
{
    return wanted == '\n' ? byte && strchr("\n\r \t", byte) : !wanted || (uint8_t)wanted == byte;
}

/* A short literal, or one with a line end, can start with many different four bytes, and is entered
 * in the slot of each. */
void triggers_add(Triggers *triggers, const char *literal, uint64_t trigger_bits)
{
    uint8_t fresh = triggers->chains_made++ % CHAINS + 1;
    for (int third = 0; third < 256; third++) {
        for (int fourth = 0; may_stand_for(literal[2], third) && fourth < 256; fourth++) {
            if (!may_stand_for(literal[3], fourth))
                continue;
            char head[] = {literal[0], literal[1], (char)third, (char)fourth};
            uint8_t *slot = &triggers->slots[slot_at(head)];
            if (!*slot)
                *slot = fresh;
            add_to_chain(&triggers->chains[*slot - 1], (Literal){literal, trigger_bits});
        }
    }
}

static bool is_line_end(const char *text, const char *end)
{
    while (text < end && (*text == ' ' || *text == '\t'))
        text++;
    return text < end && (*text == '\n' || *text == '\r');
}

static uint64_t bits_at(const Triggers *triggers, const char *at, const char *end)
{
    uint8_t number = triggers->slots[slot_at(at)];
    const GArray *chain = number ? triggers->chains[number - 1] : NULL;
    uint64_t trigger_bits = 0;
    for (guint i = 0; chain && i < chain->len; i++) {
        const Literal *literal = &g_array_index(chain, Literal, i);
        const char *wanted = literal->text, *text = at;
        while (*wanted && text < end && *wanted == *text)
            wanted++, text++;
        if (!*wanted || (*wanted == '\n' && is_line_end(text, end)))
            trigger_bits |= literal->trigger_bits;
    }
    return trigger_bits;
}

const char *triggers_find(const Triggers *triggers, const char *start, const char *end)
{
    const uint8_t *slots = triggers->slots;
    for (const char *at = start; at < end;) {
        while (end - at > 4 && !(slots[slot_at(at)] | slots[slot_at(at + 1)] |
                                 slots[slot_at(at + 2)] | slots[slot_at(at + 3)]))
            at += 4;
        for (const char *stop = MIN(at + 4, end); at < stop; at++)
            if (slots[slot_at(at)] && bits_at(triggers, at, end))
                return at;
    }
    return NULL;
}

uint64_t triggers_bits(const Triggers *triggers, const char *start, const char *end)
{
    uint64_t trigger_bits = 0;
    for (const char *at = start; (at = triggers_find(triggers, at, end)); at++)
        trigger_bits |= bits_at(triggers, at, end);
    return trigger_bits;
}
