/*
 * The demo: a toy search indexer on a thread pool. Of its four phases only `checksum` scales.
 * `load` is serial, `build_index` holds a lock for too long, and `rank` is shared out unevenly.
 *
 *     indexer [DOCUMENTS]
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum {
    MAX_WORKERS = 8,
    DOCUMENT_BYTES = 16384,
    INDEX_SLOTS = 1 << 16,
    BATCH = 25
};

struct document {
    unsigned char text[DOCUMENT_BYTES];
    uint64_t checksum;
    uint64_t score;
};

struct worker {
    pthread_t thread;
    sem_t start;
    int number;
};

static struct document *documents;
static int document_count = 2000;
static atomic_int next_document;

static uint32_t word_counts[INDEX_SLOTS];
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;

static struct worker workers[MAX_WORKERS];
static int worker_count;
static void (*job)(int worker);
static sem_t finished;

static uint64_t mix(uint64_t hash, unsigned byte)
{
    return (hash ^ byte) * 0x100000001b3;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    char name[32];

    snprintf(name, sizeof name, "worker-%d", worker->number + 1);
    pthread_setname_np(pthread_self(), name);
    while (sem_wait(&worker->start) == 0 && job) {
        job(worker->number);
        sem_post(&finished);
    }
    return NULL;
}

static void start_pool(void)
{
    cpu_set_t cpus;

    worker_count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MAX_WORKERS;
    if (worker_count > MAX_WORKERS)
        worker_count = MAX_WORKERS;
    sem_init(&finished, 0, 0);
    for (int i = 0; i < worker_count; i++) {
        workers[i].number = i;
        sem_init(&workers[i].start, 0, 0);
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            errx(1, "cannot start a thread");
    }
}

/* Every worker runs `function`; NULL ends them. */
static void run_on_pool(void (*function)(int worker))
{
    job = function;
    next_document = 0;
    for (int i = 0; i < worker_count; i++)
        sem_post(&workers[i].start);
    for (int i = 0; i < worker_count; i++) {
        if (function)
            sem_wait(&finished);
        else
            pthread_join(workers[i].thread, NULL);
    }
}

static NOINLINE void generate_text(struct document *document, uint64_t seed)
{
    for (int i = 0; i < DOCUMENT_BYTES; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        document->text[i] = seed >> 61 ? 'a' + (seed >> 32) % 26 : ' ';
    }
}

static NOINLINE uint64_t hash_text(const struct document *document, int rounds)
{
    uint64_t hash = 0;

    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < DOCUMENT_BYTES; i++)
            hash = mix(hash, document->text[i]);
    return hash;
}

static NOINLINE void count_words(const struct document *document)
{
    uint64_t hash = 0;

    for (int i = 0; i < DOCUMENT_BYTES; i++) {
        hash = document->text[i] == ' ' ? 0 : mix(hash, document->text[i]);
        word_counts[hash % INDEX_SLOTS]++;
    }
}

static void checksum_documents(int worker)
{
    (void)worker;
    for (int i; (i = next_document++) < document_count;)
        documents[i].checksum = hash_text(&documents[i], 8);
}

/* The flaw: only the increments need the lock, yet it is held while the text is read. */
static void index_documents(int worker)
{
    for (int first = worker * BATCH; first < document_count; first += worker_count * BATCH) {
        pthread_mutex_lock(&index_lock);
        for (int i = first; i < first + BATCH && i < document_count; i++)
            count_words(&documents[i]);
        pthread_mutex_unlock(&index_lock);
    }
}

/* The flaw: each worker takes an equal range, but the last documents cost far more. */
static void rank_documents(int worker)
{
    int end = document_count * (worker + 1) / worker_count;

    for (int i = document_count * worker / worker_count; i < end; i++)
        documents[i].score = hash_text(&documents[i], i < document_count * 7 / 8 ? 3 : 24);
}

static NOINLINE void load(void)
{
    documents = calloc(document_count, sizeof *documents);
    if (!documents)
        errx(1, "out of memory");
    for (int i = 0; i < document_count; i++)
        generate_text(&documents[i], i);
}

static NOINLINE void checksum(void)
{
    run_on_pool(checksum_documents);
}

static NOINLINE void build_index(void)
{
    run_on_pool(index_documents);
}

static NOINLINE void rank(void)
{
    run_on_pool(rank_documents);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        document_count = (int)strtol(argv[1], NULL, 10);
    if (document_count < 1 || document_count > 100000)
        errx(2, "the number of documents must be from 1 to 100000");

    start_pool();
    load();
    checksum();
    build_index();
    rank();
    run_on_pool(NULL);

    int prefixes = 0;

    for (int i = 0; i < INDEX_SLOTS; i++)
        prefixes += word_counts[i] != 0;
    printf("indexed %d documents under %d keys with %d workers\n", document_count, prefixes,
           worker_count);
    free(documents);
    return 0;
}
