/* The options that run, hunt and plan have in common. */
#pragma once

#include "cli/cli.h"
#include "controller/search/search.h"

typedef struct {
    SearchSpec spec;
    EngineKind engine;
    /* As typed: */
    char *time_text;
    char *engine_text;
    gint64 runs;
} SearchOptions;

void search_options_clear(SearchOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SearchOptions, search_options_clear)

/* Before cli_parse(): --for, --runs, --engine, -j and --no-chaos. */
void search_options_accept(Cli *cli, SearchOptions *options);

/* Before cli_parse(): --arch, --config, --flavour and --test. */
void search_options_accept_filter(Cli *cli, SearchOptions *options);

/* After it: checks what was typed, and fills in `spec`. */
bool search_options_finish(SearchOptions *options, GError **error);
