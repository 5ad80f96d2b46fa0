/* What farm.toml says about repositories, builds and bisection. */
#pragma once

#include "base/toml.h"

enum {
    BUILD_MOST_STEPS = 64,
    BUILD_MOST_SOURCES = 32,
};

/* A repository. The first is the project's own. */
typedef struct {
    char *name;
    char *origin; /* An absolute path, or a URL. */
    char *ref;
    bool pinned; /* Always at `ref`, not at the date of the project's commit. */
    char *path;  /* Where it goes in the first one's checkout; NULL for beside it. */
} RepoSpec;

typedef struct {
    char *name;
    GStrv command;   /* An argument list. */
    GStrv container; /* Words that go before it; may be empty. */
    GStrv env;
    GStrv pass_env; /* Names of the host's variables that it also gets. */
    GStrv paths;    /* Git pathspecs, exclusions first; empty if it depends on the whole commit. */
    GStrv files;    /* Absolute paths of what it reads outside the repositories. */
    uint64_t needs; /* A bit for each earlier step that it reads. */
    uint64_t reads; /* A bit for each RepoSpec that it reads. */
    char *revision; /* Always built from this; NULL for the commit under test. */
    bool shared;    /* One build serves every architecture and flavour. */
    bool tests;     /* Builds tests, which a bisection holds at one commit. */
    bool incremental;
    bool on_workers; /* May be run by another machine. */
    Micros timeout;
} BuildStep;

typedef struct {
    bool automatic;    /* During `farm run`. */
    double share;      /* Of the machine, for automatic ones. */
    double confidence; /* At which a bisection ends. */
    Micros budget;     /* For each automatic one. */
    bool first_parent;
} BisectSettings;

#define BISECT_DEFAULTS                                                                            \
    ((BisectSettings){.automatic = true, .share = 0.25, .confidence = 0.96, .budget = 12 * HOUR})

typedef struct {
    char *folder;       /* Of farm.toml. */
    GPtrArray *sources; /* RepoSpec */
    GPtrArray *steps;   /* BuildStep */
    BuildStep *fetch;   /* Asks for a build that was made elsewhere; or NULL. */
    bool submodules;
    BisectSettings bisect;
} BuildSpec;

/* Reads [project] repo and ref, [build], [[repo]] and [bisect]. FOLDER is that of farm.toml.
 * BUILD_SPEC is left NULL for a project that tests existing binaries. */
bool build_spec_read(const Toml *root, const char *folder, BuildSpec **build_spec, GError **error);
void build_spec_free(BuildSpec *build_spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BuildSpec, build_spec_free)

/* Whether STEP builds what is being tested, and so is replaced by a prebuilt build. */
bool build_step_is_product(const BuildStep *step);

/* Whether STEP has a checkout of the RepoSpec with this index. It always has the first. */
bool build_step_checks_out(const BuildStep *step, unsigned index);

/* PREFIX, then NAME as it is spelled in the name of a variable. */
char *build_spec_variable(const char *prefix, const char *name);
