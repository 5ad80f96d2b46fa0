/* farm.toml's images: [image] is the default, and each [image.NAME] another. Within either, a
 * table named after an architecture adds to it there. */
#pragma once

#include "base/toml.h"
#include "images/image.h"

typedef struct ImageTable ImageTable;

/* Holds only the default image. Paths start at FOLDER. */
ImageTable *image_table_new(const char *folder);
void image_table_free(ImageTable *table);

/* VARS has the user's placeholders for each architecture. */
bool image_table_read(ImageTable *table, const Toml *root, const GStrv *vars, GError **error);

/* An ImageSpec for each architecture. NAME is an image's, or the path of a root folder or tarball,
 * or NULL for the default. */
const ImageSpec *image_table_find(ImageTable *table, const char *name, GError **error);
