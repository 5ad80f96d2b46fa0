/* Runs jobs in full virtual machines. */
#pragma once

#include "workers/engine/engine.h"

extern const Engine libvirt_engine;
