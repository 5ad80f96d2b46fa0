#include "jobs/build/read_watch.h"

#include <dirent.h>
#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/files.h"
#include "base/list.h"

enum {
    MOST_WATCHES = 30000,
    READS = IN_ACCESS | IN_CLOSE_NOWRITE, /* A mapped file gives no IN_ACCESS. */
    WRITES = IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_DELETE,
};

static const Micros poll_interval = SECOND / 50;

typedef struct {
    char *path;
    WatchFlags flags;
} Watched;

struct ReadWatch {
    Fd inotify;
    GHashTable *watched; /* Watch descriptor -> list of Watched: links give a file many names. */
    GHashTable *uses;
    bool complete;
    Cancel *stop;
    GThread *thread;
};

static Watched *watched_new(const char *path, WatchFlags flags)
{
    return g_memdup2(&(Watched){g_strdup(path), flags}, sizeof(Watched));
}

static void watched_free(Watched *watched)
{
    g_free(watched->path);
    g_free(watched);
}

ReadWatch *read_watch_new(void)
{
    ReadWatch *watch = g_new(ReadWatch, 1);
    *watch = (ReadWatch){
        .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
        .watched = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .stop = cancel_new(NULL)};
    watch->complete = watch->inotify >= 0;
    return watch;
}

static void join(ReadWatch *watch)
{
    cancel_trigger(watch->stop);
    if (watch->thread)
        g_thread_join(g_steal_pointer(&watch->thread));
}

void read_watch_free(ReadWatch *watch)
{
    if (!watch)
        return;
    join(watch);
    files_close(&watch->inotify);
    g_hash_table_unref(watch->watched);
    g_hash_table_unref(watch->uses);
    cancel_free(watch->stop);
    g_free(watch);
}

/* Whether PLACE is a folder that was not yet watched. */
static bool add_one(ReadWatch *watch, const Watched *place)
{
    bool full = g_hash_table_size(watch->watched) >= MOST_WATCHES;
    int id = full ? -1 : inotify_add_watch(watch->inotify, place->path, READS | WRITES);
    if (id < 0) {
        watch->complete &= !full && errno != ENOSPC && errno != ENOMEM;
        return false;
    }
    bool is_folder = g_file_test(place->path, G_FILE_TEST_IS_DIR);
    GPtrArray *names = g_hash_table_lookup(watch->watched, GINT_TO_POINTER(id));
    if (names && is_folder)
        return false;
    if (!names)
        g_hash_table_insert(watch->watched, GINT_TO_POINTER(id), names = list_new(watched_free));
    g_ptr_array_add(names, watched_new(place->path, place->flags));
    return is_folder;
}

static void queue_children(const Watched *place, GQueue *queue)
{
    DIR *folder = opendir(place->path);
    if (!folder)
        return;
    bool deep = place->flags & WATCH_SUBFOLDERS;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (entry->d_type == DT_REG || g_str_equal(name, ".") || g_str_equal(name, "..") ||
            g_str_equal(name, ".git") || g_str_equal(name, ".farm"))
            continue;
        g_autofree char *path = g_build_filename(place->path, name, NULL);
        bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
        bool wanted = g_file_test(path, G_FILE_TEST_IS_SYMLINK)
                          ? (place->flags & WATCH_LINKS) && (deep || !is_folder)
                          : deep && is_folder;
        if (wanted)
            g_queue_push_tail(queue, watched_new(path, place->flags));
    }
    closedir(folder);
}

/* Breadth first, so that what is near is watched even if there are too many folders. */
void read_watch_add(ReadWatch *watch, const char *path, WatchFlags flags)
{
    GQueue queue = G_QUEUE_INIT;
    g_queue_push_tail(&queue, watched_new(path, flags));
    for (Watched *place; (place = g_queue_pop_head(&queue)); watched_free(place))
        if (add_one(watch, place))
            queue_children(place, &queue);
}

static void note_use(ReadWatch *watch, const Watched *place, const struct inotify_event *event)
{
    bool writes = event->mask & WRITES;
    if (!(event->mask & (READS | WRITES)) ||
        ((event->mask & IN_ISDIR) && !writes && (event->len || !(place->flags & WATCH_LISTINGS))))
        return;
    char *path = g_build_filename(place->path, event->len ? event->name : NULL, NULL);
    FileUse use = GPOINTER_TO_UINT(g_hash_table_lookup(watch->uses, path));
    if (!use)
        use = writes ? FILE_USE_WRITTEN : FILE_USE_READ;
    else if (use == FILE_USE_READ && writes)
        use = FILE_USE_READ_THEN_WRITTEN;
    g_hash_table_insert(watch->uses, path, GUINT_TO_POINTER(use));
}

static void take_events(ReadWatch *watch, bool wanted)
{
    _Alignas(struct inotify_event) char events[65536];
    for (ssize_t size; (size = read(watch->inotify, events, sizeof events)) > 0;) {
        for (const char *at = events; wanted && at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            const GPtrArray *names =
                g_hash_table_lookup(watch->watched, GINT_TO_POINTER(event->wd));
            watch->complete &= !(event->mask & IN_Q_OVERFLOW);
            for (guint i = 0; names && i < names->len; i++)
                note_use(watch, names->pdata[i], event);
            at += sizeof *event + event->len;
        }
    }
}

static void *follow_events(void *data)
{
    ReadWatch *watch = data;
    while (cancel_sleep(watch->stop, poll_interval))
        take_events(watch, true);
    take_events(watch, true);
    return NULL;
}

void read_watch_start(ReadWatch *watch)
{
    take_events(watch, false); /* Our own reading of the folders. */
    watch->thread = g_thread_new("read-watch", follow_events, watch);
}

GHashTable *read_watch_stop(ReadWatch *watch, bool *complete)
{
    join(watch);
    *complete = watch->complete;
    return watch->uses;
}
