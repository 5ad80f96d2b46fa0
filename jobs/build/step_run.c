#include "jobs/build/step_run.h"

#include "jobs/build/host_env.h"

Arch step_run_arch(const StepRun *run)
{
    return run->step->shared ? arch_host() : run->variant.arch;
}

GStrv step_run_own_env(const StepRun *run)
{
    GStrv env = g_strdupv(run->step->env);
    GStrv flavour = run->step->shared ? NULL : run->variant.flavour->env;
    for (; flavour && *flavour; flavour++) {
        g_auto(GStrv) parts = g_strsplit(*flavour, "=", 2);
        env = g_environ_setenv(env, parts[0], parts[1] ?: "", TRUE);
    }
    return env;
}

char *step_run_text(const StepRun *run)
{
    g_auto(GStrv) env = step_run_own_env(run);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)run->step->command);
    g_strv_builder_addv(words, (const char **)run->step->container);
    for (char **setting = env; *setting; setting++)
        g_strv_builder_add(words, strchrnul(*setting, '='));
    g_auto(GStrv) all = g_strv_builder_end(words);
    return g_strjoinv("\n", all);
}

GStrv step_run_host_env(const StepRun *run)
{
    g_autofree char *text = step_run_text(run);
    g_auto(GStrv) own = step_run_own_env(run);
    GStrv env = host_env_keyed(run->step, text);
    for (char **setting = own; *setting; setting++) {
        *strchrnul(*setting, '=') = '\0';
        env = g_environ_unsetenv(env, *setting);
    }
    return env;
}

char *step_run_search_path(const StepRun *run)
{
    g_auto(GStrv) own = step_run_own_env(run);
    return g_strdup(g_environ_getenv(own, "PATH") ?: g_getenv("PATH") ?: "/usr/bin:/bin");
}
