/* For the files of controller/store/ alone. */
#pragma once

/* Whether the alert `a`, of the cluster `c`, still matters. Events have overtaken it if the cluster
 * was gone but has failed again, was new but has been triaged, or has been marked fixed. */
#define ALERT_IS_CURRENT                                                                           \
    " c.merged_into IS NULL AND c.count > 0 AND c.state != 'ignored' AND CASE a.kind"              \
    "   WHEN 'gone' THEN (SELECT direction FROM trends WHERE cluster_id = c.id) = 'stopped'"       \
    "   WHEN 'new' THEN c.state = 'open' ELSE c.state != 'fixed' END"

/* The word under which the overview counts the alert `a`. */
#define ALERT_HEADING "iif(a.kind IN ('regression', 'reopened'), 'worse', a.kind)"
