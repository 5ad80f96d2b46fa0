/* A learning run that finds the accesses which are worth delaying.
 *
 * The usual bug has a thread store A and then B, and another read B and then A. Code under a lock
 * does that all the time, so each site also gets a grade for how much it looks like a race. A load
 * brings *news* if the store that it reads is later than any other thread's that its own thread has
 * read so far. Under a lock only the lock's own word does. A word that has brought news to a plain
 * load, or from a plain store, is a *flag*.
 *
 * All of this only guides the search, so it may be wrong. It never changes the run. */
#include "workers/plugin/ordering/window.h"

#include <string.h>

enum {
    WORDS = 1 << 21,
    SITE_SLOTS = 1 << 19,
    SURVEYED_THREADS = 256, /* More share their records. */
    RECENT = 8,
    NEARBY = 400, /* Accesses, within which one may overtake another. */
    STORES_BEFORE_LOAD = 4,
    COPY_TAIL = 4, /* Accesses. */
    OBJECT_SIZE = 1024,
    ACCESSES_BETWEEN_CHECKS = 1 << 16,
};

typedef struct Site {
    uint64_t pc;
    struct Site *previous; /* The store before this one, last time, with no full barrier between. */
    Place place;           /* 0 until it is needed. */
    uint32_t visits;
    uint32_t candidate; /* 1 + its index on the board. */
    uint32_t shape;     /* In generated code. */
    bool is_read;       /* Another thread has read one of its stores. */
    bool brought_news;
    bool precedes_shared_load;
} Site;

/* A load or a store. */
typedef struct {
    Site *site;
    uint64_t time;
    uint32_t thread;
    uint32_t fences; /* Of its thread so far, of the kind that would keep it before later ones. */
} Use;

typedef struct {
    uint32_t tag;
    bool is_flag;
    bool is_plain;       /* Its last store was no release, and came after no barrier. */
    uint8_t store_start; /* The low byte of that store's address. */
    uint32_t reader;
    Use store;
    Site *before_load; /* The store that the reader had just made, with no full barrier since. */
} Word;

/* A load of what another thread stored. */
typedef struct {
    Use load;
    Use store;
    uint64_t address;
    uint64_t value;
    uint64_t known; /* If it brought news, what its thread knew before; otherwise UINT64_MAX. */
} Reading;

typedef struct {
    uint32_t id;
    uint32_t store_fences;
    uint32_t load_fences;
    uint64_t last_store_fence; /* These three are times. */
    uint64_t last_full_fence;
    uint64_t known;
    Use stores[RECENT]; /* Rings. */
    Reading readings[RECENT];
    uint32_t store_count;
    uint32_t reading_count;
} Thread;

typedef struct {
    Word words[WORDS];
    Site sites[SITE_SLOTS];
    Thread threads[SURVEYED_THREADS];
    uint32_t site_count;
    uint64_t time; /* Counts accesses. */
    int64_t counted_cpu;
} Survey;

bool surveying;

static Survey *survey;

void survey_start(void)
{
    survey = plugin_reserve(sizeof *survey);
    survey->counted_cpu = plugin_host_time();
    surveying = true;
}

/* Once the table is crowded, all new sites share one record, which is never a candidate. */
static Site *site_of(uint64_t pc)
{
    static Site overflow;

    for (uint64_t slot = pc / 2 + random_mix(pc >> 10);; slot++) {
        Site *site = &survey->sites[slot % SITE_SLOTS];
        if (site->pc == pc)
            return site;
        if (site->pc)
            continue;
        if (survey->site_count >= SITE_SLOTS / 2)
            return &overflow;
        survey->site_count++;
        site->pc = pc;
        return site;
    }
}

void survey_note_places(const Block *block)
{
    for (const Insn *insn = block->insns; insn < block->insns + block->count; insn++)
        if (place_module(insn->place) == MODULE_GENERATED && isa_may_share(insn))
            site_of(insn->address)->shape = place_offset(insn->place);
}

static Place place_of(Site *site)
{
    if (!site->place && site->pc) {
        site->place = modules_place_of(site->pc);
        if (place_module(site->place) == MODULE_GENERATED)
            site->place = place_make(MODULE_GENERATED, site->shape);
    }
    return site->place;
}

