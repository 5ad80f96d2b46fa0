/* What learning runs have shown of one program: where its threads meet, and what has been tried. */
#pragma once

#include "base/clock.h"
#include "workers/stalls/module_names.h"
#include "workers/stalls/records.h"
#include "workers/stalls/trace.h"

enum {
    SITE_AIMED = 128,         /* Beside the plugin's own SITE_ flags. */
    SITE_RUNTIME = 256,       /* In the C or C++ library, whose insides are seldom at fault. */
    SITE_ADDED = 512,         /* In a small module of the user's, loaded into a large program. */
    SITE_LIBC_CHECKED = 1024, /* See libc_filter.h. */
    SITE_SHARED_AGAIN = 2048, /* In a second learning run. */
    SITE_DOUBTED = 4096,      /* One of very many that only one run has seen shared. */
    SITE_SHARED = 8192,
    LARGE_PROFILE = 2500, /* Shared sites. */
    RARE_COUNT = 32,
};

typedef struct {
    Place place;
    uint32_t count; /* The most times that it ran in one run. */
    uint32_t print;
    float weight; /* How promising it is, before anything has been tried. */
    uint16_t flags;
    uint8_t tried;
    uint8_t size;
} ProfileSite;

/* The sites that used one word are a group. */
typedef struct {
    Place place;
    uint64_t group;
} ProfileMember;

/* Running means, of recent runs. */
typedef struct {
    double runs;
    double cpu;
    double reward;
} Record;

typedef struct {
    Micros credit; /* The processor time that scouts are owed. */
    int64_t round;
} ScoutRecord;

typedef struct {
    GArray *modules; /* StallModule */
    GArray *sites;   /* ProfileSite, by rising place. */
    GArray *members; /* ProfileMember, group by group. */
    GArray *records; /* Record: the explorer's own. */
    GArray *scouts;  /* One ScoutRecord. */
    GArray *tried;   /* uint32_t: the keys of the branches that scouts have made. */
} Profile;

/* Empty if PATH is NULL, missing or damaged: it can always be learned again. */
Profile *profile_load(const char *path);
bool profile_save(const Profile *profile, const char *path, GError **error);
Profile *profile_copy(const Profile *profile);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Whether TRACE ran code from a file, or a build of one, that no learning run has seen. */
bool profile_is_stale(const Profile *profile, const StallTrace *trace);

/* Adds a learning run. A module that was rebuilt replaces its old build, and code in it that did
 * not change still counts as tried, so new code is searched first. Gives the new shared sites. */
guint profile_learn(Profile *profile, const StallTrace *trace);

/* After sites' flags have changed. */
void profile_weigh(Profile *profile);

/* NULL if there is none. */
ProfileSite *profile_site(const Profile *profile, Place place);

/* Appends the sites that share a word with SITE, itself among them, unless INTO has them: for one
 * word chosen by RANDOM, or with NULL for all. */
void profile_peers(const Profile *profile, const ProfileSite *site, Random *random,
                   GPtrArray *into);

/* Among a GArray of StallModule; NULL if it is not there. */
const StallModule *module_find(GArray *modules, uint32_t identity);
