/*
 * The history of runs, in a SQLite file or on a PostgreSQL server. docs/history.md has the schema.
 * No message holds a password. A call may act as the caller (caller_act), so no other thread may
 * need privileges meanwhile.
 */
#pragma once

#include "bench/results.h"

/* In the current folder. */
#define STORE_DEFAULT_PATH "phasescope-history.db"
/* The environment variable that overrides it. */
#define STORE_VARIABLE "PHASESCOPE_DB"
/* How long to wait for a lock or a server, as a duration. */
#define STORE_TIMEOUT_VARIABLE "PHASESCOPE_DB_TIMEOUT"

enum store_access {
    STORE_READ,  /* fails with the code ENOENT if there is no history there yet */
    STORE_WRITE, /* creates it if need be */
};

struct store_options {
    const char *location; /* a path or a postgresql:// URL; NULL for the default */
    enum store_access access;
    const struct caller *caller; /* must outlive the store */
};

struct store;

struct error *store_open(const struct store_options *options, struct store **out);
void store_free(struct store *store);
DEFINE_AUTO(store)

/* A location (NULL for the default) without its passwords, to print. The caller frees it. */
char *store_printable(const char *location);

struct store_receipt {
    int64_t number;
    bool is_new; /* false if it was there already, and nothing changed */
};

/*
 * Stores the run whole or not at all. One without an ID gets one from its contents. `file` is the
 * result file, from whose folder the artifacts' paths count, or NULL for the current folder.
 */
struct error *store_add(struct store *store, const struct results *results, const char *file,
                        struct store_receipt *receipt);

struct store_run {
    int64_t number; /* from 1, in the order of adding */
    char *added;    /* when, as 2026-01-31T12:00:00Z */
    char *folder;   /* absolute; where relative artifacts are. NULL if it has none */
    uint64_t process_count;
    /* The ID (never NULL), date, tool, complete, facts, commands and benchmarks; nothing else. */
    struct results *header;
};

/* Oldest first: by date, or by `added` for a run without one; then by number. */
struct store_runs {
    VEC(struct store_run) runs;
};

struct error *store_list(struct store *store, struct store_runs **out);
void store_runs_free(struct store_runs *runs);
DEFINE_AUTO(store_runs)

/* What to leave out of a run. Trends need only {RESULT_WALL, true}, which is many times faster. */
struct store_filter {
    const char *only_event; /* or NULL for all */
    bool samples_only;      /* no spans or frames */
};

/* With a NULL filter, the run comes back whole. */
struct error *store_load(struct store *store, int64_t number, const struct store_filter *filter,
                         struct results **out);
