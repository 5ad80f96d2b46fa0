#include "jobs/git/access.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "jobs/git/command.h"

static const char passive_keys[] = "^(http|url)\\.";
/* These can name commands. Like git, we run none from a repository that is another user's. */
static const char all_keys[] =
    "^(http|url|credential|ssh)\\.|^core\\.(sshcommand|askpass|gitproxy)$|"
    "^lfs\\.(.*\\.access|url)$";

static bool is_ours(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* "http.extraheader" as "http.https://host/.extraheader"; NULL if SERVER does not speak HTTP. */
static char *header_key_for(const char *server)
{
    if (!server || !(g_str_has_prefix(server, "https://") || g_str_has_prefix(server, "http://")))
        return NULL;
    const char *host = strstr(server, "://") + strlen("://");
    return g_strdup_printf("http.%.*s/.extraheader", (int)(host - server + strcspn(host, "/")),
                           server);
}

/* LINE is a key, a space and a value. A key with no value is true. */
static void add_setting(GStrvBuilder *env, const char *line, const char *server, int *count)
{
    g_auto(GStrv) parts = g_strsplit(line, " ", 2);
    g_autofree char *key =
        g_str_equal(parts[0], "http.extraheader") ? header_key_for(server) : g_strdup(parts[0]);
    if (!key || !strchr(key, '.'))
        return;
    g_autofree char *named = g_strdup_printf("GIT_CONFIG_KEY_%d=%s", *count, key);
    g_autofree char *value = g_strdup_printf("GIT_CONFIG_VALUE_%d=%s", *count, parts[1] ?: "true");
    g_strv_builder_add_many(env, named, value, NULL);
    ++*count;
}

GStrv git_access_environment(const char *origin, const char *server)
{
    const char *const *list = STRINGS("config", "--show-scope", "--get-regexp",
                                      is_ours(origin) ? all_keys : passive_keys);
    g_autofree char *settings =
        g_path_is_absolute(origin) ? git_command_output(origin, NULL, list, NULL, NULL) : NULL;
    if (!settings)
        return g_new0(char *, 1);

    /* Git reads the user's global settings by itself, and must not send a header twice. */
    g_auto(GStrv) lines = g_strsplit(settings, "\n", -1);
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    int count = (int)g_ascii_strtoll(g_getenv("GIT_CONFIG_COUNT") ?: "0", NULL, 10);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "local\t") || g_str_has_prefix(*line, "worktree\t"))
            add_setting(env, strchr(*line, '\t') + 1, server, &count);
    g_autofree char *total = g_strdup_printf("GIT_CONFIG_COUNT=%d", count);
    g_strv_builder_add(env, total);
    return g_strv_builder_end(env);
}
