/* GLib orders threads with futexes, in code that ThreadSanitizer cannot see. Under it, these stand
 * between our calls and GLib's functions (the linker's --wrap), and tell it of each ordering. */
#include <glib.h>

/* Their header comes with each compiler's sanitizer runtime, which clang-tidy lacks. */
void __tsan_acquire(void *address);
void __tsan_release(void *address);

#define WRAPPED(function) __typeof__(function) __real_##function, __wrap_##function;
WRAPPED(g_mutex_lock)
WRAPPED(g_mutex_unlock)
WRAPPED(g_cond_wait)
WRAPPED(g_cond_wait_until)
WRAPPED(g_thread_pool_new)
WRAPPED(g_thread_pool_push)
WRAPPED(g_thread_pool_free)
WRAPPED(g_atomic_rc_box_release_full)
WRAPPED(g_once_init_enter)
WRAPPED(g_once_init_leave)
WRAPPED(g_once_impl)

const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    /* The C library's lock on the time zone is out of sight too. */
    return "called_from_lib:libglib-2.0.so\nrace:tzset_internal\n";
}

void __wrap_g_mutex_lock(GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

void __wrap_g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_cond_wait(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean __wrap_g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 deadline)
{
    __tsan_release(mutex);
    gboolean woken = __real_g_cond_wait_until(cond, mutex, deadline);
    __tsan_acquire(mutex);
    return woken;
}

typedef struct {
    GFunc work;
    void *data;
} Pool;

static void work_in_pool(void *item, void *data)
{
    __tsan_acquire(item);
    const Pool *pool = data;
    pool->work(item, pool->data);
    __tsan_release(data);
}

GThreadPool *__wrap_g_thread_pool_new(GFunc work, void *data, int threads, gboolean exclusive,
                                      GError **error)
{
    return __real_g_thread_pool_new(work_in_pool, g_memdup2(&(Pool){work, data}, sizeof(Pool)),
                                    threads, exclusive, error);
}

gboolean __wrap_g_thread_pool_push(GThreadPool *pool, void *item, GError **error)
{
    __tsan_release(item);
    return __real_g_thread_pool_push(pool, item, error);
}

void __wrap_g_thread_pool_free(GThreadPool *pool, gboolean at_once, gboolean wait)
{
    void *data = pool->user_data;
    __real_g_thread_pool_free(pool, at_once, wait);
    __tsan_acquire(data);
}

static _Thread_local GDestroyNotify clear_box;

static void clear_after_all_users(void *box)
{
    __tsan_acquire(box);
    clear_box(box);
}

void __wrap_g_atomic_rc_box_release_full(void *box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, clear_after_all_users);
}

void __wrap_g_once_init_leave(volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    __real_g_once_init_leave(location, result);
}

gboolean __wrap_g_once_init_enter(volatile void *location)
{
    gboolean first = __real_g_once_init_enter(location);
    __tsan_acquire((void *)location);
    return first;
}

static _Thread_local GThreadFunc make_once;

static void *make_and_publish(void *call)
{
    void **arguments = call;
    GOnce *once = arguments[0];
    void *made = make_once(arguments[1]);
    __tsan_release((void *)&once->status);
    return made;
}

void *__wrap_g_once_impl(GOnce *once, GThreadFunc make, void *argument)
{
    make_once = make;
    void *made = __real_g_once_impl(once, make_and_publish, (void *[]){once, argument});
    __tsan_acquire((void *)&once->status);
    return made;
}
