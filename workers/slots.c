#include "workers/slots.h"

#include "workers/runner.h"

typedef struct {
    WorkSource *source;
    int index;
    char *scratch;
    TranslationSet *translations;
    GThread *thread;
} SlotThread;

struct Slots {
    int count;
    SlotThread *all;
    TranslationSet *translations;
};

static void *serve(void *data)
{
    SlotThread *slot = data;
    g_autoptr(Runner) runner = runner_new_sharing(slot->scratch, slot->translations);
    for (Work *work; (work = slot->source->take(slot->source, slot->index));) {
        g_autoptr(RunReport) report = runner_run(runner, work->spec, work->cancel);
        slot->source->finish(slot->source, work, report);
    }
    return NULL;
}

Slots *slots_start(WorkSource *source, int count, const char *scratch)
{
    Slots *slots = g_new(Slots, 1);
    *slots = (Slots){count, g_new0(SlotThread, count), translation_set_new(scratch)};
    for (int i = 0; i < count; i++) {
        SlotThread *slot = &slots->all[i];
        *slot = (SlotThread){source, i, g_strdup_printf("%s/slot-%d", scratch, i),
                             slots->translations, NULL};
        slot->thread = g_thread_new("slot", serve, slot);
    }
    return slots;
}

void slots_join(Slots *slots)
{
    for (int i = 0; i < slots->count; i++) {
        g_thread_join(slots->all[i].thread);
        g_free(slots->all[i].scratch);
    }
    translation_set_unref(slots->translations);
    g_free(slots->all);
    g_free(slots);
}
