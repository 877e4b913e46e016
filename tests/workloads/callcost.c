/* Calls a small function N times, and prints the nanoseconds that each call took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* In assembly, so that other tracers have a name for its return. */
void probed(void);
__asm__(".text; .globl probed; .type probed, @function; probed:"
        "push %rbp; mov %rsp, %rbp; pop %rbp; probed_return: ret; .size probed, . - probed");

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
