/* Marks its work with ITT: `itt_tasks SCENE`. Exits with 5, or 1 if built without the real stub. */
#if __has_include(<ittnotify.h>)

#include <ittnotify.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static __itt_domain *domain;

static void begin(__itt_domain *in, const char *name)
{
    __itt_task_begin(in, __itt_null, __itt_null, __itt_string_handle_create(name));
}

/* The first handle, like the domain, is made before the collector loads. */
static void sightglass(void)
{
    static const char *const names[] = {"Compilation", "Instantiation", "Execution"};
    __itt_string_handle *first = __itt_string_handle_create(names[0]);

    for (int i = 0; i < 9; i++) {
        __itt_task_begin(domain, __itt_null, __itt_null,
                         i ? __itt_string_handle_create(names[i % 3]) : first);
        usleep(2000);
        __itt_task_end(domain);
    }
}

static void *work(void *counter)
{
    __itt_thread_set_name("a worker");
    for (int i = 0; i < 100; i++) {
        begin(domain, "worker");
        __itt_counter_inc(counter);
        __itt_task_end(__itt_domain_create("sightglass"));
    }
    return NULL;
}

static void fork_within_a_task(void)
{
    begin(domain, "forking");
    if (fork() == 0) {
        __itt_task_end(domain);
        begin(domain, "child");
        __itt_task_end(domain);
        _exit(0);
    }
    wait(NULL);
    __itt_task_end(domain);
}

static void overlap(void)
{
    __itt_domain *other = __itt_domain_create("frames");
    __itt_id left = __itt_id_make(&left, 1), right = __itt_id_make(&left, 2);

    begin(domain, "first");
    begin(other, "second");
    __itt_task_end(domain);
    usleep(20000);
    __itt_task_end(other);
    __itt_task_begin_overlapped(domain, left, __itt_null, __itt_string_handle_create("left"));
    __itt_task_begin_overlapped(domain, right, __itt_null, __itt_string_handle_create("right"));
    __itt_task_end_overlapped(domain, left);
    usleep(20000);
    __itt_task_end_overlapped(domain, right);
    for (int i = 0; i < 2; i++) {
        __itt_frame_begin_v3(other, NULL);
        __itt_frame_end_v3(other, NULL);
    }
}

static void tangle(void)
{
    __itt_counter counter = __itt_counter_create("jobs", "sightglass");
    pthread_t threads[4];

    __itt_task_end(domain);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, counter);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    __itt_counter_set_value(__itt_counter_create_typed("level", "sightglass", __itt_metadata_s32),
                            &(int){-3});
    __itt_marker(domain, __itt_null, __itt_string_handle_create("halfway"), __itt_scope_track);
    __itt_pause();
    __itt_resume();
    fork_within_a_task();
    overlap();
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";

    domain = __itt_domain_create("sightglass");
    if (!strcmp(scene, "tangle"))
        tangle();
    else
        sightglass();
    puts("ready");
    fflush(stdout);
    while (!strcmp(scene, "forever"))
        sightglass();
    return 5;
}

#else

int main(void)
{
    return 1;
}

#endif
