#pragma once

#include <glib.h>
#include <stdbool.h>

/* Makes a freshly unpacked tree fit to be a guest's root, even for a QEMU that looks on the host
 * for whatever the tree lacks: no link leads out of it, and it has the files that libc reads. */
bool rootfs_finish(const char *root, GError **error);
