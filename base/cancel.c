#include "base/cancel.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct Cancel {
    atomic_bool set;
    int fd;
    Cancel *parent;
    GMutex lock;
    GSList *children;
};

Cancel *cancel_new(Cancel *parent)
{
    Cancel *cancel = g_new0(Cancel, 1);
    cancel->fd = eventfd(0, EFD_CLOEXEC);
    if (cancel->fd < 0)
        g_error("cannot make an eventfd: %s", g_strerror(errno));
    g_mutex_init(&cancel->lock);
    cancel->parent = parent;
    if (parent) {
        g_mutex_lock(&parent->lock);
        parent->children = g_slist_prepend(parent->children, cancel);
        g_mutex_unlock(&parent->lock);
        if (cancel_is_set(parent))
            cancel_trigger(cancel);
    }
    return cancel;
}

void cancel_free(Cancel *cancel)
{
    if (cancel->parent) {
        g_mutex_lock(&cancel->parent->lock);
        cancel->parent->children = g_slist_remove(cancel->parent->children, cancel);
        g_mutex_unlock(&cancel->parent->lock);
    }
    g_mutex_clear(&cancel->lock);
    close(cancel->fd);
    g_free(cancel);
}

void cancel_trigger(Cancel *cancel)
{
    g_mutex_lock(&cancel->lock);
    cancel->set = true;
    eventfd_write(cancel->fd, 1);
    for (GSList *child = cancel->children; child; child = child->next)
        cancel_trigger(child->data);
    g_mutex_unlock(&cancel->lock);
}

bool cancel_is_set(const Cancel *cancel)
{
    return cancel && cancel->set;
}

int cancel_fd(const Cancel *cancel)
{
    return cancel ? cancel->fd : -1;
}

bool cancel_sleep(const Cancel *cancel, Micros time)
{
    Micros deadline = clock_now() + time;
    struct pollfd wait = {.fd = cancel_fd(cancel), .events = POLLIN};

    for (; time > 0 && !cancel_is_set(cancel); time = deadline - clock_now())
        ppoll(&wait, 1, &(struct timespec){time / SECOND, time % SECOND * 1000}, NULL);
    return !cancel_is_set(cancel);
}
