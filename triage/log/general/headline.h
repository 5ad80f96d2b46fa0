/* Reads the report that a headline announces: its kind, message and place from that line and the
 * next few, and the stack beside them. */
#pragma once

#include "triage/log/general/excerpt.h"

typedef struct {
    LogShape shape; /* Of its headline. */
    bool sums_up;   /* It only counts failures, or passes one on. */
    bool is_weak;   /* Its words are as common in runs that pass. */
    Finding *finding;
    int first;        /* The index of its headline. */
    int details_last; /* Of the last line that may add to the headline. */
    int last;         /* Of its last line, which may be a frame. */
} GeneralReport;

/* False if the line is no headline, or its shape is less sure than LEAST. */
bool headline_read(const Excerpt *excerpt, int index, LogShape least, GeneralReport *report);

/* Many interpreters print an error with no telling word, and then its stack. Gives the error of the
 * stack whose first line is FIRST, without that stack. NULL if there is none. */
Finding *headline_above_stack(const Excerpt *excerpt, int first);