/* PARTNER may be NULL. */
static void propose(Site *site, DelayKind kind, DelayGrade grade, Site *partner)
{
    if (!site->candidate && site->pc && board->status.candidates < MAX_CANDIDATES) {
        board->candidates[board->status.candidates++] =
            (DelayCandidate){place_of(site), .visits = site->visits};
        site->candidate = board->status.candidates;
    }
    DelayCandidate *candidate = site->candidate ? &board->candidates[site->candidate - 1] : NULL;
    if (candidate && grade >= candidate->grade) {
        candidate->kind = kind;
        candidate->grade = grade;
        candidate->partner = partner ? place_of(partner) : candidate->partner;
    }
}

static bool reorders_everything(void)
{
    return guest == GUEST_ARM || guest == GUEST_AARCH64;
}

static Thread *own_thread(void)
{
    Thread *thread = &survey->threads[(self - board->threads) % SURVEYED_THREADS];

    /* A new thread knows all that came before it. */
    if (thread->id != self->id)
        *thread = (Thread){.id = self->id, .known = self->instructions < NEARBY ? survey->time : 0};
    return thread;
}

void survey_fence(unsigned ordering)
{
    Thread *thread = own_thread();

    if (ordering & (FENCE_ALL | FENCE_STORES | ACCESS_RELEASE)) {
        thread->store_fences++;
        thread->last_store_fence = survey->time;
    }
    thread->load_fences += (ordering & (FENCE_ALL | FENCE_LOADS)) != 0;
    if (ordering & FENCE_ALL)
        thread->last_full_fence = survey->time;
}

/* Two threads each store one word and then load the other's. */
static void weigh_store_before_load(Site *store, Site *partner)
{
    if (store->is_read && store->precedes_shared_load)
        propose(store, DELAY_STORE, store->brought_news ? GRADE_FLAG : GRADE_SHARED, partner);
}

/* The stores just before STORE are before the load too, as in Peterson's lock. */
static void note_store_before_load(Site *store, Site *partner)
{
    for (int i = 0; store && i < STORES_BEFORE_LOAD; i++, store = store->previous) {
        store->precedes_shared_load = true;
        weigh_store_before_load(store, partner);
    }
}

static bool is_recent(const Use *use)
{
    return use->site && survey->time - use->time < NEARBY;
}

/* A copy such as memcpy's ends with a store that overlaps the one before. To delay it alone would
 * hide almost nothing, while delaying the one before delays both. */
static bool ends_a_copy(const Thread *thread, const Word *word, const GuestAccess *access)
{
    return access->size >= 4 && word->store.site && word->store_start != (uint8_t)access->address &&
           word->store.thread == thread->id && word->store.fences == thread->store_fences &&
           survey->time - word->store.time <= COPY_TAIL && !access->ordering;
}

/* NULL unless a later load may still overtake it. */
static const Use *last_open_store(const Thread *thread)
{
    const Use *last = &thread->stores[(thread->store_count - 1) % RECENT];
    return is_recent(last) && last->time > thread->last_full_fence ? last : NULL;
}

static void remember_store(Thread *thread, Use store)
{
    const Use *last = last_open_store(thread);

    if (!last || last->site != store.site)
        store.site->previous = last ? last->site : NULL;
    thread->stores[thread->store_count++ % RECENT] = store;
}

static void survey_store(Thread *thread, Word *word, Site *site, const GuestAccess *access)
{
    if (word->before_load && word->reader != thread->id)
        note_store_before_load(word->before_load, site);
    for (const Use *store = thread->stores; word->is_flag && store < thread->stores + RECENT;
         store++)
        if (reorders_everything() && is_recent(store) && store->site->is_read &&
            store->fences == thread->store_fences && store->time != word->store.time)
            propose(store->site, DELAY_STORE, GRADE_FLAG, NULL);

    if (ends_a_copy(thread, word, access))
        return;
    word->store = (Use){site, survey->time, thread->id, thread->store_fences};
    word->store_start = (uint8_t)access->address;
    word->is_plain = survey->time - thread->last_store_fence > 2;
    if (access->ordering & ACCESS_ATOMIC)
        word->store.site = NULL; /* It cannot be delayed. */
    else if (access->first && !access->on_stack)
        remember_store(thread, word->store);
}

