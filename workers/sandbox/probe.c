#include "workers/sandbox/probe.h"

#include "base/error.h"
#include "base/log.h"
#include "workers/sandbox/emulator_set.h"
#include "workers/sandbox/host_features.h"

/* Takes TEXT. A quark is GLib's record that this process has seen a string. */
static void say_once(char *text)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!g_quark_try_string(text)) {
        g_quark_from_string(text);
        log_notice("%s", text);
    }
    g_free(text);
}

static bool probe_native(const Job *job, const HostFeatures *host, GError **error)
{
    if (!host_runs_natively(job->arch))
        return error_fail(error, "this %s host cannot run %s natively; use the qemu-user engine",
                          arch_name(arch_host()), arch_name(job->arch));
    if (host->no_namespaces && job->image.host && !g_str_equal(job->image.host, "/"))
        return error_fail(error,
                          "without user namespaces (%s), the native engine can use only the "
                          "host's own libraries; choose the image \"/\"",
                          host->no_namespaces);

    if (!host->cores_allowed)
        say_once(
            g_strdup("native runs leave no cores, because the hard limit of `ulimit -c` is 0"));
    else if (host->cores == CORES_ELSEWHERE ||
             (host->cores == CORES_AT_PATH && host->no_namespaces))
        say_once(g_strdup("native runs leave no cores, because the kernel sends them elsewhere; "
                          "`sysctl kernel.core_pattern=core` brings them back"));
    return true;
}

static bool probe_emulated(const Job *job, const HostFeatures *host, EngineFeatures *features,
                           Cancel *cancel, GError **error)
{
    const EmulatorSet *set = emulator_set_get(job, cancel, error);
    if (!set)
        return false;
    const Emulator *emulator = set->emulators[job->arch];
    features->stalls = emulator->hooks;
    features->warm = emulator->hooks;
    if (!emulator->hooks)
        say_once(g_strdup_printf("%s is not farm's own QEMU, so its runs have no stalls",
                                 emulator->path));
    if (!emulator->hooks && !host->binfmt)
        say_once(g_strdup_printf("without a private binfmt_misc (Linux 6.7), %s cannot emulate a "
                                 "test's children: a run that starts a program is not tested",
                                 emulator->path));
    return true;
}

bool sandbox_probe(const Job *job, EngineFeatures *features, Cancel *cancel, GError **error)
{
    const HostFeatures *host = host_features_get();
    if (job->engine == ENGINE_NATIVE ? !probe_native(job, host, error)
                                     : !probe_emulated(job, host, features, cancel, error))
        return false;
    if (host->no_namespaces)
        say_once(g_strdup_printf(
            "running without a sandbox (%s): each run has a copy of its folder, but can use the "
            "network and %s your files",
            host->no_namespaces, host->landlock ? "read" : "read and change"));
    return true;
}
