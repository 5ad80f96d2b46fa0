#include "workers/sandbox/host_features.h"

#include <errno.h>
#include <linux/landlock.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/process.h"
#include "workers/sandbox/agent_link.h"

static void try_sandbox(HostFeatures *host)
{
    g_autofree char *agent = paths_helper(AGENT_PROGRAM);
    g_autofree char *folder = g_path_get_dirname(agent);
    g_autoptr(AgentPlan) plan = agent_plan_new();
    plan->setup = (AgentSetup){.confined = true, .disk = 1 << 20, .processes = 1};
    agent_plan_set(plan, SETUP_IMAGE, folder);
    agent_plan_set(plan, SETUP_FOLDER, "/");
    agent_plan_add(plan, LAYER_WRITABLE, folder, "/tmp");

    g_autoptr(GError) error = NULL;
    AgentReady ready = {0};
    g_autoptr(AgentLink) link = agent_link_open(plan, &ready, NULL, &error);
    host->no_namespaces = link ? NULL : g_strdup(error->message);
    host->binfmt = ready.binfmt;
    host->overlay = ready.overlay;
}

static void find_cores(HostFeatures *host)
{
    struct rlimit limit;
    host->cores_allowed = getrlimit(RLIMIT_CORE, &limit) == 0 && limit.rlim_max > 0;

    g_autofree char *pattern = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/core_pattern", &pattern, NULL, NULL) ||
        (!strchr(pattern, '/') && *pattern != '|'))
        return;
    g_autofree char *folder = g_path_get_dirname(g_strchomp(pattern));
    host->cores = *pattern == '/' && !strchr(folder, '%') ? CORES_AT_PATH : CORES_ELSEWHERE;
    host->core_folder = host->cores == CORES_AT_PATH ? g_steal_pointer(&folder) : NULL;
}

static void *examine(void *unused G_GNUC_UNUSED)
{
    HostFeatures *host = g_new0(HostFeatures, 1);
    try_sandbox(host);
    find_cores(host);
    /* Before version 2, it forbade moving a file from one folder to another. */
    host->landlock =
        syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) >= 2;
    return host;
}

const HostFeatures *host_features_get(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, examine, NULL);
}

/* The 32-bit architecture that the host's processor may also run; ARCH_COUNT if there is none. */
static Arch compat_arch(void)
{
    Arch host = arch_host();
    return host == ARCH_X86_64 ? ARCH_X86_32 : host == ARCH_AARCH64 ? ARCH_ARM32 : ARCH_COUNT;
}

/* A processor may lack 32-bit mode, as Graviton 4 does, and then Linux refuses the 32-bit
 * personality. That is asked first, since binfmt_misc might run a program in an emulator. A kernel
 * may lack it too, which only running a program shows. */
static void *try_compat_arch(void *unused G_GNUC_UNUSED)
{
    int before = personality(PER_LINUX32);
    if (before < 0 && errno == EINVAL)
        return NULL;
    if (before >= 0)
        personality((unsigned long)before);

    g_autofree char *name = g_strconcat("images/probe/farm-probe-", arch_name(compat_arch()), NULL);
    g_autofree char *probe = paths_helper(name);
    return GINT_TO_POINTER(
        process_check(&(ProcessSpec){.argv = STRINGS(probe), .timeout = MINUTE}, NULL, NULL));
}

bool host_runs_natively(Arch arch)
{
    static GOnce once = G_ONCE_INIT;
    return arch == arch_host() || (arch == compat_arch() && g_once(&once, try_compat_arch, NULL));
}
