#pragma once

#include <stdint.h>

/* A length of time, or a moment on one of the clocks below. */
typedef int64_t Micros;

#define MILLISECOND ((Micros)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* For deadlines: never jumps, and stands still while the host is suspended. */
Micros clock_now(void);

/* For records: since 1970, UTC. */
Micros clock_wall(void);

/* "2027-01-02 05:45", in UTC. */
char *clock_format(Micros wall);
/* "2027-01-02", for a day since 1970. */
char *clock_format_day(int day);
