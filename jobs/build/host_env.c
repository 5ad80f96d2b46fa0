#include "jobs/build/host_env.h"

#include <stdlib.h>

#include "base/mask.h"
#include "base/process.h"
#include "base/text.h"

static const char toolchain_names[] =
    "^(CC|CXX|CPP|FC|AS|AR|LD|(C|CXX|CPP|F|AS|LD|GO|RUST)FLAGS|LDLIBS|LIBS|CPATH|"
    "C(PLUS)?_INCLUDE_PATH|(LD_)?LIBRARY_PATH|PKG_CONFIG\\w*|CMAKE_\\w+|CGO_\\w+|"
    "GO(ROOT|PATH|PROXY|PRIVATE|CACHE|MODCACHE|TOOLCHAIN|EXPERIMENT)|CARGO_HOME|RUSTUP_\\w+|"
    "JAVA_HOME|DOTNET_ROOT|PYTHONPATH|VIRTUAL_ENV)$";

/* PATH is not part of a step's key. The programs that the step really ran are: see host_files.h. */
static const char access_names[] =
    "^(PATH|HOME|USER|LOGNAME|TMPDIR|(?i:(https?|ftp|all|no)_proxy)|SSH_AUTH_SOCK|"
    "SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|XDG_(RUNTIME_DIR|CACHE_HOME)|"
    "DBUS_SESSION_BUS_ADDRESS|DOCKER_HOST|CONTAINER_HOST|CCACHE_DIR)$";

static bool matches(const char *pattern, const char *name)
{
    return g_regex_match_simple(pattern, name, G_REGEX_RAW, 0);
}

GStrv host_env_keyed(const BuildStep *step, const char *text)
{
    const char *const *set_by_shell = STRINGS("PWD", "OLDPWD", "SHLVL", "_");
    g_auto(GStrv) words = g_regex_split_simple("\\W+", text, G_REGEX_RAW, 0);
    g_auto(GStrv) names = g_listenv();
    qsort(names, g_strv_length(names), sizeof *names, text_compare);

    GStrv keyed = g_new0(char *, 1);
    for (char **name = names; *name; name++) {
        bool named = **name && g_strv_contains((const char *const *)words, *name) &&
                     !g_strv_contains(set_by_shell, *name) && !matches(access_names, *name);
        bool passed = g_strv_contains((const char *const *)step->pass_env, *name);
        bool of_toolchain = matches(toolchain_names, *name);
        if (passed || (named && !of_toolchain))
            mask_add_variable(*name);
        if (named || passed || of_toolchain)
            keyed = g_environ_setenv(keyed, *name, g_getenv(*name), TRUE);
    }
    return keyed;
}

GStrv host_env_hidden(GStrv given)
{
    g_auto(GStrv) names = g_listenv();
    g_autoptr(GStrvBuilder) hidden = g_strv_builder_new();
    for (char **name = names; *name; name++)
        if (**name && !g_environ_getenv(given, *name) && !matches(access_names, *name))
            g_strv_builder_add(hidden, *name);
    return g_strv_builder_end(hidden);
}
