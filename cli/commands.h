/* The table of commands. */
#pragma once

#include "cli/cli.h"

/* Every Command, by group and then by name. */
GPtrArray *commands_all(void);

const Command *commands_find(const char *name, GError **error);
void commands_print_overview(void);
