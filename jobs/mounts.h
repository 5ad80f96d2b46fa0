/* Lists of Mounts, and the paths that they lead to. All paths are absolute. */
#pragma once

#include "base/hash.h"

/* A file or folder that the guest sees, read-only. Guests see things at the controller's own paths,
 * so that absolute paths in binaries and commands hold. `host` differs on a worker, and where a
 * commit's files are shown in place of a checkout. */
typedef struct {
    char *guest;
    char *host;
    Hash hash; /* Empty until a remote worker needs it. */
} Mount;

GPtrArray *mounts_new(void);

/* Replaces any mount at GUEST. */
void mounts_set(GPtrArray *mounts, const char *guest, const char *host);

/* The innermost mount that holds PATH, or NULL. */
const Mount *mounts_find(const GPtrArray *mounts, const char *path);

/* Where PATH, which has no links in it, is on this host. What no mount holds is under ROOT, or
 * nowhere if that is NULL. */
char *mounts_locate(const GPtrArray *mounts, const char *root, const char *path);

/* PATH with its links followed as a guest would follow them, as far as they can be. */
char *mounts_follow_links(const GPtrArray *mounts, const char *root, const char *path);

/* Redirects are mounts over the host's own files, such as a commit's files over the user's
 * checkout. This gives the file to read for PATH: PATH itself, unless one of them holds it.
 * REDIRECTS may be NULL. */
char *mounts_redirect(const GPtrArray *redirects, const char *path);
