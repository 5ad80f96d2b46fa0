/* Packs jobs' files for workers. A folder is named by the hash of its tarball, which is a snapshot,
 * and a cached image by the hash that it has already. Thread-safe. */
#pragma once

#include "base/files.h"
#include "jobs/job.h"

typedef struct Packer Packer;

/* Tarballs go in FOLDER, and go again when they have been unused for an hour. */
Packer *packer_new(const char *folder);
void packer_free(Packer *packer);

/* JOB as JSON, with a hash for every mount, and "cached_image". */
json_t *packer_job(Packer *packer, const Job *job, GError **error);

/* Packs a file or folder as it is now, less any .farm or .git in it, and keeps the tarball until it
 * is released. */
bool packer_hold(Packer *packer, const char *path, Hash *hash, GError **error);
void packer_release(Packer *packer, const Hash *hash);

/* The tarball that HASH names. */
Fd packer_open(Packer *packer, const Hash *hash, GError **error);
