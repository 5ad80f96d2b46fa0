#include "controller/investigate/debug/bundle.h"

#include <sys/stat.h>
#include <utime.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "controller/investigate/debug/debugger.h"
#include "controller/investigate/source_lines.h"
#include "controller/store/clusters.h"
#include "triage/core/core.h"

enum {
    MOST_SOURCE_FILES = 300
};

typedef struct {
    Store *store;
    const StoredFailure *failure;
    const char *folder;
    Cancel *cancel;
    Bundle *bundle;
} BundleWriter;

StoredFailure *bundle_choose(Store *store, const char *id, FailureId chosen, GError **error)
{
    ClusterId cluster = 0;
    if (!store_cluster_find(store, id, &cluster, error))
        return NULL;
    if (!chosen)
        return store_pick_failure(store, cluster, PICK_TO_SHOW, error);
    g_autoptr(StoredFailure) failure = store_failure(store, chosen, NULL);
    if (failure && failure->cluster == cluster)
        return g_steal_pointer(&failure);
    error_usage(error, "cluster %s has no failure %" G_GINT64_FORMAT "; `farm show %s` lists them",
                id, chosen, id);
    return NULL;
}

char *bundle_folder(Store *store, const char *name, GError **error)
{
    g_autofree char *parent = g_build_filename(store_state(store), "debug", NULL);
    g_autofree char *folder = g_build_filename(parent, name, NULL);
    files_remove_older(parent, 2 * DAY);
    return files_remove(folder, error) ? g_steal_pointer(&folder) : NULL;
}

void bundle_free(Bundle *bundle)
{
    g_free(bundle->exe);
    g_ptr_array_unref(bundle->library_folders);
    g_ptr_array_unref(bundle->checkouts);
    g_ptr_array_unref(bundle->debug_files);
    g_free(bundle);
}

/* False if TEXT was there already. */
static bool add_once(GPtrArray *texts, const char *text)
{
    if (g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        return false;
    g_ptr_array_add(texts, g_strdup(text));
    return true;
}

/* A path for NAME in PART of the bundle, with its folder made. A test chose NAME, so no ".." in it
 * may lead out. */
static char *make_path(const BundleWriter *writer, const char *part, const char *name,
                       GError **error)
{
    g_autofree char *inside = g_canonicalize_filename(name, "/");
    g_autofree char *path = g_build_filename(writer->folder, part, inside, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    return files_make_folder(parent, error) ? g_steal_pointer(&path) : NULL;
}

static char *extract(const BundleWriter *writer, const StoredArtifact *artifact, const char *part,
                     GError **error)
{
    g_autofree char *path = make_path(writer, part, artifact->name, error);
    if (!path || !blobs_extract(store_blobs(writer->store), &artifact->hash, path, error))
        return NULL;
    return g_steal_pointer(&path);
}

static bool add_logs(const BundleWriter *writer, const GPtrArray *artifacts, GError **error)
{
    each_in (StoredArtifact, artifact, artifacts) {
        if (artifact->kind != ARTIFACT_LOG && artifact->kind != ARTIFACT_CRASH_FILE)
            continue;
        g_autofree char *path = extract(writer, artifact, "files", error);
        if (!path)
            return false;
    }
    return true;
}

static bool add_to_root(const BundleWriter *writer, const char *guest, const char *host,
                        GError **error)
{
    g_autofree char *path = guest ? make_path(writer, BUNDLE_ROOT, guest, error) : NULL;
    return !guest ||
           (path && (g_file_test(path, G_FILE_TEST_EXISTS) || files_copy(host, path, error)));
}

static bool add_modules(const BundleWriter *writer, const GPtrArray *modules, GError **error)
{
    each_in (CoreModule, module, modules) {
        g_autofree char *folder = g_path_get_dirname(module->guest);
        if (!add_to_root(writer, module->guest, module->host, error) ||
            !add_to_root(writer, module->debug_guest, module->debug_host, error))
            return false;
        if (module->debug_guest)
            add_once(writer->bundle->debug_files, module->debug_guest);
        if (module->is_exe)
            writer->bundle->exe = g_strdup(module->guest);
        else
            add_once(writer->bundle->library_folders, folder);
    }
    return true;
}

static GArray *job_path_mappings(const Job *job)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(PathMapping));
    if (job) {
        g_array_append_vals(mappings, &(PathMapping){"/", job->image.host}, 1);
        each_in (Mount, mount, job->mounts)
            g_array_append_vals(mappings, &(PathMapping){mount->guest, mount->host}, 1);
    }
    return mappings;
}

