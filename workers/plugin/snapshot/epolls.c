/* The host reports events in the order of a queue, which it shows only by emptying it. The queue
 * may also have stale entries, which keep their places if they become ready again. So an epoll
 * cannot be copied as it is. Instead it is emptied and filled again, in the same way in which a
 * try's is. Every run does that at its plan's start, snapshot or not, so they all go on alike. */
#include "workers/plugin/snapshot/epolls.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "workers/plugin/plugin.h"
#include "workers/stalls/snapshot_protocol.h"

enum {
    MOST_WATCHES = 1024, /* Of all the process's epolls. */
    NOT_READY = -1,
};

typedef struct {
    int epoll;
    int fd;
    struct epoll_event wanted;
    int place; /* In the queue, or NOT_READY. */
} Watch;

/* By epoll, and then in the order in which they are to be added. */
static Watch watches[MOST_WATCHES];
static size_t watch_count;

static bool is_epoll(int fd)
{
    char link[32], target[sizeof SNAPSHOT_EPOLL + 1] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, target, sizeof target - 1) > 0 && strcmp(target, SNAPSHOT_EPOLL) == 0;
}

/* Not if it has had its one event, or is of another epoll. Nor if this process lacks its
 * descriptor, as when the epoll is a parent's, or a copy of the descriptor keeps the file open. */
static bool can_add_again(const Watch *watch)
{
    if (!(watch->wanted.events & EPOLLHUP) || is_epoll(watch->fd))
        return false;
    if (epoll_ctl(watch->epoll, EPOLL_CTL_ADD, watch->fd, &(struct epoll_event){0}) < 0)
        return errno == EEXIST;
    epoll_ctl(watch->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
    return false;
}

/* From a line such as "tfd: 5 events: 19 data: 5 pos:0 ino:61af sdev:7". */
static bool add_watch(int epoll, const char *line)
{
    const char *events = strstr(line, "events:"), *data = strstr(line, "data:");

    if (watch_count == MOST_WATCHES || !events || !data)
        return false;
    Watch *watch = &watches[watch_count++];
    *watch = (Watch){epoll, (int)strtol(line + strlen("tfd:"), NULL, 10), .place = NOT_READY};
    watch->wanted.events = strtoul(events + strlen("events:"), NULL, 16);
    watch->wanted.data.u64 = strtoull(data + strlen("data:"), NULL, 16);
    return can_add_again(watch);
}

static bool add_watches(int epoll)
{
    char line[256];
    bool known = true;

    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", epoll);
    FILE *info = fopen(line, "re");
    if (!info)
        return false;
    while (known && fgets(line, sizeof line, info))
        known = strncmp(line, "tfd:", strlen("tfd:")) != 0 || add_watch(epoll, line);
    fclose(info);
    return known;
}

/* Gives the events that were in its queue. */
static const struct epoll_event *empty_queue(int epoll, int *count)
{
    static struct epoll_event events[MOST_WATCHES];
    *count = epoll_wait(epoll, events, MOST_WATCHES, 0);
    return events;
}

static int compare_watches(const void *a, const void *b)
{
    const Watch *first = a, *second = b;
    return first->place - second->place ?: first->fd - second->fd;
}

/* An event names its watch only by the guest's data, so all watches with that data count as ready.
 */
static void sort_by_queue(Watch *first, Watch *end)
{
    int count = 0;
    const struct epoll_event *events = empty_queue(first->epoll, &count);

    for (Watch *watch = first; watch < end; watch++)
        for (int place = 0; place < count && watch->place == NOT_READY; place++)
            if (events[place].data.u64 == watch->wanted.data.u64)
                watch->place = place;
    qsort(first, end - first, sizeof *first, compare_watches);
}

/* Adding a watch queues it if its file is ready. For an edge that has been reported already, that
 * has to be undone. */
static bool fill(Watch *first, Watch *end)
{
    bool filled = true;

    for (Watch *watch = first; watch < end; watch++)
        epoll_ctl(watch->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
    for (Watch *watch = first; watch < end; watch++) {
        filled &= epoll_ctl(watch->epoll, EPOLL_CTL_ADD, watch->fd, &watch->wanted) == 0;
        if (watch->place == NOT_READY)
            empty_queue(watch->epoll, &(int){0});
    }
    return filled;
}

static bool save(int epoll)
{
    Watch *first = watches + watch_count;

    if (!add_watches(epoll))
        return false;
    if (first == watches + watch_count)
        return true;
    sort_by_queue(first, watches + watch_count);
    if (!fill(first, watches + watch_count))
        plugin_fail("cannot fill an epoll again");
    return true;
}

bool epolls_save(void)
{
    DIR *folder = opendir("/proc/self/fd");
    bool saved = folder != NULL;

    watch_count = 0;
    for (const struct dirent *entry; saved && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        saved = *entry->d_name == '.' || !is_epoll(fd) || save(fd);
    }
    if (folder)
        closedir(folder);
    return saved;
}

bool epolls_restore(void)
{
    for (Watch *first = watches, *end = first; first < watches + watch_count; first = end) {
        while (end < watches + watch_count && end->epoll == first->epoll)
            end++;
        if (!fill(first, end))
            return false;
    }
    return true;
}
