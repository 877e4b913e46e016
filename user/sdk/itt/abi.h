/*
 * The layouts that ITT's static stub shares with a collector on 64-bit Linux. The stub makes some
 * of these objects itself before it loads us, so ours must look the same.
 */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct itt_id {
    uint64_t words[3];
};

struct itt_domain {
    volatile int enabled; /* the program tests this before each call */
    const char *name;
    void *unused[3];
    struct itt_domain *next;
};

struct itt_string {
    const char *text;
    void *unused[4];
};

enum itt_number_type {
    ITT_UNTYPED,
    ITT_U64,
    ITT_S64,
    ITT_U32,
    ITT_S32,
    ITT_U16,
    ITT_S16,
    ITT_FLOAT,
    ITT_DOUBLE,
};

struct itt_counter {
    const char *name;
    void *unused[3];
    int type; /* enum itt_number_type */
    void *unused_too[4];
};

typedef void (*itt_function)(void);

struct itt_entry_point {
    const char *name; /* NULL ends the list */
    itt_function *pointer;
    itt_function loader;
    itt_function absent; /* what `pointer` holds when there is no collector */
    int group;
};

/* How a stub's state begins. A process has one for each library that links the stub. */
struct itt_stub {
    uint64_t unused[7];
    pthread_mutex_t mutex;
    void *unused_too[3];
    struct itt_entry_point *entry_points;
    void *unused_lists[2];
    struct itt_domain *domains;
};
