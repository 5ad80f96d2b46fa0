/* Finds the program behind the wrappers that a command starts with, as in `timeout 10 nice ./a`. */
#pragma once

#include <glib.h>

/* The index of the word that names the program: 3 in that example, and 1 in `sh run.sh`. For
 * `sh -c SCRIPT` it is the shell's. */
guint wrapped_command_program(GStrv command);

/* The index of SCRIPT in `sh -c SCRIPT`; 0 if the program is not of that form. */
guint wrapped_command_script(GStrv command);
