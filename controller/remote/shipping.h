/* Packs jobs' files for workers. A folder is named by the hash of its tarball, which is a snapshot,
 * and a cached image by the hash that it has already. Thread-safe. */
#pragma once

#include "base/files.h"
#include "jobs/job.h"

typedef struct Shipping Shipping;

/* Tarballs go in FOLDER, and go again when they have been unused for an hour. */
Shipping *shipping_new(const char *folder);
void shipping_free(Shipping *shipping);

/* JOB as JSON, with a hash for every mount, and "cached_image". */
json_t *shipping_job(Shipping *shipping, const Job *job, GError **error);

/* Packs a file or folder as it is now, less any .farm or .git in it, and keeps the tarball until it
 * is released. */
bool shipping_hold(Shipping *shipping, const char *path, Hash *hash, GError **error);
void shipping_release(Shipping *shipping, const Hash *hash);

/* The tarball that HASH names. */
Fd shipping_open(Shipping *shipping, const Hash *hash, GError **error);
