/* An ordinary WAL application: a writer, and a background checkpointer on its own connection.
 * Afterwards every committed row must be there. usage: wal [commits] */
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static char path[64];
static int commits = 20;

static void run(sqlite3 *d, const char *s)
{
    char *e;
    if (sqlite3_exec(d, s, 0, 0, &e)) {
        fprintf(stderr, "%s: %s\n", s, e);
        exit(2);
    }
}

static sqlite3 *connect_db(void)
{
    sqlite3 *d;
    if (sqlite3_open(path, &d))
        exit(3);
    sqlite3_busy_timeout(d, 60000);
    run(d, "PRAGMA synchronous=OFF; PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0");
    return d;
}

static void *writer(void *unused)
{
    sqlite3 *d = connect_db();
    for (int i = 0; i < commits; i++) {
        run(d, "INSERT INTO t(v) VALUES(zeroblob(3000))");
        usleep(500);
    }
    sqlite3_close(d);
    return unused;
}

static void *checkpointer(void *unused)
{
    sqlite3 *d = connect_db();
    for (int i = 0; i < commits; i++) {
        sqlite3_wal_checkpoint_v2(d, 0, SQLITE_CHECKPOINT_PASSIVE, 0, 0);
        usleep(500);
    }
    sqlite3_close(d);
    return unused;
}

int main(int c, char **v)
{
    if (c > 1)
        commits = atoi(v[1]);
    snprintf(path, sizeof path, "/dev/shm/wal-%d.db", getpid());
    sqlite3 *d = connect_db();
    run(d, "CREATE TABLE t(id INTEGER PRIMARY KEY, v)");
    sqlite3_close(d);
    {
        pthread_t a, b;
        pthread_create(&a, 0, writer, 0);
        pthread_create(&b, 0, checkpointer, 0);
        pthread_join(a, 0);
        pthread_join(b, 0);
    }
    d = connect_db();
    sqlite3_stmt *s;
    int n = -1, ok = 0;
    if (!sqlite3_prepare_v2(d, "SELECT count(*) FROM t", -1, &s, 0) &&
        sqlite3_step(s) == SQLITE_ROW)
        n = sqlite3_column_int(s, 0);
    sqlite3_finalize(s);
    if (!sqlite3_prepare_v2(d, "PRAGMA integrity_check", -1, &s, 0) &&
        sqlite3_step(s) == SQLITE_ROW)
        ok = !strcmp((char *)sqlite3_column_text(s, 0), "ok");
    sqlite3_finalize(s);
    sqlite3_close(d);
    unlink(path);
    if (n != commits || !ok) {
        fprintf(stderr, "FAIL: database corrupt: %d of %d rows, integrity %s (SQLite %s)\n", n,
                commits, ok ? "ok" : "bad", sqlite3_libversion());
        return 1;
    }
    return 0;
}
