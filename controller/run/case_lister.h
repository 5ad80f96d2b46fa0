/* Lists the cases of a build's test programs, by running each in the sandbox. */
#pragma once

#include "jobs/build/builder.h"

typedef struct {
    const Build *build;  /* If farm made the programs, their listings are kept with it; or NULL. */
    const char *scratch; /* NULL for the host's folder of temporary files. */
    bool may_prepare;    /* See CaseLister. */
    Cancel *cancel;
} CaseListerSpec;

/* An empty inventory that lists cases in this way. */
Inventory *case_lister_inventory(const CaseListerSpec *spec);
