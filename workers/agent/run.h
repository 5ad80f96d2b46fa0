/* One run, from its start until the last of its processes has gone. */
#pragma once

#include "workers/agent/agent.h"
#include "workers/agent/channel.h"

/* ORDER is a MESSAGE_RUN. False if the farm went away meanwhile. */
bool run_serve(Agent *agent, const Message *order);
