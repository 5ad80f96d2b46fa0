/* Has a guest's allocators overwrite the memory that is freed, so that a use after free shows. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether PLAN, which may be NULL, asks for it. */
bool poison_is_planned(GBytes *plan);

/* Takes ENV, and gives it with the allocators' switches. What it sets already is left as it is. */
GStrv poison_environment(GStrv env);
