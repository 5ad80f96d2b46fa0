/* The frame of every page, and the parts that several have. */
#pragma once

#include "controller/model/ids.h"
#include "web/page.h"

/* SECTION is the path of the tab that it belongs to. A LIVE page refreshes itself. */
void layout_begin(Page *page, const char *title, const char *section, bool live);
void layout_end(Page *page);

/* A titled box. SPAN is "wide" or "half". HINT may be "". */
void card_begin(Page *page, const char *span, const char *title, const char *hint);
void card_end(Page *page);

/* HEADINGS are separated by tabs. One that starts with > is of numbers; with ~, is not for phones.
 * Cells must have the same classes: "n" and "extra". */
void table_begin(Page *page, const char *headings);
void table_end(Page *page);

/* A large figure, in a row of them. */
void part_figure(Page *page, const char *label, const char *value, const char *detail);
/* The same for the COUNT of what is listed at URL. */
void part_figure_link(Page *page, const char *url, const char *label, int64_t count,
                      const char *detail);
/* A term of a <dl>, unless VALUE is "". */
void part_fact(Page *page, const char *label, const char *value);
/* What to say in place of nothing. COMMAND may be NULL. */
void part_empty(Page *page, const char *text, const char *command);
void part_command(Page *page, const char *command);
void part_sign_in(Page *page, const char *text);
/* A word with a shape and a colour: a state, an outcome, a kind of news. */
void part_badge(Page *page, const char *word);
void part_time(Page *page, Micros time);
void part_sentences(Page *page, GStrv sentences);
void part_cluster_link(Page *page, ClusterId id, const char *title);
void part_test_link(Page *page, const char *test);
/* Only a web address becomes a link. */
void part_ticket(Page *page, const char *ticket);
/* SHA, shortened, and SUBJECT. Either may be NULL. */
void part_commit(Page *page, const char *sha, const char *subject);
/* The first LIMIT of the NewsItems. */
void part_news(Page *page, const GPtrArray *items, guint limit);
/* A warning for each FlaggedWorker. */
void part_flagged_workers(Page *page, const GPtrArray *workers);
