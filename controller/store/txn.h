/* Transactions on a store, for the files of controller/store/ alone. sql.h says how to use one. */
#pragma once

#include "controller/store/sql.h"
#include "controller/store/store.h"

Txn *txn_read(Store *store);
Txn *txn_write(Store *store);
