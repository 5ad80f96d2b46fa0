#include "workers/plugin/scout/meetings.h"

#include <string.h>

#include "workers/plugin/scout/links.h"
#include "workers/plugin/scout/novelty.h"
#include "workers/plugin/scout/tried.h"

enum {
    RIVALS = 3, /* Other threads that are looked for at each access. */
    HOPS = 6,
    NEIGHBOUR_HOPS = 16, /* Over accesses to the word's other bytes. */
    RARE_HOPS = 12,
    ROUNDS = 5,
    MOST_SWITCHES = 2048, /* Of one way, from one log. */
    LEAST_STATE_SWITCHES = 32,
    MOST_FOR_STATES = 20000, /* Accesses in a log. */
    LIST_SLOTS = 1 << 15,
    URGENT = WAY_COUNT,       /* In place of a way. */
    LISTS = 2 * (URGENT + 1), /* For each, one of busy accesses and one of rare ones. */
    CALL_VISITS = 4,          /* That are tried of one system call. */
    CALL_THREADS = 4,         /* Groups of threads, in each of which it is a call of its own. */
    /* These are in instructions. */
    LEAST_MARGIN = 4000,
    MARGIN_DOUBLINGS = 6,
    SHORTEST_CALL = 1000000,
    CALL_DOUBLINGS = 5,
    BRIEF_DOUBLINGS = 2,
};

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
    bool looks_back; /* Only rivals count that a later switch has just brought out. */
    const Links *links;
    TurnCursor at;
    uint32_t last_keys[THREAD_BITS];
    uint64_t state; /* A hash of the shared words, and of where the threads are. */
} Pass;

static List *lists;
static uint16_t list_slots[LIST_SLOTS]; /* By key: where a list may have it. */

void meetings_start(void)
{
    links_start();
    lists = plugin_reserve(LISTS * sizeof *lists);
}

/* Where a new switch with KEY belongs in LIST; NULL if it is to be left out. The first and the last
 * times that something happens are special, so the first two rounds keep those. */
