/* Packs jobs' files for workers. A folder is packed as it is at that moment, and named by the hash
 * of its tarball. A cached image keeps the hash that it has. Thread-safe. */
#pragma once

#include "base/files.h"
#include "jobs/job.h"

typedef struct Packer Packer;

/* Tarballs go in FOLDER, and go again when they have been unused for an hour. */
Packer *packer_new(const char *folder);
void packer_free(Packer *packer);

/* Packs JOB's files, and gives a copy of it with the hash of its image and of every mount. */
Job *packer_job(Packer *packer, const Job *job, GError **error);

/* Packs a file or folder as it is now, without any .farm or .git in it, and keeps the tarball until
 * it is released. */
bool packer_hold(Packer *packer, const char *path, Hash *hash, GError **error);
void packer_release(Packer *packer, const Hash *hash);

/* The tarball that HASH names. */
Fd packer_open(Packer *packer, const Hash *hash, GError **error);
