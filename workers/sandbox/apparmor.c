#include "workers/sandbox/apparmor.h"

#include "base/hash.h"
#include "base/paths.h"
#include "workers/sandbox/agent_link.h"

bool apparmor_restricts_namespaces(void)
{
    g_autofree char *value = NULL;
    return g_file_get_contents("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", &value,
                               NULL, NULL) &&
           *value == '1';
}

char *apparmor_profile_name(void)
{
    g_autofree char *agent = paths_helper(AGENT_PROGRAM);
    return g_strdup_printf("farm-agent-%.8s", hash_bytes(agent, strlen(agent)).hex);
}

char *apparmor_profile(void)
{
    g_autofree char *name = apparmor_profile_name();
    g_autofree char *agent = paths_helper(AGENT_PROGRAM);
    /* AppArmor reads the path as a pattern, which must match no other program. */
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *at = agent; *at; at++)
        g_string_append_printf(pattern,
                               g_ascii_isalnum(*at) || strchr("/._-", *at) ? "%c" : "\\%03o",
                               (unsigned char)*at);
    return g_strdup_printf(
        "# Lets farm make user namespaces for its sandbox, and restricts nothing.\n"
        "abi <abi/4.0>,\n"
        "profile %s \"%s\" flags=(unconfined) {\n"
        "  userns,\n"
        "}\n",
        name, pattern->str);
}
