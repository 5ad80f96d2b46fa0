#include "workers/stalls/poison.h"

#include <string.h>

#include "workers/stalls/plan.h"

static const struct {
    const char *name;
    const char *value;
    const char *rival; /* Another variable by which the user chooses the same. */
} switches[] = {
    {"PYTHONMALLOC", "debug", "PYTHONDEVMODE"},
    {"MALLOC_CONF", "junk:free", NULL}, /* jemalloc */
    {"TALLOC_FREE_FILL", "165", NULL},
    /* These two send small objects to malloc(). */
    {"G_SLICE", "always-malloc", NULL},
    {"GLIBCXX_FORCE_NEW", "1", NULL},
};

bool poison_is_planned(GBytes *plan)
{
    g_autoptr(StallPlan) decoded = plan ? stall_plan_decode(plan, NULL) : NULL;
    return decoded && decoded->header.poison;
}

/* glibc does not overwrite what goes into a thread's cache, so the cache is turned off. */
static GStrv poison_glibc(GStrv env)
{
    g_autoptr(GString) tunables = g_string_new(g_environ_getenv(env, "GLIBC_TUNABLES"));

    if (!strstr(tunables->str, "glibc.malloc.perturb=") &&
        !g_environ_getenv(env, "MALLOC_PERTURB_"))
        g_string_append_printf(tunables, "%sglibc.malloc.perturb=165", tunables->len ? ":" : "");
    if (!strstr(tunables->str, "glibc.malloc.tcache_"))
        g_string_append_printf(tunables, "%sglibc.malloc.tcache_count=0", tunables->len ? ":" : "");
    return g_environ_setenv(env, "GLIBC_TUNABLES", tunables->str, TRUE);
}

GStrv poison_environment(GStrv env)
{
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        if (!switches[i].rival || !g_environ_getenv(env, switches[i].rival))
            env = g_environ_setenv(env, switches[i].name, switches[i].value, FALSE);
    return poison_glibc(env);
}
