#include "workers/plugin/scout/meetings.h"

#include <string.h>

#include "workers/plugin/scout/tried.h"

enum {
    RIVALS = 3, /* Other threads that are looked for at each access. */
    HOPS = 6,
    MOST_SWITCHES = 2048, /* Of one way, from one log. */
    MOST_STATE_SWITCHES = 32,
    LIST_SLOTS = 1 << 15,
    URGENT = WAY_COUNT, /* An extra list. */
    CALL_VISITS = 4,    /* That are tried of one system call. */
    /* These are in instructions. */
    STATE_REACH = 100000,
    LEAST_MARGIN = 4000,
    MARGIN_DOUBLINGS = 6,
    SHORTEST_CALL = 1000000,
    CALL_DOUBLINGS = 3,
};

/* Accesses are known here by 1 + their indexes. */
typedef struct {
    uint32_t word;
    uint32_t next[2]; /* In the backward pass: its next access, and its next write. */
    uint32_t value;   /* In the forward pass. */
} Word;

typedef struct {
    uint32_t slot;        /* Of its word. */
    uint32_t stranger[2]; /* The word's next access, and next write, by another thread. */
    uint32_t turn;
    uint32_t own; /* Its thread's instructions before it. */
} Links;

/* The switches of one way. One that has the key of another takes its place, or not, at random. */
typedef struct {
    Switch switches[MOST_SWITCHES];
    uint32_t repeats[MOST_SWITCHES];
    uint32_t count;
    uint32_t offered;
} List;

/* The forward pass. */
typedef struct {
    const AccessLog *log;
    const Path *path;
    bool has_states;
    uint32_t turn;
    uint32_t own[THREAD_BITS]; /* Each thread's instructions before that turn. */
    uint32_t last_keys[THREAD_BITS];
    uint64_t state; /* A hash of the shared words, and of where the threads are. */
} Pass;

static Word *words;
static Links *links;
static List *lists;
static uint16_t list_slots[LIST_SLOTS]; /* By key: where a list may have it. */

void meetings_start(void)
{
    words = plugin_reserve(sizeof *words * 2 * MOST_ACCESSES);
    links = plugin_reserve(MOST_ACCESSES * sizeof *links);
    lists = plugin_reserve((URGENT + 1) * sizeof *lists);
}

static void link_access(const AccessLog *log, uint32_t index, uint32_t slots)
{
    const Access *access = &log->accesses[index];
    uint32_t slot = (uint32_t)random_mix(access->word) & (slots - 1);

    while (words[slot].next[false] && words[slot].word != access->word)
        slot = (slot + 1) & (slots - 1);
    Word *word = &words[slot];
    word->word = access->word;
    links[index].slot = slot;
    for (int writes = 0; writes <= 1; writes++) {
        uint32_t next = word->next[writes];
        links[index].stranger[writes] = next && log->accesses[next - 1].thread == access->thread
                                            ? links[next - 1].stranger[writes]
                                            : next;
        if (!writes || access->kind == ACCESS_WRITE)
            word->next[writes] = index + 1;
    }
}

static void advance(Pass *pass, uint32_t position)
{
    const TurnRecord *turns = pass->log->turns;

    for (; pass->turn + 1 < pass->log->turn_count && turns[pass->turn + 1].position <= position;
         pass->turn++)
        pass->own[turns[pass->turn].thread % THREAD_BITS] +=
            turns[pass->turn + 1].position - turns[pass->turn].position;
}

static void link_all(const AccessLog *log)
{
    uint32_t slots = 16;
    Pass pass = {.log = log};

    while (slots < 2 * log->count)
        slots *= 2;
    memset(words, 0, slots * sizeof *words);
    for (uint32_t i = log->count; i-- > 0;)
        if (log->accesses[i].kind <= ACCESS_WRITE)
            link_access(log, i, slots);
    for (uint32_t i = 0; i < log->count; i++) {
        const Access *access = &log->accesses[i];
        advance(&pass, access->position);
        links[i].turn = pass.turn;
        links[i].own = pass.own[access->thread % THREAD_BITS] + access->position -
                       log->turns[pass.turn].position;
    }
}

