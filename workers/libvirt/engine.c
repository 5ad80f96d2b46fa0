/* A machine holds the same sandbox as the native engine uses on the host, so runs get the same
 * view, limits and hang detection. Booting takes seconds, so a session is a machine, and serves
 * every job that needs the same folders of the host's; only the sandbox in it changes with the job.
 */
#include "workers/libvirt/engine.h"

#include "base/error.h"
#include "base/list.h"
#include "base/process.h"
#include "images/identity.h"
#include "workers/libvirt/copy_out.h"
#include "workers/libvirt/domain_guard.h"
#include "workers/libvirt/vm.h"
#include "workers/sandbox/sandbox.h"

typedef struct {
    AgentHost agent_host;
    Vm *vm;
    char *scratch;
    Job *job;               /* The job that the sandbox was opened for. */
    void *sandbox;          /* NULL if there is none. */
    GHashTable *identities; /* Of the files that commands have named, by path. */
    bool lost;
} VmSession;

static void add_export(GPtrArray *exports, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return;
    g_autofree char *folder =
        g_file_test(real, G_FILE_TEST_IS_DIR) ? g_strdup(real) : g_path_get_dirname(real);
    for (guint i = exports->len; i-- > 0;) {
        if (files_is_within(folder, exports->pdata[i]))
            return;
        if (files_is_within(exports->pdata[i], folder))
            g_ptr_array_remove_index(exports, i);
    }
    g_ptr_array_add(exports, g_steal_pointer(&folder));
}

/* The fewest folders that hold what the job needs. The sandbox shows a run only its own part. */
static GPtrArray *exports_of(const Job *job)
{
    GPtrArray *exports = list_new(g_free);
    add_export(exports, job->image.host);
    each_in (const Mount, mount, job->mounts)
        add_export(exports, mount->host);
    return exports;
}

static Hash session_key(const Job *job)
{
    g_autoptr(GPtrArray) exports = exports_of(job);
    g_autofree char *memory = g_strdup_printf("%" G_GINT64_FORMAT, job->limits.memory);
    return hash_strings(STRINGS(arch_name(job->arch), job->cpu ?: "", job->libvirt_uri ?: "",
                                memory, hash_strings(list_strings(exports)).hex));
}

static bool probe(const Job *job, G_GNUC_UNUSED EngineFeatures *features, Cancel *cancel,
                  GError **error)
{
    g_autofree char *install = vm_missing_packages(job->arch, job->libvirt_uri);
    if (install)
        return error_fail(error, "the libvirt engine needs: %s", install);
    domain_guard_end_abandoned(cancel);
    if (kernel_is_ready(job->arch))
        return true;
    g_autoptr(Kernel) kernel = vm_kernel(job->arch, cancel, error);
    return kernel != NULL;
}

static char *path_in_vm(const char *host)
{
    g_autofree char *real = realpath(host, NULL);
    return g_strconcat(VM_EXPORTS, real ? real : host, NULL);
}

static double share(AgentHost *agent_host)
{
    return vm_cpu_share(((VmSession *)agent_host)->vm);
}

static bool fetch(AgentHost *agent_host, Execution *execution, const RunEnded *ended,
                  Cancel *cancel, GError **error)
{
    const VmSession *session = (VmSession *)agent_host;
    g_autofree char *folder = g_build_filename(session->scratch, "files", NULL);
    return copy_out_files(agent_host->link, session->job, !ended->status && !ended->kill_reason,
                          execution, folder, cancel, error);
}

static char *explain_failure(AgentHost *agent_host, const Execution *execution, const GError *cause)
{
    VmSession *session = (VmSession *)agent_host;
    g_autofree char *console = vm_console(session->vm);
    g_autofree char *text = g_strconcat("\n[farm: the machine's console]\n", console, NULL);
    files_write_all(execution->output, text, strlen(text));
    session->lost = true;

    const char *panic = strstr(console, "Kernel panic");
    if (panic)
        return g_strdup_printf("the machine failed: %.*s", (int)strcspn(panic, "\r\n"), panic);
    return g_strdup_printf("the machine froze or ended: %s", cause->message);
}

static void close_sandbox(VmSession *session)
{
    g_clear_pointer(&session->sandbox, sandbox_engine.close);
    g_clear_pointer(&session->job, job_unref);
}

static void close_session(void *state)
{
    VmSession *session = state;
    close_sandbox(session);
    vm_stop(session->vm);
    g_hash_table_unref(session->identities);
    g_free(session->scratch);
    g_free(session);
}

static void *open_session(const Job *job, const char *scratch,
                          TranslationSet *translations G_GNUC_UNUSED, Cancel *cancel,
                          GError **error)
{
    g_autoptr(GPtrArray) exports = exports_of(job);
    if (exports->len > MOST_EXPORTS) {
        error_fail(error, "the test's files are in %u folders, and a machine can be shown %d",
                   exports->len, MOST_EXPORTS);
        return NULL;
    }
    VmSpec spec = {job->arch, job->cpu, job->libvirt_uri, job->limits.memory,
                   list_strings(exports)};
    Vm *vm = vm_start(&spec, cancel, error);
    if (!vm)
        return NULL;
    VmSession *session = g_new(VmSession, 1);
    *session =
        (VmSession){{vm_link(vm), path_in_vm, share, fetch, explain_failure},
                    vm,
                    g_strdup(scratch),
                    .identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return session;
}

/* The guest never re-reads a host file that it has cached. This notices when the user rebuilds a
 * test, so that the cache can be dropped. */
static bool files_changed(VmSession *session, const Job *job)
{
    bool changed = false;
    for (char **word = job->command; *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, job->folder);
        Hash identity;
        if (!identity_of_file(path, "", &identity, NULL))
            continue;
        const char *before = g_hash_table_lookup(session->identities, path);
        changed |= before && !g_str_equal(before, identity.hex);
        g_hash_table_replace(session->identities, g_steal_pointer(&path), g_strdup(identity.hex));
    }
    return changed;
}

static Execution *run(void *state, const RunSpec *spec, Cancel *cancel, GError **error)
{
    VmSession *session = state;
    bool stale = files_changed(session, spec->job);
    if (stale || (session->job && !g_str_equal(session->job->key.hex, spec->job->key.hex)))
        close_sandbox(session);
    if (stale &&
        !agent_link_send(session->agent_host.link, (MessageType)VM_REFRESH, NULL, 0, NULL, error))
        return NULL;

    if (!session->sandbox) {
        session->job = job_ref(spec->job);
        session->sandbox =
            sandbox_open_at(&session->agent_host, session->job, session->scratch, cancel, error);
    }
    return session->sandbox ? sandbox_engine.run(session->sandbox, spec, cancel, error) : NULL;
}

static bool tidy(void *state)
{
    VmSession *session = state;
    if (!session->lost && !sandbox_engine.tidy(session->sandbox))
        close_sandbox(session);
    return !session->lost;
}

const Engine libvirt_engine = {
    .probe = probe,
    .session_key = session_key,
    .open = open_session,
    .run = run,
    .tidy = tidy,
    .close = close_session,
};
