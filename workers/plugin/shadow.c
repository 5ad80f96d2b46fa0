#include "workers/plugin/shadow.h"

#include <string.h>
#include <sys/mman.h>

enum {
    CELLS = 1 << 20,
    USES = 1 << 21,
    USES_COMPARED = 48,
    CONTEXTS = 1 << 17,
    FILTER_SIZE = 1 << 18,
    RARE = 16,
    FEW_TOUCHES = 6,
    MANY_TOUCHES = 64,
    MAX_MAPPINGS = 16,
    SEVERAL_OWNERS = 1,
};

typedef struct {
    uint32_t hash;
    uint32_t calls[CALLERS];
} Context;

/* One word. */
typedef struct {
    uint32_t object;
    uint32_t owner;     /* The only thread to have used it, or SEVERAL_OWNERS. */
    uint32_t latest[2]; /* Its last read and its last write: a read need never meet other reads. */
    uint32_t key;       /* Of its last access. */
    uint32_t leaver;    /* The thread whose end clears it. */
} Cell;

typedef struct {
    Cell cells[CELLS];
    Use uses[USES]; /* A ring. */
    uint32_t use_count;
    uint32_t keys[FILTER_SIZE];
    Context contexts[CONTEXTS];
    uint32_t logged[FILTER_SIZE];
} Shadow;

static Shadow *shadow;
static struct {
    uint64_t start;
    uint64_t size;
} mappings[MAX_MAPPINGS];
static uint32_t mapping_count;

void shadow_start(void)
{
    shadow = plugin_reserve(sizeof *shadow);
    /* A child's copy of a word is not its parent's. */
    madvise(shadow, sizeof *shadow, MADV_WIPEONFORK);
}

uint32_t shadow_context(const uint32_t calls[CALLERS])
{
    Context context = {.hash = stall_hash(calls, sizeof context.calls, 0) | 1U << 31};

    memcpy(context.calls, calls, sizeof context.calls);
    if (shadow->contexts[context.hash % CONTEXTS].hash != context.hash)
        shadow->contexts[context.hash % CONTEXTS] = context;
    return context.hash;
}

static void log_touch(uint32_t number, uint32_t object, uint8_t flags, uint32_t most)
{
    StallSite *site = site_at(number);
    if ((site->flags & flags) != flags)
        site->flags |= flags;
    if (site->touches >= most)
        return;

    uint64_t key = random_mix((uint64_t)object << 32 | number);
    uint32_t *logged = &shadow->logged[(number * 16 + key % 16) % FILTER_SIZE];
    if (*logged == key >> 32 || board->status.touches >= MAX_TOUCHES)
        return;
    *logged = key >> 32;
    site->touches++;
    uint32_t index = board->status.touches++;
    if (index < MAX_TOUCHES)
        board->touches[index] = (StallTouch){object, number - 1};
}

static void log_use(Use *use, uint32_t most)
{
    const Context *context = &shadow->contexts[use->context % CONTEXTS];
    uint8_t flags = (use->writes ? SITE_WRITES : 0) | (use->thread & 1 ? SITE_HANDLER : 0);
    uint32_t inner = use->site;

    if (use->logged)
        return;
    use->logged = true;
    if (inner != NO_SITE)
        log_touch(inner, use->object, flags, most);
    for (int i = 0; i < CALLERS && context->hash == use->context; i++) {
        uint32_t call = context->calls[i];
        if (call == NO_SITE)
            break;
        if (inner != NO_SITE && site_at(call)->touches == 0)
            site_at(call)->inner = inner - 1;
        log_touch(call, use->object, flags, most);
        inner = call;
    }
}

static void mark_racy(const Use *use)
{
    const Context *context = &shadow->contexts[use->context % CONTEXTS];

    if (use->site != NO_SITE)
        site_at(use->site)->flags |= SITE_RACY;
    if (context->hash == use->context && context->calls[0] != NO_SITE)
        site_at(context->calls[0])->flags |= SITE_RACY;
}