/* Where a new switch with KEY belongs in LIST; NULL if it is to be left out. The first time that
 * something happens is special, so half of the keys keep theirs. */
static Switch *place_in(List *list, uint32_t key, uint32_t most)
{
    uint16_t *slot = &list_slots[key % LIST_SLOTS];

    if (*slot < list->count && list->switches[*slot].key == key) {
        bool stays = random_mix(key ^ board->plan.seed) % 2;
        return !stays && random_below(&scout_dice, ++list->repeats[*slot]) == 0
                   ? &list->switches[*slot]
                   : NULL;
    }
    uint32_t index = list->count < most ? list->count++ : random_below(&scout_dice, list->offered);
    list->offered++;
    if (index >= most)
        return NULL;
    *slot = (uint16_t)index;
    list->repeats[index] = 1;
    return &list->switches[index];
}

/* A switch that is being offered to the ways in turn. */
typedef struct {
    const Pass *pass;
    const Access *access;
    uint32_t next;
    uint64_t needed; /* The instructions that other threads must have. */
} Offer;

static uint32_t draw_share(const Offer *offer)
{
    uint64_t instructions =
        offer->next == ANY_THREAD
            ? (uint64_t)SHORTEST_CALL << random_below(&scout_dice, CALL_DOUBLINGS + 1)
            : offer->needed + (LEAST_MARGIN << random_below(&scout_dice, MARGIN_DOUBLINGS + 1));
    return (uint32_t)(instructions / INSTRUCTIONS_PER_WORK);
}

/* False if KEY has been tried. LIST is a way, or URGENT. */
static bool offer_to(int list, uint32_t key, const Offer *offer)
{
    const Access *access = offer->access;
    const AccessLog *log = offer->pass->log;
    Way way = list == URGENT ? WAY_CALL : (Way)list;

    if (tried_has(way, key))
        return false;
    Switch *into =
        place_in(&lists[list], key, way == WAY_STATE ? MOST_STATE_SWITCHES : MOST_SWITCHES);
    if (into)
        *into =
            (Switch){{access->kind == ACCESS_RETURN ? access->probe->first : access->probe->place,
                      {.thread = log->turns[offer->pass->turn].id,
                       .cue = NO_STEP,
                       .next = offer->next,
                       .share = draw_share(offer),
                       .at = log->start + access->position}},
                     key,
                     way};
    return true;
}

static uint64_t bit_of(const Access *access)
{
    return UINT64_C(1) << access->thread % THREAD_BITS;
}

static uint64_t other_able_threads(const Pass *pass, const Access *access)
{
    return pass->log->turns[pass->turn].able & ~bit_of(access);
}

/* An aimed scout makes less of each such branch, so its keys are its own. */
static void offer_call(const Pass *pass, const Access *access)
{
    Offer offer = {pass, access, ANY_THREAD, 0};
    uint32_t key = tried_key(access->key, board->plan.points > 0);

    for (int visit = 0; visit < CALL_VISITS && pass->path->length == 0; visit++)
        if (offer_to(visit ? WAY_PAIR : WAY_CALL, key + visit, &offer))
            return;
    if (pass->path->length > 0 && pass->has_states)
        offer_to(WAY_NESTED, tried_key(key, pass->path->switches[pass->path->length - 1].key),
                 &offer);
}

/* The switch by which thread ID is held. */
static const Switch *holder_of(const Path *path, uint32_t id)
{
    for (uint32_t i = path->length; i-- > 0;)
        if (path->switches[i].made.step.thread == id)
            return &path->switches[i];
    return NULL;
}

/* A thread spends long in a system call, so a switch back to it is as likely as any first switch.
 */
static bool offer_first(const Offer *offer, const Switch *holder)
{
    const Access *access = offer->access;
    Way way = access->probe->atomic ? WAY_LOCK : access->again ? WAY_REPEAT : WAY_ACCESS;
    bool follows_call =
        holder && holder->made.step.next == ANY_THREAD && offer->pass->path->length == 1;

    return (follows_call && (way == WAY_REPEAT || board->plan.points > 0) &&
            offer_to(URGENT, tried_key(access->key, holder->key), offer)) ||
           offer_to(way, tried_key(access->key, way), offer) ||
           (holder && offer_to(WAY_NESTED, tried_key(access->key, holder->key), offer));
}

