/* The controls of lists: filters, pages, and the way to what a long list leaves out. */
#pragma once

#include "web/page.h"

/* A form that asks for this page again. */
void filters_begin(Page *page);
void filters_end(Page *page);

/* A <select> that sets the URL's parameter NAME. CHOICES has values and labels, up to a NULL. */
void part_select(Page *page, const char *label, const char *name, const char *const *choices);
void part_arch_select(Page *page);
void part_input(Page *page, const char *label, const char *name, const char *example);
/* Hidden fields, so that a form keeps the URL's parameters, other than those in EXCEPT. */
void part_keep_parameters(Page *page, const char *const *except);

/* How many of a list's TOTAL items to show: USUAL, or all if the reader has asked for that. If that
 * leaves some out, it says so and offers the rest. NOUN is plural, and names the list on its page.
 */
guint part_limit(Page *page, const char *noun, guint total, guint usual);

enum {
    TOTAL_UNKNOWN = -1
};

/* Says which items of TOTAL these SHOWN are, and links to the other pages, which have SIZE each. */
void part_pager(Page *page, int64_t size, int64_t shown, int64_t total);
