/* From the names of modules, functions and lines to the sites in them. Looking names up is slow,
 * and modules are known only once the program has run, so it goes on in the background. */
#pragma once

#include "controller/stalls/profile.h"
#include "jobs/job.h"
#include "triage/core/symbols.h"

#define AIM_GENERATED "generated"

typedef struct Aim Aim;

typedef struct {
    Place start;
    Place end;
} AddressRange;

/* Each of NAMES is a module's file name or a glob of one, a function, FILE:LINE, or AIM_GENERATED.
 * With WARN they are the user's: one that the program lacks is reported. Without it they are a
 * failure's, and a line stands for its whole function. */
Aim *aim_new(Job *job, const char *const *names, bool warn);
void aim_free(Aim *aim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aim, aim_free)

/* Has TEXT logged, once, if the program has any of the names. */
void aim_announce(Aim *aim, const char *text);

/* Starts looking in the profile's new modules, and sets SITE_AIMED by what has been found so far.
 * Call it with CHANGED after the profile has gained sites. With WAIT, finds everything first. */
void aim_update(Aim *aim, Profile *profile, bool changed, bool wait);

bool aim_is_looking(const Aim *aim);

/* The AddressRanges that have been found so far, in order. None overlaps another. */
const GArray *aim_ranges(const Aim *aim);

/* Adds a copy of NAME, unless it is NULL or there already. */
void aim_add_name(GPtrArray *names, const char *name);

/* Adds the top DEPTH functions of a failure's stacks, not counting the C library's, and the
 * functions or lines that its log names. */
void aim_names_of(const Evidence *evidence, int depth, GPtrArray *names);

/* Where the file that JOB's guest knows as PATH is on this host. */
char *aim_host_path(const Job *job, const char *path);

/* symbols_describe(), symbols_locate() and symbols_name_data() for one of JOB's modules. NULL if it
 * cannot be read. */
GPtrArray *aim_describe(const Job *job, const StallModule *module, GArray *offsets, Cancel *cancel);
GPtrArray *aim_locate(const Job *job, const StallModule *module, const char *const *names,
                      Cancel *cancel);
char *aim_name_data(const Job *job, const StallModule *module, uint64_t variable, uint64_t code,
                    Cancel *cancel);
