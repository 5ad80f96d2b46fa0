#include "controller/app/background.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "controller/investigate/bisect/bisect.h"
#include "controller/investigate/crosscheck.h"
#include "controller/investigate/last_write/last_write.h"
#include "controller/investigate/shrink.h"
#include "controller/maintenance/gc.h"
#include "controller/report/notify.h"
#include "controller/report/rates/review.h"

/* The search for a last write replays the recipe, so it follows each cluster's shrinking. */
static bool shrink_task(Farm *farm, Cancel *cancel, GError **error)
{
    for (bool found = true; found && farm_uses_chaos(farm) && !cancel_is_set(cancel);)
        if (!shrink_next(farm, &found, cancel, error) || !last_write_find_all(farm, cancel, error))
            return false;
    return true;
}

static const struct {
    const char *name;
    BackgroundTask run;
    TaskSet set;
} kinds[] = {
    {"tidying", gc_task, TASKS_UPKEEP},
    {"shrinking", shrink_task, TASKS_FOLLOW_UP},
    {"bisecting", bisect_task, TASKS_FOLLOW_UP},
    {"cross-checking", crosscheck_task, TASKS_FOLLOW_UP},
    {"rates", rates_task, TASKS_FOLLOW_UP},
    {"notifying", notify_task, TASKS_FOLLOW_UP},
};

typedef struct {
    BackgroundTasks *tasks;
    size_t kind;
    GThread *thread;
    int64_t wakes_answered; /* The wakes from before its last finished pass began. */
} TaskThread;

struct BackgroundTasks {
    Farm *farm;
    Cancel *cancel;
    GMutex lock;
    GCond woken;
    int64_t wakes;
    TaskThread threads[G_N_ELEMENTS(kinds)];
};

/* False when it is time to stop. */
static bool await_wake(TaskThread *own, int64_t *wakes_seen)
{
    BackgroundTasks *tasks = own->tasks;
    Micros deadline = clock_now() + MINUTE;

    g_mutex_lock(&tasks->lock);
    own->wakes_answered = *wakes_seen;
    while (*wakes_seen == tasks->wakes && g_cond_wait_until(&tasks->woken, &tasks->lock, deadline))
        continue;
    *wakes_seen = tasks->wakes;
    g_mutex_unlock(&tasks->lock);
    return !cancel_is_set(tasks->cancel);
}

static void *task_main(void *data)
{
    TaskThread *own = data;
    BackgroundTasks *tasks = own->tasks;
    const char *name = kinds[own->kind].name;
    g_autofree char *lock_path = g_strdup_printf("%s/tasks/%s.lock", tasks->farm->state, name);
    g_autofree char *last_error = NULL;

    for (int64_t wakes_seen = -1; await_wake(own, &wakes_seen);) {
        /* Of two commands in one folder, only one does each task at a time. */
        g_auto(Fd) lock = lock_try(lock_path);
        g_autoptr(GError) error = NULL;
        if (lock < 0 || kinds[own->kind].run(tasks->farm, tasks->cancel, &error) ||
            cancel_is_set(tasks->cancel) || g_strcmp0(last_error, error->message) == 0)
            continue;
        log_notice("Trouble with %s: %s", name, error->message);
        g_free(last_error);
        last_error = g_strdup(error->message);
    }
    return NULL;
}

BackgroundTasks *background_start(Farm *farm, TaskSet set)
{
    BackgroundTasks *tasks = g_new0(BackgroundTasks, 1);
    tasks->farm = farm;
    tasks->cancel = cancel_new(farm->cancel);
    g_mutex_init(&tasks->lock);
    g_cond_init(&tasks->woken);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        tasks->threads[i] = (TaskThread){.tasks = tasks, .kind = i, .wakes_answered = -1};
        if (kinds[i].set == set)
            tasks->threads[i].thread = g_thread_new(kinds[i].name, task_main, &tasks->threads[i]);
    }
    return tasks;
}

void background_wake(BackgroundTasks *tasks)
{
    g_mutex_lock(&tasks->lock);
    tasks->wakes++;
    g_cond_broadcast(&tasks->woken);
    g_mutex_unlock(&tasks->lock);
}

bool background_is_busy(BackgroundTasks *tasks)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&tasks->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (tasks->threads[i].thread && tasks->threads[i].wakes_answered < tasks->wakes)
            return true;
    return false;
}

void background_stop(BackgroundTasks *tasks)
{
    cancel_trigger(tasks->cancel);
    background_wake(tasks);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        g_clear_pointer(&tasks->threads[i].thread, g_thread_join);
    cancel_free(tasks->cancel);
    g_mutex_clear(&tasks->lock);
    g_cond_clear(&tasks->woken);
    g_free(tasks);
}
