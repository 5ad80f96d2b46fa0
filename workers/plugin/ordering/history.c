/* What memory held earlier, while a delayed load is held. The first store to any byte in a period
 * saves the granule around it. What no record covers has not changed, as far back as the last
 * *gap*: a moment at which the kernel, or an untracked instruction, may have written anywhere. */
#include "workers/plugin/ordering/window.h"

#include <string.h>

enum {
    GRANULE = 16,
    MOST_RECORDS = 1 << 18,
    BUCKETS = 1 << 16,
};

typedef struct {
    uint64_t granule;
    uint64_t writer_pc;
    uint32_t writer;
    uint32_t earlier; /* 1 + the index of the record before it in its bucket. */
    Period period;
    Period since;     /* The last gap before it. */
    uint32_t written; /* A bit for each byte that has been written in its period so far. */
    uint8_t bytes[GRANULE];
} Record;

typedef struct {
    Record records[MOST_RECORDS];
    uint32_t latest[BUCKETS];
} History;

static History *history;
static uint32_t record_count;
static Period present, last_gap;

static uint32_t *bucket_of(uint64_t granule)
{
    return &history->latest[(granule ^ granule >> 16) % BUCKETS];
}

static void forget_all(void)
{
    while (record_count > 0)
        *bucket_of(history->records[--record_count].granule) = 0;
    history_note_gap();
}

Period history_begin_period(bool forget)
{
    history = history ?: plugin_reserve(sizeof *history);
    if (forget)
        forget_all();
    return ++present;
}

void history_note_gap(void)
{
    last_gap = ++present;
}

bool history_has_changes(Period since)
{
    return record_count > 0 && history->records[record_count - 1].period >= since;
}

static uint32_t bytes_of(uint64_t address, unsigned size)
{
    return ((1U << size) - 1) << address % GRANULE;
}

/* Of GRANULE, from the record INDEX back to the period EARLIEST. */
static const Record *find(uint32_t index, uint64_t granule, Period earliest)
{
    for (; index && history->records[index - 1].period >= earliest;
         index = history->records[index - 1].earlier)
        if (history->records[index - 1].granule == granule)
            return &history->records[index - 1];
    return NULL;
}

static void save(uint64_t granule, uint32_t bytes, uint64_t pc)
{
    if (record_count == MOST_RECORDS)
        forget_all();
    const Record *last = find(*bucket_of(granule), granule, present);
    uint32_t written = last ? last->written : 0;

    if (!(bytes & ~written) || !memory_can_use(granule * GRANULE, GRANULE, false))
        return;
    Record *record = &history->records[record_count++];
    *record = (Record){granule, pc,       self->id,        *bucket_of(granule),
                       present, last_gap, written | bytes, {0}};
    memcpy(record->bytes, farm_guest_memory(granule * GRANULE), GRANULE);
    *bucket_of(granule) = record_count;
}

void history_note_store(uint64_t address, unsigned size, uint64_t pc)
{
    uint32_t bytes = bytes_of(address, size);

    save(address / GRANULE, bytes % (1 << GRANULE), pc);
    if (bytes >> GRANULE)
        save(address / GRANULE + 1, bytes >> GRANULE, pc);
}

PastValue history_read(uint64_t address, unsigned size, Period earliest)
{
    uint64_t granule = address / GRANULE;
    const Record *first = NULL;

    if (bytes_of(address, size) >> GRANULE)
        return (PastValue){.period = NOW};
    for (const Record *record = find(*bucket_of(granule), granule, earliest); record;
         record = find(record->earlier, granule, earliest))
        if (record->written & bytes_of(address, size))
            first = record;
    if (!first)
        return (PastValue){.period = GREATER(earliest, last_gap)};
    return (PastValue){GREATER(earliest, first->since), first->bytes + address % GRANULE,
                       first->writer, first->writer_pc};
}
