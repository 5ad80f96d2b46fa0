/* A worker runs its own GMainContext and drops it on the way out; its owner cancels a timer that it
 * had attached. GLib issue 803 (g_source_destroy against the last g_main_context_unref). */
#include <glib.h>
static gboolean tick(G_GNUC_UNUSED gpointer p)
{
    return G_SOURCE_CONTINUE;
}

static gboolean job(gpointer p)
{
    *(int *)p = 1;
    return G_SOURCE_REMOVE;
}
static int done;

static gpointer worker(gpointer c)
{
    while (!done)
        g_main_context_iteration(c, TRUE);
    g_main_context_unref(c);
    return NULL;
}

int main(void)
{
    GMainContext *c = g_main_context_new();
    GSource *timer = g_timeout_source_new_seconds(30);
    g_source_set_callback(timer, tick, NULL, NULL);
    g_source_attach(timer, c);
    GSource *idle = g_idle_source_new();
    g_source_set_callback(idle, job, &done, NULL);
    g_source_attach(idle, c);
    g_source_unref(idle);
    GThread *t = g_thread_new("worker", worker, c);
    g_source_destroy(timer);
    g_source_unref(timer);
    g_thread_join(t);
    return 0;
}
