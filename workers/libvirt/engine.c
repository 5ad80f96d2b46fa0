/* A machine holds the same sandbox as the native engine uses on the host, so runs get the same
 * view, limits and hang detection. Booting takes seconds, so a session is a machine, and serves
 * every job that needs the same folders of the host's; only the sandbox in it changes with the job.
 */
#include "workers/libvirt/engine.h"

#include "base/error.h"
#include "base/list.h"
#include "base/process.h"
#include "images/identity.h"
#include "workers/libvirt/fetch.h"
#include "workers/libvirt/keeping.h"
#include "workers/libvirt/machine.h"
#include "workers/sandbox/sandbox.h"

typedef struct {
    Venue venue;
    Machine *machine;
    char *scratch;
    Job *job;               /* The sandbox's. */
    void *sandbox;          /* NULL if there is none. */
    GHashTable *identities; /* Of the files that commands have named, by path. */
    bool lost;
} Session;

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
    GPtrArray *exports = g_ptr_array_new_null_terminated(4, g_free, TRUE);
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
                                memory, hash_strings((const char *const *)exports->pdata).hex));
}

static bool probe(const Job *job, G_GNUC_UNUSED Abilities *abilities, Cancel *cancel,
                  GError **error)
{
    g_autofree char *install = machine_missing_packages(job->arch, job->libvirt_uri);
    if (install)
        return error_fail(error, "the libvirt engine needs: %s", install);
    keeping_clear_up(cancel);
    if (kernel_is_ready(job->arch))
        return true;
    g_autoptr(Kernel) kernel = machine_kernel(job->arch, cancel, error);
    return kernel != NULL;
}

static char *path_in_machine(const char *host)
{
    g_autofree char *real = realpath(host, NULL);
    return g_strconcat(MACHINE_EXPORTS, real ? real : host, NULL);
}

static double share(Venue *venue)
{
    return machine_share(((Session *)venue)->machine);
}

static bool fetch(Venue *venue, Execution *execution, const Ended *ended, Cancel *cancel,
                  GError **error)
{
    const Session *session = (Session *)venue;
    g_autofree char *folder = g_build_filename(session->scratch, "files", NULL);
    return fetch_files(venue->link, session->job, !ended->status && !ended->cut, execution, folder,
                       cancel, error);
}

static char *mourn(Venue *venue, const Execution *execution, const GError *cause)
{
    Session *session = (Session *)venue;
    g_autofree char *console = machine_console(session->machine);
    g_autofree char *text = g_strconcat("\n[farm: the machine's console]\n", console, NULL);
    files_write_all(execution->output, text, strlen(text));
    session->lost = true;

    const char *panic = strstr(console, "Kernel panic");
    if (panic)
        return g_strdup_printf("the machine failed: %.*s", (int)strcspn(panic, "\r\n"), panic);
    return g_strdup_printf("the machine froze or ended: %s", cause->message);
}

static void close_sandbox(Session *session)
{
    g_clear_pointer(&session->sandbox, sandbox_engine.close);
    g_clear_pointer(&session->job, job_unref);
}

static void close_session(void *state)
{
    Session *session = state;
    close_sandbox(session);
    machine_stop(session->machine);
    g_hash_table_unref(session->identities);
    g_free(session->scratch);
    g_free(session);
}

static void *open_session(const Job *job, const char *scratch, Cancel *cancel, GError **error)
{
    g_autoptr(GPtrArray) exports = exports_of(job);
    if (exports->len > MOST_EXPORTS) {
        error_fail(error, "the test's files are in %u folders, and a machine can be shown %d",
                   exports->len, MOST_EXPORTS);
        return NULL;
    }
    MachineSpec spec = {job->arch, job->cpu, job->libvirt_uri, job->limits.memory,
                        (const char *const *)exports->pdata};
    Machine *machine = machine_start(&spec, cancel, error);
    if (!machine)
        return NULL;
    Session *session = g_new(Session, 1);
    *session =
        (Session){{machine_link(machine), path_in_machine, share, fetch, mourn},
                  machine,
                  g_strdup(scratch),
                  .identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return session;
}

/* The guest caches the host's files for good. This notices when the user rebuilds a test. */
static bool files_changed(Session *session, const Job *job)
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
    Session *session = state;
    bool stale = files_changed(session, spec->job);
    if (stale || (session->job && !g_str_equal(session->job->key.hex, spec->job->key.hex)))
        close_sandbox(session);
    if (stale &&
        !agent_link_send(session->venue.link, (MessageType)MACHINE_REFRESH, NULL, 0, NULL, error))
        return NULL;

    if (!session->sandbox) {
        session->job = job_ref(spec->job);
        session->sandbox =
            sandbox_open_at(&session->venue, session->job, session->scratch, cancel, error);
    }
    return session->sandbox ? sandbox_engine.run(session->sandbox, spec, cancel, error) : NULL;
}

static bool tidy(void *state)
{
    Session *session = state;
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
