#include "controller/model/flagged_worker.h"

STRUCT_TYPE(FlaggedWorker, flagged_worker, FIELD(FlaggedWorker, worker),
            FIELD(FlaggedWorker, since), FIELD(FlaggedWorker, reason));