/* SECOND reads WORD, and came after FIRST in the same thread. */
static void compare_readings(const Reading *first, const Reading *second, const Word *word)
{
    bool in_reverse =
        first->store.thread == second->store.thread && second->store.time < first->store.time;
    bool races = in_reverse && second->store.time > first->known;
    bool follows_pointer = second->address - first->value + 16 < OBJECT_SIZE;

    if (in_reverse && second->store.site && first->store.fences == second->store.fences &&
        first->store.time - second->store.time < NEARBY)
        propose(second->store.site, DELAY_STORE, races ? GRADE_RACE : GRADE_SHARED,
                first->load.site);
    if (is_recent(&first->load) && first->load.fences == second->load.fences && !follows_pointer)
        propose(first->load.site, DELAY_LOAD,
                races                                         ? GRADE_RACE
                : word->is_flag || first->known != UINT64_MAX ? GRADE_FLAG
                                                              : GRADE_SHARED,
                second->store.site);
}

static void survey_reading(Thread *thread, Word *word, Site *site, const GuestAccess *access)
{
    Reading reading = {{site, survey->time, thread->id, thread->load_fences},
                       word->store,
                       access->address,
                       .known = word->store.time > thread->known ? thread->known : UINT64_MAX};
    bool is_news = reading.known != UINT64_MAX;
    bool known_already = false;

    thread->known = GREATER(thread->known, word->store.time);
    word->is_flag |= is_news && (word->is_plain || !(access->ordering & ACCESS_ATOMIC));
    if (word->store.site) {
        word->store.site->is_read = true;
        word->store.site->brought_news |= is_news;
        weigh_store_before_load(word->store.site, NULL);
    }
    for (Reading *first = thread->readings; first < thread->readings + RECENT; first++) {
        if (first->address != reading.address && first->load.site && reorders_everything())
            compare_readings(first, &reading, word);
        if (first->load.site == site && first->store.time == reading.store.time) {
            first->load = reading.load;
            known_already = true;
        }
    }
    if (known_already || !memory_can_use(access->address, access->size, false))
        return;
    memcpy(&reading.value, farm_guest_memory(access->address), LESSER(access->size, 8));
    thread->readings[thread->reading_count++ % RECENT] = reading;
}

static void survey_load(Thread *thread, Word *word, Site *site, const GuestAccess *access)
{
    const Use *last = last_open_store(thread);
    bool is_foreign = word->store.thread && word->store.thread != thread->id;

    if (last && last->time != word->store.time && !access->on_stack) {
        word->reader = thread->id;
        word->before_load = last->site;
        if (is_foreign)
            note_store_before_load(last->site, word->store.site);
    }
    if (is_foreign)
        survey_reading(thread, word, site, access);
    thread->load_fences += (access->ordering & ACCESS_ACQUIRE) != 0;
}

/* Like learning, it is kept from the run's timeout, and so must be bounded. */
static void count_time(void)
{
    int64_t cpu = plugin_host_time();

    board->status.learned += GREATER(cpu - survey->counted_cpu, 0);
    survey->counted_cpu = cpu;
    surveying = board->status.learned < (int64_t)board->plan.learn_limit;
    if (!surveying)
        ordering_resume();
}

void survey_access(const GuestAccess *access)
{
    Site *site = site_of(access->pc);
    uint64_t number = access->address / 4;

    if (++survey->time % ACCESSES_BETWEEN_CHECKS == 0)
        count_time();
    site->visits += access->first && site->visits < UINT32_MAX;
    if (site->candidate)
        board->candidates[site->candidate - 1].visits = site->visits;

    /* A load is known by its first word. A wide store, as of a pair, may hold several fields. */
    for (unsigned i = 0; i < (access->store ? (access->size + 3) / 4 : 1); i++, number++) {
        Word *word = &survey->words[(number + random_mix(number >> 10) * 64) % WORDS];
        uint32_t tag = (uint32_t)(number ^ number >> 32);
        GuestAccess part = *access;

        part.first &= i == 0;
        if (word->tag != tag)
            *word = (Word){.tag = tag};
        (access->store ? survey_store : survey_load)(own_thread(), word, site, &part);
    }
}
