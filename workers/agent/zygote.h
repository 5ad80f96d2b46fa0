/* The agent's side of warm starts (images/data/qemu/zygote.c). */
#pragma once

#include "images/data/qemu/hooks.h"
#include "workers/agent/spawn.h"

/* The zygote for runs of KIND, valid until the next call. NULL the first time that KIND is seen, so
 * that no zygote is started for a job which runs only once. */
Zygote *zygote_for(Agent *agent, uint64_t kind);

/* Forks the run ACTUAL from ZYGOTE, which is first started as PATTERN if need be. PATTERN has the
 * same words, but for the longest seed. False if the run must start cold. */
bool zygote_spawn(Zygote *zygote, const Agent *agent, const GuestCommand *actual,
                  const GuestCommand *pattern, WarmReply *started);

/* For when its socket is readable: how the run ended. False if the zygote has died instead. */
bool zygote_collect(Zygote *zygote, WarmReply *ended);

void zygote_end(Zygote *zygote);