static void offer_meeting(const Pass *pass, const Access *access, uint32_t rival_index)
{
    const Access *rival = &pass->log->accesses[rival_index];
    const TurnRecord *turn = &pass->log->turns[pass->turn];
    const Path *path = pass->path;
    bool is_able = turn->able & bit_of(rival);
    uint64_t own = links[rival_index].own - pass->own[rival->thread % THREAD_BITS];
    Offer offer = {pass, access, pass->log->turns[links[rival_index].turn].id,
                   LESSER(rival->position - access->position,
                          is_able ? own * __builtin_popcountll(turn->able) : UINT64_MAX)};

    if (is_able &&
        offer_first(&offer, turn->held & bit_of(rival) ? holder_of(path, offer.next) : NULL))
        return;
    if (offer_to(WAY_PAIR, tried_key(access->key, rival->key), &offer) || !is_able)
        return;
    if (path->length > 0 &&
        offer_to(WAY_NESTED, tried_key(access->key, path->switches[path->length - 1].key + 1),
                 &offer))
        return;
    if (pass->has_states)
        offer_to(WAY_STATE, tried_key(pass->state, offer.next), &offer);
}

static void offer_access(const Pass *pass, uint32_t index)
{
    const Access *access = &pass->log->accesses[index];
    bool needs_write = access->kind == ACCESS_READ;
    uint64_t met = bit_of(access);
    uint32_t next = links[index].stranger[needs_write];

    for (int hops = 0; next && hops < HOPS && __builtin_popcountll(met) <= RIVALS; hops++) {
        const Access *rival = &pass->log->accesses[next - 1];
        if (!(met & bit_of(rival)) && (rival->bytes & access->bytes)) {
            met |= bit_of(rival);
            if (board->plan.points == 0 || access->aimed || rival->aimed)
                offer_meeting(pass, access, next - 1);
        }
        next = links[next - 1].stranger[needs_write];
    }
}

static void replace_in_state(Pass *pass, uint32_t name, uint32_t *old, uint32_t new)
{
    pass->state ^= random_mix((uint64_t)name << 32 | *old) ^ random_mix((uint64_t)name << 32 | new);
    *old = new;
}

/* The thread that went on from a state has been tried there. */
static void update_state(Pass *pass, uint32_t index)
{
    const Access *access = &pass->log->accesses[index];
    uint32_t id = pass->log->turns[pass->turn].id;

    tried_add(WAY_STATE, tried_key(pass->state, id));
    replace_in_state(pass, id, &pass->last_keys[access->thread % THREAD_BITS], access->key);
    if (access->kind == ACCESS_WRITE)
        replace_in_state(pass, access->word, &words[links[index].slot].value, access->value);
}

void meetings_find(const AccessLog *log, const Path *path, bool whole)
{
    Pass pass = {.log = log, .path = path};
    uint64_t after = path->length ? path->switches[path->length - 1].made.step.at : 0;

    if (path->length == MAX_SWITCHES)
        return;
    link_all(log);
    for (uint32_t i = 0; i < log->count; i++) {
        const Access *access = &log->accesses[i];
        advance(&pass, access->position);
        pass.has_states = whole && access->position < STATE_REACH;
        bool may_switch =
            log->start + access->position > after && other_able_threads(&pass, access);
        if (may_switch && access->kind > ACCESS_WRITE)
            offer_call(&pass, access);
        else if (may_switch)
            offer_access(&pass, i);
        if (pass.has_states && access->kind <= ACCESS_WRITE)
            update_state(&pass, i);
    }
    for (List *list = lists; list <= lists + URGENT; list++) {
        if (list->count > 0)
            leads_add(path, list->switches, list->count, list == lists + URGENT);
        list->count = list->offered = 0;
    }
}
