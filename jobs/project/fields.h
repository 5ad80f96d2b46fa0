/* Kinds of value that several sections of farm.toml have, read in the manner of base/toml.h. */
#pragma once

#include "base/toml.h"
#include "images/arch.h"

/* Bit N is Arch N. */
typedef unsigned ArchSet;

#define ARCH_BIT(arch) (1U << (arch))
/* A list of architectures, or "all". */
bool fields_archs(const Toml *table, const char *key, ArchSet *set, GError **error);

/* Finds a value that may be given once, or as { arm32 = ..., default = ... }. VALUE is NULL if
 * there is none for ARCH. */
bool fields_for_arch(const Toml *table, const char *key, Arch arch, const Toml **value,
                     GError **error);

/* A list of words, or a string that is split as a shell would split it. */
bool fields_words(const Toml *table, const char *key, GStrv *words, GError **error);

/* Appends a list of texts to LIST. An empty list clears LIST instead. */
bool fields_extend_list(const Toml *table, const char *key, GStrv *list, GError **error);

bool fields_weight(const Toml *table, double *weight, GError **error);

/* Checks the name that VALUE gives to a test, config or flavour. */
bool fields_check_name(const Toml *value, const char *name, GError **error);

/* Refuses a list or table, which may be NULL, that is over the limit on members. */
bool fields_check_count(const Toml *value, GError **error);

/* Checks the names of TABLE's members, and that no two differ only in letter case. */
bool fields_check_names(const Toml *table, GError **error);

/* Either may be NULL. */
void fields_append(GStrv *list, GStrv more);

/* Whether any of GLOBS matches NAME, in any case. */
bool fields_match_globs(GStrv globs, const char *name);