/* The binaries that were kept with the core are used in place of the files at their paths today. */
static bool add_core(const BundleWriter *writer, const GPtrArray *artifacts,
                     const StoredArtifact *core, GError **error)
{
    const Job *job = writer->failure->spec->job;
    g_autoptr(GArray) mappings = job_path_mappings(job);
    g_autoptr(GPtrArray) kept = list_new(g_free);
    g_autofree char *packed = blobs_path(store_blobs(writer->store), &core->hash);
    CoreSource source = {.core = packed, .folder = job ? job->folder : NULL, .search = !job};

    each_in (StoredArtifact, artifact, artifacts) {
        if (artifact->kind != ARTIFACT_EXE && artifact->kind != ARTIFACT_LIBRARY)
            continue;
        char *path = extract(writer, artifact, BUNDLE_ROOT, error);
        if (!path)
            return false;
        chmod(path, 0755);
        g_ptr_array_add(kept, path);
        g_array_append_vals(mappings, &(PathMapping){artifact->name, path}, 1);
        if (artifact->kind == ARTIFACT_EXE)
            source.exe = path;
    }
    source.mappings = (const PathMapping *)mappings->data;
    source.mapping_count = mappings->len;

    g_autoptr(GPtrArray) modules = list_new(core_module_free);
    g_autofree char *restored = g_build_filename(writer->folder, BUNDLE_CORE, NULL);
    return core_restore(&source, restored, modules, writer->cancel, error) &&
           add_modules(writer, modules, error);
}

/* A file that the commit lacks, because the build made it, is left out. */
static bool add_source(const BundleWriter *writer, const char *name, GError **error)
{
    g_autoptr(GBytes) text = source_file(writer->store, writer->failure->sha, name);
    if (!text || !g_bytes_get_size(text))
        return true;
    g_autofree char *path = make_path(writer, "source", name, error);
    if (!path || !files_write(path, g_bytes_get_data(text, NULL), g_bytes_get_size(text), error))
        return false;
    /* gdb warns of a source file that is newer than the program. */
    time_t failed = writer->failure->finished / SECOND;
    utime(path, &(struct utimbuf){failed, failed});
    return true;
}

/* The checkout that built it has moved on to other commits, and would show the wrong lines. */
static bool add_sources(const BundleWriter *writer, GError **error)
{
    g_autoptr(GPtrArray) names = list_new(g_free);
    each_in (Thread, thread, writer->failure->evidence->threads) {
        each_in (Frame, frame, thread->frames) {
            size_t length = writer->failure->sha ? checkout_prefix_length(frame->file) : 0;
            if (length == 0 || names->len >= MOST_SOURCE_FILES)
                continue;
            g_autofree char *checkout = g_strndup(frame->file, length - 1);
            const char *name = frame->file + length;
            add_once(writer->bundle->checkouts, checkout);
            if (add_once(names, name) && !add_source(writer, name, error))
                return false;
        }
    }
    return true;
}

Bundle *bundle_make(Store *store, const StoredFailure *failure, BundleContent content,
                    const char *folder, Cancel *cancel, GError **error)
{
    g_autoptr(GPtrArray) artifacts = store_artifacts(store, failure->run, error);
    g_autoptr(Bundle) bundle = g_new0(Bundle, 1);
    BundleWriter writer = {store, failure, folder, cancel, bundle};

    bundle->library_folders = list_new(g_free);
    bundle->checkouts = list_new(g_free);
    bundle->debug_files = list_new(g_free);
    if (!artifacts || !files_make_folder(folder, error) || !add_logs(&writer, artifacts, error))
        return NULL;
    each_in (StoredArtifact, artifact, artifacts) {
        if (artifact->kind == ARTIFACT_CORE && content == BUNDLE_ALL && !bundle->exe &&
            !(add_core(&writer, artifacts, artifact, error) && add_sources(&writer, error)))
            return NULL;
    }
    return g_steal_pointer(&bundle);
}

GStrv bundle_command(const Bundle *bundle, const char *folder, const char *gdb,
                     const char *const *extra)
{
    g_autofree char *root = g_build_filename(folder, BUNDLE_ROOT, NULL);
    g_autofree char *core = g_build_filename(folder, BUNDLE_CORE, NULL);
    g_autofree char *source = g_build_filename(folder, "source", NULL);
    g_autofree char *exe = g_build_filename(root, bundle->exe, NULL);
    g_autoptr(GPtrArray) folders = list_new(g_free);
    g_autoptr(GPtrArray) moves = g_ptr_array_new();

    each_in (char, guest, bundle->library_folders)
        g_ptr_array_add(folders, g_build_filename(root, guest, NULL));
    each_in (char, checkout, bundle->checkouts) {
        g_ptr_array_add(moves, checkout);
        g_ptr_array_add(moves, source);
    }
    return debugger_command(&(DebuggerSpec){.gdb = gdb,
                                            .exe = exe,
                                            .root = root,
                                            .library_folders = list_strings(folders),
                                            .source_moves = list_strings(moves),
                                            .core = core,
                                            .extra = extra});
}