/* Goes back through the word's reads or writes, from INDEX. What came before a use that has been
 * logged has mostly been logged with it. A busy site is logged against only a few words, unless a
 * rare one uses the word too. */
static void find_meetings(Use *use, uint32_t index)
{
    for (int left = USES_COMPARED; index != 0 && left > 0; left--) {
        Use *other = &shadow->uses[index % USES];
        if (other->object != use->object)
            return;
        index = other->thread == use->thread ? other->stranger : other->earlier;
        if (other->thread == use->thread || lineage_orders(other->thread, other->births))
            continue;
        if (!(use->locks & other->locks)) {
            mark_racy(use);
            mark_racy(other);
        }
        left -= other->logged ? USES_COMPARED / 3 : 0;
        log_use(use, site_at(other->site)->count <= RARE ? MANY_TOUCHES : FEW_TOUCHES);
        log_use(other, site_at(use->site)->count <= RARE ? MANY_TOUCHES : FEW_TOUCHES);
    }
}

static uint32_t object_at(uint64_t address)
{
    return (uint32_t)(address >> 2 ^ address >> 34 << 20);
}

/* Neighbouring words have neighbouring slots, so a small program touches few pages. */
static uint32_t slot_of(uint32_t object)
{
    return object + (uint32_t)random_mix(object >> 10) * 128;
}

static Cell *cell_of(uint32_t object)
{
    Cell *cell = &shadow->cells[slot_of(object) % CELLS];
    if (cell->object != object)
        *cell = (Cell){.object = object};
    return cell;
}

/* False if this thread has lately made the same use of the word, and started no thread since. */
static bool is_new(Cell *cell, const Use *use)
{
    uint32_t key =
        random_mix(((uint64_t)use->site << 32 | use->context) + ((uint64_t)use->thread << 16) +
                   use->object * 0x9e3779b97f4a7c15U + self->children * 2 + use->writes);
    uint32_t *seen = &shadow->keys[(slot_of(use->object) * 4 + key % 64) % FILTER_SIZE];

    if (cell->key == key || *seen == key)
        return false;
    cell->key = *seen = key;
    return true;
}

void shadow_share(Use use, uint32_t object)
{
    use.object = object;
    log_use(&use, FEW_TOUCHES);
}

static void record(Cell *cell, Use use, uint64_t address)
{
    /* Another process's uses are not in our shadow, so any use of such memory counts. */
    for (uint32_t i = 0; i < LESSER(mapping_count, MAX_MAPPINGS); i++)
        if (address - mappings[i].start < mappings[i].size) {
            mark_racy(&use);
            shadow_share(use, object_at(address - mappings[i].start));
            return;
        }
    use.earlier = cell->latest[use.writes];
    bool unused = !cell->latest[false] && !cell->latest[true];
    cell->owner = unused || cell->owner == use.thread ? use.thread : SEVERAL_OWNERS;
    if (cell->owner == SEVERAL_OWNERS) {
        const Use *last = &shadow->uses[use.earlier % USES];
        use.stranger = last->thread == use.thread ? last->stranger : use.earlier;
        find_meetings(&use, cell->latest[true]);
        find_meetings(&use, use.writes ? cell->latest[false] : 0);
    }
    uint32_t index = ++shadow->use_count;
    shadow->uses[index % USES] = use;
    cell->latest[use.writes] = index;
}

bool shadow_access(Use use, uint64_t address)
{
    use.object = object_at(address);
    Cell *cell = cell_of(use.object);
    uint32_t leaver = cell->leaver;

    if (leaver) {
        lineage_join(leaver);
        cell->leaver = 0;
    }
    if (is_new(cell, &use))
        record(cell, use, address);
    return leaver != 0;
}

/* Whoever next reads that word has joined this thread. */
void shadow_thread_exit(void)
{
    if (shadow)
        cell_of(object_at(self->exit_word))->leaver = self->id;
}

void shadow_shared_mapping(uint64_t address, uint64_t size)
{
    uint32_t index = mapping_count++ % MAX_MAPPINGS;
    mappings[index].start = address;
    mappings[index].size = size;
}
