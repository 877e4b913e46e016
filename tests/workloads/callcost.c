/* Calls a small function N times, and prints the nanoseconds that each call took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Its return is a function of its own, because other tracers can probe only what has a name. */
void probed(void);
__asm__(".text; .globl probed; .type probed, @function; .type probed_return, @function;"
        "probed: push %rbp; mov %rsp, %rbp; pop %rbp; .size probed, . - probed;"
        "probed_return: ret; .size probed_return, 1");

int main(int argc, char **argv)
{
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    struct timespec start;
    struct timespec end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < calls; i++)
        probed();
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("ns_per_call %ld\n",
           ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / calls);
    return 0;
}
