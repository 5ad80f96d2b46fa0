/* Where `farm worker` talks to `farm run --listen`. */
#pragma once

#include "controller/remote/hub.h"
#include "web/server.h"

Endpoint workers_endpoint(Hub *hub);
