#include "controller/chores.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "controller/bisect/bisect.h"
#include "controller/care/gc.h"
#include "controller/chaos/shrink.h"
#include "controller/crosscheck.h"
#include "controller/nightly/notify.h"
#include "controller/rates/review.h"

static const struct {
    const char *name;
    Chore work;
    ChoreSet set;
} kinds[] = {
    {"tidying", gc_chore, CHORES_UPKEEP},
    {"shrinking", shrink_chore, CHORES_FOLLOW_UP},
    {"bisecting", bisect_chore, CHORES_FOLLOW_UP},
    {"cross-checking", crosscheck_chore, CHORES_FOLLOW_UP},
    {"rates", rates_chore, CHORES_FOLLOW_UP},
    {"notifying", notify_chore, CHORES_FOLLOW_UP},
};

typedef struct {
    Chores *chores;
    size_t kind;
    GThread *thread;
} Hand;

struct Chores {
    Farm *farm;
    Cancel *cancel;
    GMutex lock;
    GCond woken;
    int64_t wakes;
    Hand hands[G_N_ELEMENTS(kinds)];
};

/* False when it is time to stop. */
static bool await_turn(Chores *chores, int64_t *wakes_seen)
{
    Micros deadline = clock_now() + MINUTE;

    g_mutex_lock(&chores->lock);
    while (*wakes_seen == chores->wakes &&
           g_cond_wait_until(&chores->woken, &chores->lock, deadline))
        continue;
    *wakes_seen = chores->wakes;
    g_mutex_unlock(&chores->lock);
    return !cancel_is_set(chores->cancel);
}

static void *work(void *data)
{
    const Hand *hand = data;
    Chores *chores = hand->chores;
    const char *name = kinds[hand->kind].name;
    g_autofree char *lock_path = g_strdup_printf("%s/chores/%s.lock", chores->farm->state, name);
    g_autofree char *said = NULL;

    for (int64_t wakes_seen = -1; await_turn(chores, &wakes_seen);) {
        /* Of two commands in one folder, only one does each chore at a time. */
        g_auto(Fd) lock = lock_try(lock_path);
        g_autoptr(GError) error = NULL;
        if (lock < 0 || kinds[hand->kind].work(chores->farm, chores->cancel, &error) ||
            cancel_is_set(chores->cancel) || g_strcmp0(said, error->message) == 0)
            continue;
        log_notice("Trouble with %s: %s", name, error->message);
        g_free(said);
        said = g_strdup(error->message);
    }
    return NULL;
}

Chores *chores_start(Farm *farm, ChoreSet set)
{
    Chores *chores = g_new0(Chores, 1);
    chores->farm = farm;
    chores->cancel = cancel_new(farm->cancel);
    g_mutex_init(&chores->lock);
    g_cond_init(&chores->woken);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        chores->hands[i] = (Hand){.chores = chores, .kind = i};
        if (kinds[i].set == set)
            chores->hands[i].thread = g_thread_new(kinds[i].name, work, &chores->hands[i]);
    }
    return chores;
}

void chores_wake(Chores *chores)
{
    g_mutex_lock(&chores->lock);
    chores->wakes++;
    g_cond_broadcast(&chores->woken);
    g_mutex_unlock(&chores->lock);
}

void chores_stop(Chores *chores)
{
    cancel_trigger(chores->cancel);
    chores_wake(chores);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        g_clear_pointer(&chores->hands[i].thread, g_thread_join);
    cancel_free(chores->cancel);
    g_mutex_clear(&chores->lock);
    g_cond_clear(&chores->woken);
    g_free(chores);
}
