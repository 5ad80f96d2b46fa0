#include "controller/investigate/kept_program.h"

#include <sys/stat.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/files.h"
#include "jobs/guest.h"

bool kept_program_find(Farm *farm, const StoredFailure *failure, Hash *kept, GError **error)
{
    *kept = (Hash){0};
    if (failure->commit != COMMIT_NONE || !failure->spec->job)
        return true;
    g_autoptr(StoredFailure) shown =
        store_pick_failure(farm->store, failure->cluster, PICK_TO_SHOW, error);
    g_autoptr(GPtrArray) own = shown ? store_artifacts(farm->store, failure->run, error) : NULL;
    g_autoptr(GPtrArray) artifacts =
        own ? store_artifacts(farm->store, shown->cell == failure->cell ? shown->run : 0, error)
            : NULL;
    if (!artifacts)
        return false;

    g_ptr_array_extend_and_steal(artifacts, g_steal_pointer(&own));
    for (guint i = artifacts->len; i-- > 0;) {
        const StoredArtifact *artifact = artifacts->pdata[i];
        Hash now;
        if (artifact->kind != ARTIFACT_EXE ||
            !g_str_equal(module_name(artifact->name),
                         module_name(guest_own_program(failure->spec->job))))
            continue;
        g_autofree char *current = aim_host_path(failure->spec->job, artifact->name);
        if (!hash_file(current, &now, NULL) || !g_str_equal(now.hex, artifact->hash.hex))
            *kept = artifact->hash;
        break;
    }
    return true;
}

bool kept_program_restore(Farm *farm, const StoredFailure *failure, char **path, GError **error)
{
    Hash kept;
    if (!kept_program_find(farm, failure, &kept, error))
        return false;
    if (!*kept.hex)
        return true;
    g_autofree char *folder =
        g_strdup_printf("%s/control-%" G_GINT64_FORMAT, farm->scratch, failure->id);
    *path = g_build_filename(folder, module_name(guest_own_program(failure->spec->job)), NULL);
    return files_make_folder(folder, error) &&
           blobs_extract(store_blobs(farm->store), &kept, *path, error) &&
           (chmod(*path, 0755) == 0 || error_errno(error, "cannot make %s executable", *path));
}
