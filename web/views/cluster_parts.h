/* The cards of a cluster's page that have files of their own. */
#pragma once

#include "controller/report/cluster_report.h"
#include "web/cluster_form.h"
#include "web/page.h"

/* SOURCE, which may be NULL, is the lines around EXAMPLE's culprit frame. */
void stacks_show_threads(Page *page, const FailureReport *example, const SourceExcerpt *source);
void stacks_show_last_writes(Page *page, const GPtrArray *writes);
void stacks_show_suspects(Page *page, const GPtrArray *suspects);

void race_show(Page *page, const Race *race);

/* REFUSED may be NULL. */
void cluster_edit_show(Page *page, const ClusterReport *report, const RefusedEdit *refused);
