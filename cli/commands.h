/* The table of commands. */
#pragma once

#include "cli/cli.h"

const Command *commands_find(const char *name, GError **error);
void commands_print_overview(void);
