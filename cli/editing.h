/* What the commands that edit clusters share. */
#pragma once

#include "base/error.h"
#include "cli/cli.h"
#include "controller/store/clusters.h"
#include "controller/store/edits.h"

/* The whole of a command that takes a cluster and a value for FIELD. */
ExitStatus editing_set(Cli *cli, ClusterField field, GError **error);

/* Says what EDIT did, in words. */
void editing_print(const ClusterEdit *edit);

/* Prints EDIT as the user asked, and frees it. It is NULL after an error. */
ExitStatus editing_report(const Cli *cli, ClusterEdit *edit);
