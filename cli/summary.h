/* How run, hunt and repro end. */
#pragma once

#include "cli/cli.h"
#include "controller/run/summary.h"

/* Prints SUMMARY, as text or JSON, and gives the exit status that it calls for. */
ExitStatus cli_summary(const Cli *cli, const Summary *summary, GError **error);
