#include "controller/store/txn.h"

#include "controller/store/private.h"

Txn *txn_read(Store *store)
{
    return txn_begin(&store->connection, false);
}

Txn *txn_write(Store *store)
{
    return txn_begin(&store->connection, true);
}