static Switch *place_in(List *list, uint32_t key, uint32_t most, bool keeps_last)
{
    uint16_t *slot = &list_slots[key % LIST_SLOTS];

    if (*slot < list->count && list->switches[*slot].key == key) {
        uint64_t round = keeps_last ? 1 : board->plan.round % ROUNDS;
        bool replaces =
            round < 2 ? round == 1 : random_below(&scout_dice, ++list->repeats[*slot]) == 0;
        return replaces ? &list->switches[*slot] : NULL;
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
    bool rival_is_rare;
    bool is_brief; /* A call that has had a long hold at another visit. */
} Offer;

/* In a short run the others can be let go as far as they will. A thread that comes back from a call
 * at a new moment may take a longer way than it did in the log, so it gets the widest margin. */
static uint32_t draw_share(const Offer *offer, bool is_urgent)
{
    bool is_call = offer->next == ANY_THREAD;
    uint32_t call_doublings = offer->is_brief ? BRIEF_DOUBLINGS : CALL_DOUBLINGS;
    uint64_t margin =
        is_call     ? (uint64_t)SHORTEST_CALL << random_below(&scout_dice, call_doublings + 1)
        : is_urgent ? (uint64_t)LEAST_MARGIN << MARGIN_DOUBLINGS
                    : (uint64_t)LEAST_MARGIN << random_below(&scout_dice, MARGIN_DOUBLINGS + 1);

    if (board->plan.length < SHORT_RUN && (is_call || random_below(&scout_dice, 3) == 0))
        margin = board->plan.length + LEAST_MARGIN;
    return (uint32_t)((offer->needed + margin) / INSTRUCTIONS_PER_WORK);
}

/* False if KEY has been tried. LIST is a way, or URGENT. */
static bool offer_to(int list, uint32_t key, const Offer *offer)
{
    const Access *access = offer->access;
    const AccessLog *log = offer->pass->log;
    bool is_rare = offer->rival_is_rare || offer->pass->links[access - log->accesses].is_rare;
    Way way = list == URGENT ? WAY_CALL : (Way)list;

    if (tried_has(way, key))
        return false;
    uint32_t shift = way == WAY_STATE ? LESSER(3 * offer->pass->path->length, 31) : 0;
    Switch *into =
        place_in(&lists[2 * list + is_rare], key,
                 GREATER(MOST_SWITCHES >> shift, LEAST_STATE_SWITCHES), offer->pass->looks_back);
    if (into)
        *into =
            (Switch){{access->kind == ACCESS_RETURN ? access->probe->first : access->probe->place,
                      {.thread = log->turns[offer->pass->at.turn].id,
                       .cue = NO_STEP,
                       .next = offer->next,
                       .share = draw_share(offer, list == URGENT),
                       .at = log->start + access->position}},
                     key,
                     access->key,
                     (uint32_t)offer->needed,
                     way};
    return true;
}

static uint32_t first_key(uint32_t key)
{
    return tried_key(key, board->plan.round);
}

static uint64_t bit_of(const Access *access)
{
    return UINT64_C(1) << access->thread % THREAD_BITS;
}

static uint64_t other_able_threads(const Pass *pass, const Access *access)
{
    return pass->log->turns[pass->at.turn].able & ~bit_of(access);
}

/* What the others do during a call depends on who makes it, and when. An aimed scout makes less of
 * each such branch, so its keys are its own. */
static void offer_call(const Pass *pass, const Access *access)
{
    Offer offer = {pass, access, .next = ANY_THREAD};
    uint32_t key =
        first_key(tried_key(access->key + (board->plan.points > 0), access->thread % CALL_THREADS));

    if (!access->aimed && (board->plan.flags & PLAN_AIMED_CALLS))
        return;
    for (int visit = 0; visit < CALL_VISITS && pass->path->length == 0; visit++) {
        offer.is_brief = visit > 0;
        if (offer_to(WAY_CALL, key + visit, &offer))
            return;
    }
    if (pass->path->length > 0 && pass->has_states)
        offer_to(WAY_NESTED, tried_key(key, pass->path->switches[pass->path->length - 1].site),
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
    /* In a long run a long path costs too much to count as the way to a first switch. */
    bool is_far = offer->pass->path->length > 1 && board->plan.length >= SHORT_RUN;

    return (follows_call && (way == WAY_REPEAT || board->plan.points > 0) &&
            offer_to(URGENT, tried_key(access->key, holder->key), offer)) ||
           offer_to(is_far ? WAY_NESTED : way, first_key(access->key), offer) ||
           (holder && offer_to(WAY_NESTED, tried_key(access->key, holder->site), offer));
}

static Offer offer_against(const Pass *pass, const Access *access, uint32_t rival_index)
{
    const Access *rival = &pass->log->accesses[rival_index];
    const Links *links = &pass->links[rival_index];
    bool is_able = pass->log->turns[pass->at.turn].able & bit_of(rival);
    uint64_t own = links->own - pass->at.own[rival->thread % THREAD_BITS];

    return (Offer){pass,
                   access,
                   pass->log->turns[links->turn].id,
                   is_able ? own : rival->position - access->position,
                   links->is_rare,
                   false};
}

static void offer_state(const Offer *offer)
{
    if (offer->pass->has_states && !offer->access->inner)
        offer_to(WAY_STATE, tried_key(offer->pass->state, offer->next), offer);
}

static void offer_meeting(const Pass *pass, const Access *access, uint32_t rival_index)
{
    const Access *rival = &pass->log->accesses[rival_index];
    const TurnRecord *turn = &pass->log->turns[pass->at.turn];
    const Path *path = pass->path;
    bool is_able = turn->able & bit_of(rival);
    Offer offer = offer_against(pass, access, rival_index);

    /* The rival would only wait for the lock, and the switch before that lock has its own turn.
     * But it may be no lock. */
    if (access->locks & rival->locks) {
        offer.rival_is_rare = false;
        if (is_able && board->plan.round > 0 &&
            !offer_to(WAY_PAIR, tried_key(access->key, 0), &offer))
            offer_state(&offer);
        return;
    }
    if (is_able &&
        offer_first(&offer, turn->held & bit_of(rival) ? holder_of(path, offer.next) : NULL) &&
        !offer.rival_is_rare)
        return;
    if (offer_to(WAY_PAIR, tried_key(access->key, rival->key), &offer) || !is_able)
        return;
    if (path->length > 0 &&
        offer_to(WAY_NESTED,
                 tried_key(access->key + offer.next, path->switches[path->length - 1].site),
                 &offer))
        return;
    offer_state(&offer);
}

static bool is_worth_meeting(const Pass *pass, const Access *access, const Access *rival)
{
    return (!pass->looks_back || novelty_is_new(rival)) && rival->thread != access->thread &&
           (rival->bytes & access->bytes) &&
           (access->kind == ACCESS_WRITE || rival->kind == ACCESS_WRITE) &&
           (board->plan.points == 0 || access->aimed || rival->aimed);
}

/* The first access from NEXT on that has any of ACCESS's bytes. */
static uint32_t skip_neighbours(const Pass *pass, const Access *access, uint32_t next)
{
    for (int hops = 0; next && !(pass->log->accesses[next - 1].bytes & access->bytes); hops++)
        next = hops < NEIGHBOUR_HOPS ? pass->links[next - 1].next[access->kind == ACCESS_READ] : 0;
    return next;
}

/* A window is most likely open to something that happens once, so rare rivals come first, however
 * far off they are. Then comes the nearest in each of a few threads. */
static void offer_access(const Pass *pass, uint32_t index)
{
    const Access *all = pass->log->accesses, *access = &all[index];
    bool needs_write = access->kind == ACCESS_READ;
    uint64_t met = bit_of(access);
    uint32_t next = pass->links[index].next_rare;

    for (int hops = pass->links[index].is_rare ? RARE_HOPS : RIVALS; next && hops > 0; hops--) {
        if (is_worth_meeting(pass, access, &all[next - 1]))
            offer_meeting(pass, access, next - 1);
        next = pass->links[next - 1].next_rare;
    }
    next = pass->links[index].stranger[needs_write];
    for (int hops = 0; next && hops < HOPS && __builtin_popcountll(met) <= RIVALS; hops++) {
        next = skip_neighbours(pass, access, next) ?: next;
        if (!(met & bit_of(&all[next - 1])) && is_worth_meeting(pass, access, &all[next - 1])) {
            met |= bit_of(&all[next - 1]);
            offer_meeting(pass, access, next - 1);
        }
        next = pass->links[next - 1].stranger[needs_write];
    }
}

static void replace_in_state(Pass *pass, uint32_t name, uint32_t *old, uint32_t new)
{
    pass->state ^= random_mix((uint64_t)name << 32 | *old) ^ random_mix((uint64_t)name << 32 | new);
    *old = new;
}

/* The thread that went on from a state has been tried there. A word that gets its first value back
 * must leave no mark, and no state lies within an instruction that reads and writes. */
static void update_state(Pass *pass, uint32_t index)
{
    const Access *access = &pass->log->accesses[index];
    uint32_t id = pass->log->turns[pass->at.turn].id, *value = pass->links[index].value;

    if (access->kind == ACCESS_READ && !*value)
        *value = access->value;
    if (index + 1 < pass->log->count && access[1].position == access->position &&
        access->kind == ACCESS_READ)
        return;
    tried_add(WAY_STATE, tried_key(pass->state, id));
    replace_in_state(pass, id, &pass->last_keys[access->thread % THREAD_BITS], access->key);
    if (access->kind == ACCESS_WRITE)
        replace_in_state(pass, access->word, value, access->value);
}

static uint64_t last_switch_at(const Path *path)
{
    return path->length ? path->switches[path->length - 1].made.step.at : 0;
}

/* Adds leads that extend the pass's path by a switch no later than UNTIL. */
static void make_pass(Pass *pass, uint64_t until, float novelty)
{
    const AccessLog *log = pass->log;
    uint64_t after = last_switch_at(pass->path);

    for (uint32_t i = 0; i < log->count && log->start + log->accesses[i].position <= until; i++) {
        const Access *access = &log->accesses[i];
        links_advance(&pass->at, log, access->position);
        bool may_switch = log->start + access->position > after && other_able_threads(pass, access);
        if (may_switch && access->kind <= ACCESS_WRITE)
            offer_access(pass, i);
        else if (may_switch && !pass->looks_back)
            offer_call(pass, access);
        if (pass->has_states && access->kind <= ACCESS_WRITE && !access->inner)
            update_state(pass, i);
    }
    for (int i = 0; i < LISTS; i++) {
        List *list = &lists[i];
        if (list->count > 0)
            leads_add(pass->path, list->switches, list->count, novelty,
                      i / 2 == URGENT ? LEAD_URGENT
                      : i % 2         ? LEAD_RARE
                                      : LEAD_BUSY);
        list->count = list->offered = 0;
    }
}

/* A switch may bring out an access that is new. It could meet those just before the switch too, if
 * the switch came a little sooner. */
float meetings_find(const AccessLog *log, const Path *path)
{
    const Links *links = links_make(log);
    uint64_t last = last_switch_at(path);
    float novelty = novelty_add(log, (uint32_t)(GREATER(last, log->start) - log->start));

    if (path->length < MAX_SWITCHES)
        make_pass(&(Pass){log, path, log->count <= MOST_FOR_STATES, .links = links}, UINT64_MAX,
                  novelty);
    if (path->length > 0) {
        Path shorter = *path;
        shorter.length--;
        make_pass(&(Pass){log, &shorter, .looks_back = true, .links = links}, last, novelty);
    }
    return novelty;
}
