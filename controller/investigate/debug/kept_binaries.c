#include "controller/investigate/debug/kept_binaries.h"

#include <sys/stat.h>

#include "base/blobs.h"
#include "base/files.h"
#include "base/list.h"
#include "jobs/guest.h"

static bool is_binary(const StoredArtifact *artifact)
{
    return artifact->kind == ARTIFACT_EXE || artifact->kind == ARTIFACT_LIBRARY;
}

static GPtrArray *find_artifacts(Store *store, const StoredFailure *failure)
{
    g_autoptr(GPtrArray) own = store_artifacts(store, failure->run, NULL);
    if (!own)
        return NULL;
    each_in (const StoredArtifact, artifact, own)
        if (is_binary(artifact))
            return g_steal_pointer(&own);
    return store_artifacts(store, store_run_with_core_like(store, failure->id), NULL);
}

/* False if JOB has that very file. */
static bool restore(Store *store, const StoredArtifact *artifact, Job *job, const char *scratch)
{
    g_autofree char *current = guest_to_host(job, artifact->name);
    g_autofree char *guest = mounts_follow_links(job->mounts, job->image.host, artifact->name);
    g_autofree char *kept = g_build_filename(scratch, artifact->hash.hex, NULL);
    Hash hash;

    if ((current && hash_file(current, &hash, NULL) && g_str_equal(hash.hex, artifact->hash.hex)) ||
        !files_make_folder(scratch, NULL) ||
        (!g_file_test(kept, G_FILE_TEST_EXISTS) &&
         !blobs_extract(store_blobs(store), &artifact->hash, kept, NULL)))
        return false;
    chmod(kept, 0755);
    mounts_set(job->mounts, guest, kept);
    return true;
}

Job *kept_binaries_restore(Store *store, const StoredFailure *failure, const Job *job,
                           const char *scratch)
{
    g_autoptr(GPtrArray) artifacts = find_artifacts(store, failure);
    g_autoptr(Job) restored = job_copy(job);
    bool differs = false;

    for (guint i = 0; artifacts && i < artifacts->len; i++)
        differs |= is_binary(artifacts->pdata[i]) &&
                   restore(store, artifacts->pdata[i], restored, scratch);
    /* The test may need nothing else of a folder that has gone. */
    for (guint i = restored->mounts->len; i-- > 0;)
        if (!g_file_test(((Mount *)restored->mounts->pdata[i])->host, G_FILE_TEST_EXISTS))
            g_ptr_array_remove_index(restored->mounts, i);
    job_seal(restored);
    return differs ? g_steal_pointer(&restored) : NULL;
}
