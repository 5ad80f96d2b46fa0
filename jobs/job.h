/* A cell on one build, resolved to what an engine needs. It stands alone: no farm.toml or checkout
 * is needed to run it. Immutable once made, and shared by reference. */
#pragma once

#include "base/clock.h"
#include "base/hash.h"
#include "base/json.h"
#include "images/arch.h"
#include "jobs/mounts.h"

typedef enum {
    ENGINE_QEMU_USER,
    ENGINE_NATIVE,
    ENGINE_LIBVIRT,
    ENGINE_COUNT,
} EngineKind;

const char *engine_kind_name(EngineKind kind);
bool engine_kind_parse(const char *text, EngineKind *kind, GError **error);

typedef struct {
    int64_t memory; /* Bytes, over all of a run's processes. */
    int64_t output; /* Bytes of standard output and error. */
    int64_t disk;   /* Bytes written to its folders, cores included. */
    int processes;  /* Threads count too. */
} Limits;

/* What decides a run's outcome. Patterns are PCRE2, searched for in its output. */
typedef struct {
    GArray *pass_codes;  /* int */
    GArray *skip_codes;  /* int */
    GStrv pass_patterns; /* A pass must match every one. */
    GStrv fail_patterns;
    GStrv skip_patterns;
    GStrv expected_crashes; /* These are searched for in the description of each crash. */
    char *results; /* An xUnit, JUnit or TAP file, as a glob from the folder; "-" for the output. */
    char *case_pattern; /* Its first group names the case that has just started. May be NULL. */
} OutcomeRules;

/* Before the glob in `results`: a run that writes no such file is judged without one. */
#define RESULTS_IF_ANY "if-any:"

/* `results`, less that prefix. */
const char *outcome_rules_results(const OutcomeRules *rules);

/* What the cell's config added to the job, so that a run can check that it arrived. */
typedef struct {
    GStrv args;
    GStrv variables; /* Names. Their values are in the job's `env`. */
    GStrv programs;  /* Globs for the file name of the runtime that a preset is for. */
    GStrv runtimes;  /* The names of those runtimes, as their [identity] tables give them. */
} ConfigSettings;

typedef struct {
    Arch arch;
    EngineKind engine;
    char *emulator;    /* The user's QEMU; NULL for ours. */
    char *cpu;         /* The emulated CPU model; NULL for QEMU's default. */
    char *libvirt_uri; /* NULL for the embedded driver. */
    Mount image;       /* Its `guest` is "/". */
    GPtrArray *mounts; /* Mount */
    char *folder;      /* Where it starts, a guest path: each run gets a private, writable view. */
    GStrv command;     /* Every placeholder is filled in but {seed}. */
    GStrv env;         /* NAME=value: the whole environment, likewise. */
    GStrv pass_env; /* Names of the host's variables that it also gets. Values are never stored. */
    ConfigSettings config;
    Limits limits;
    OutcomeRules rules;
    GStrv crash_files; /* Globs, from the folder, for the runtime's own reports. */
    json_t *formats;   /* The user's log formats; NULL for none. */
    Hash key;          /* Of all the above: jobs with one key can share a session. */
} Job;

/* With empty lists and default limits and rules. Fill it in, then call job_seal(), which sets its
 * key. */
Job *job_new(void);
void job_add_mount(Job *job, const char *path);
void job_seal(Job *job);

/* An unsealed copy, to vary. */
Job *job_copy(const Job *job);
Job *job_ref(Job *job);
void job_unref(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_unref)

/* WORDS with {seed} and {seed_hex} filled in. */
GStrv job_with_seed(GStrv words, uint64_t seed);

/* The whole environment of one run: `env` with its seed, and this host's values for `pass_env`. */
GStrv job_environment(const Job *job, uint64_t seed);

json_t *job_to_json(const Job *job);
Job *job_from_json(const json_t *json, GError **error);
