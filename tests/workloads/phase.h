/* Marks a function that the compiler must call as it is written: not inlined, cloned or merged. */
#pragma once

#if __has_attribute(noipa)
#define PHASE __attribute__((noipa))
#else
#define PHASE __attribute__((noinline))
#endif
