/* The qemu-user and native engines, which differ only in whether the sandbox has an emulator. */
#pragma once

#include "workers/engine.h"

extern const Engine sandbox_engine;
