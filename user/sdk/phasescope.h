/*
 * Markers for phasescope, in C99 or C++. Copy this file into your project; there is no library.
 *
 *     PHASESCOPE_BEGIN(name)            a phase begins on this thread
 *     PHASESCOPE_END()                  the thread's innermost one ends
 *     PHASESCOPE_WATCH(name)            a phase from here to the end of the block
 *     PHASESCOPE_MARK(text)             a moment
 *     PHASESCOPE_COUNTER(name, value)   a signed 64-bit number has this value from now on
 *
 * A task is work that may move between threads. Its 64-bit ID is yours to choose, and must differ
 * from those of the process's other unfinished tasks.
 *
 *     PHASESCOPE_TASK_CREATE(id, name)  it exists, and waits to run
 *     PHASESCOPE_TASK_RUN(id)           this thread starts or resumes it
 *     PHASESCOPE_TASK_SUSPEND(id)       this thread puts it aside
 *     PHASESCOPE_TASK_FINISH(id)        it is done, or was cancelled
 *
 * A name or text is a C string, which may be made at run time: it is copied at once. Untraced, a
 * marker costs its arguments and a branch that is not taken. With PHASESCOPE_DISABLE defined, and
 * anywhere but 64-bit Linux on x86 or Arm with GCC or Clang, markers compile to nothing and their
 * arguments are not evaluated.
 *
 * Names that end in an underscore are private.
 */
#ifndef PHASESCOPE_H
#define PHASESCOPE_H

#if !defined(PHASESCOPE_DISABLE) && defined(__linux__) && defined(__GNUC__) && \
    defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define PHASESCOPE_ENABLED 1
#else
#define PHASESCOPE_ENABLED 0
#endif

#if !PHASESCOPE_ENABLED

#define PHASESCOPE_BEGIN(name) ((void)sizeof(1 ? (name) : ""))
#define PHASESCOPE_END() ((void)0)
#define PHASESCOPE_WATCH(name) ((void)sizeof(1 ? (name) : ""))
#define PHASESCOPE_MARK(text) ((void)sizeof(1 ? (text) : ""))
#define PHASESCOPE_COUNTER(name, value) ((void)sizeof(1 ? (name) : ""), (void)sizeof((value) + 0))
#define PHASESCOPE_TASK_CREATE(id, name) ((void)sizeof((id) + 0), (void)sizeof(1 ? (name) : ""))
#define PHASESCOPE_TASK_RUN(id) ((void)sizeof((id) + 0))
#define PHASESCOPE_TASK_SUSPEND(id) ((void)sizeof((id) + 0))
#define PHASESCOPE_TASK_FINISH(id) ((void)sizeof((id) + 0))

#else

#include <stdint.h>

#define PHASESCOPE_BEGIN(name) phasescope_marker_(PHASESCOPE_BEGIN_, name, 0)
#define PHASESCOPE_END() phasescope_marker_(PHASESCOPE_END_, "", 0)
#define PHASESCOPE_WATCH(name)                                        \
    const char PHASESCOPE_JOIN_(phasescope_watch, __COUNTER__)        \
        __attribute__((__cleanup__(phasescope_leave_), __unused__)) = \
            (PHASESCOPE_BEGIN(name), '\0')
#define PHASESCOPE_MARK(text) phasescope_marker_(PHASESCOPE_MARK_, text, 0)
#define PHASESCOPE_COUNTER(name, value) \
    phasescope_marker_(PHASESCOPE_COUNTER_, name, PHASESCOPE_BITS_(PHASESCOPE_AS_(int64_t, value)))
#define PHASESCOPE_TASK_CREATE(id, name) \
    phasescope_marker_(PHASESCOPE_CREATE_, name, PHASESCOPE_BITS_(id))
#define PHASESCOPE_TASK_RUN(id) phasescope_marker_(PHASESCOPE_RUN_, "", PHASESCOPE_BITS_(id))
#define PHASESCOPE_TASK_SUSPEND(id) \
    phasescope_marker_(PHASESCOPE_SUSPEND_, "", PHASESCOPE_BITS_(id))
#define PHASESCOPE_TASK_FINISH(id) phasescope_marker_(PHASESCOPE_FINISH_, "", PHASESCOPE_BITS_(id))

#define PHASESCOPE_PASTE_(a, b) a##b##_
#define PHASESCOPE_JOIN_(a, b) PHASESCOPE_PASTE_(a, b)
#define PHASESCOPE_BITS_(value) PHASESCOPE_AS_(uint64_t, value)
#define PHASESCOPE_HIDDEN_ __attribute__((__visibility__("hidden")))
/* Not static, which an inline function with external linkage could not call. */
#define PHASESCOPE_INLINE_ \
    extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __artificial__))

#ifdef __cplusplus
#define PHASESCOPE_AS_(type, value) (type(value))
#define PHASESCOPE_ONE_COPY_ inline
#define PHASESCOPE_BYTES_(pointer) reinterpret_cast<unsigned char *>(pointer)
extern "C" {
#else
#define PHASESCOPE_AS_(type, value) ((type)(value))
#define PHASESCOPE_ONE_COPY_ __attribute__((__weak__))
#define PHASESCOPE_BYTES_(pointer) ((unsigned char *)(pointer))
#endif

/* The first argument of the USDT probe phasescope:marker(kind, text, size, value). */
enum {
    PHASESCOPE_BEGIN_ = 1,
    PHASESCOPE_END_ = 2,
    PHASESCOPE_MARK_ = 3,
    PHASESCOPE_COUNTER_ = 4,
    PHASESCOPE_CREATE_ = 5,
    PHASESCOPE_RUN_ = 6,
    PHASESCOPE_SUSPEND_ = 7,
    PHASESCOPE_FINISH_ = 8
};

/*
 * Nonzero while markers have work to do. The first two bytes are the probe's semaphore. The third
 * is 1 until the first marker has found that Valgrind is absent.
 */
extern PHASESCOPE_HIDDEN_ uint32_t phasescope_v1_state_;
/* A program or library has one probe, however many markers: old kernels are slow to remove each. */
PHASESCOPE_HIDDEN_ void phasescope_v1_probe_(uint64_t kind, const char *text, uint64_t size,
                                             uint64_t value);
#ifndef __cplusplus
PHASESCOPE_HIDDEN_ void phasescope_v1_send_(unsigned kind, const char *text, uint64_t value);
#endif

/* Valgrind's client request: without Valgrind these instructions do nothing, and it returns 0. */
PHASESCOPE_INLINE_ uint64_t phasescope_valgrind_(uint64_t request, const char *text)
{
    const struct {
        uint64_t request;
        const char *text;
        uint64_t unused[4];
    } block = {request, text, {0, 0, 0, 0}};
    uint64_t answer = 0;

#ifdef __x86_64__
    /* Rotate RDI left by 3, 13, 61 and 51, and exchange RBX with itself, in either syntax. */
    __asm__ __volatile__(".byte 0x48,0xc1,0xc7,3, 0x48,0xc1,0xc7,13, 0x48,0xc1,0xc7,61\n"
                         ".byte 0x48,0xc1,0xc7,51, 0x48,0x87,0xdb"
                         : "+d"(answer)
                         : "a"(&block)
                         : "cc", "memory");
#else
    __asm__ __volatile__("mov x3, %0\n mov x4, %1\n"
                         "ror x12, x12, #3\n ror x12, x12, #13\n"
                         "ror x12, x12, #51\n ror x12, x12, #61\n"
                         "orr x10, x10, x10\n mov %0, x3"
                         : "+r"(answer)
                         : "r"(&block)
                         : "x3", "x4", "cc", "memory");
#endif
    return answer;
}

/* Has Callgrind dump its counts, labelled "phasescope:begin:NAME" or "phasescope:end". */
PHASESCOPE_INLINE_ void phasescope_dump_(unsigned kind, const char *name, uint64_t size)
{
    const uint64_t dump_stats_at = 0x43540003;

    if (kind == PHASESCOPE_BEGIN_) {
        char label[17 + 256 + 1] = "phasescope:begin:";
        uint64_t i;

        for (i = 0; i < size && i < 256; i++)
            label[17 + i] = name[i] == '\n' || name[i] == '\r' ? ' ' : name[i];
        phasescope_valgrind_(dump_stats_at, label);
    } else if (kind == PHASESCOPE_END_) {
        phasescope_valgrind_(dump_stats_at, "phasescope:end");
    }
}

#ifdef __x86_64__
#define PHASESCOPE_ARGUMENTS_ "8@%rdi 8@%rsi 8@%rdx 8@%rcx"
#else
#define PHASESCOPE_ARGUMENTS_ "8@x0 8@x1 8@x2 8@x3"
#endif

PHASESCOPE_ONE_COPY_ PHASESCOPE_HIDDEN_ __attribute__((__noinline__, __cold__, __nothrow__)) void
phasescope_v1_send_(unsigned kind, const char *text, uint64_t value)
{
    const uint64_t running_on_valgrind = 0x1001;
    unsigned char *maybe_valgrind = PHASESCOPE_BYTES_(&phasescope_v1_state_) + 2;
    const volatile char *bytes = text;
    uint64_t size = 0;

    /*
     * Inside a function, these definitions follow it through link-time optimisation. The state
     * begins a page, since the kernel raises a semaphore in the first writable mapping of its page,
     * and some linkers map a page twice. The word after `ret` keeps the base from being collected.
     */
    __asm__(
        ".ifndef _.stapsdt.base\n"
        ".pushsection .stapsdt.base,\"aG\",@progbits,.stapsdt.base,comdat\n"
        ".weak _.stapsdt.base\n"
        ".hidden _.stapsdt.base\n"
        "_.stapsdt.base: .byte 0\n"
        ".size _.stapsdt.base, 1\n"
        ".popsection\n"
        ".endif\n"
        ".ifndef .Lphasescope_v1_site\n"
        ".pushsection .probes,\"awG\",@progbits,phasescope_v1_probe_,comdat\n"
        ".balign 4096\n"
        ".weak phasescope_v1_state_\n"
        ".hidden phasescope_v1_state_\n"
        ".type phasescope_v1_state_, @object\n"
        "phasescope_v1_state_: .byte 0, 0, 1, 0\n"
        ".size phasescope_v1_state_, 4\n"
        ".popsection\n"
        ".pushsection .text.phasescope_v1_probe_,\"axG\",@progbits,phasescope_v1_probe_,comdat\n"
        ".balign 4\n"
        ".weak phasescope_v1_probe_\n"
        ".hidden phasescope_v1_probe_\n"
        ".type phasescope_v1_probe_, @function\n"
        "phasescope_v1_probe_:\n"
        ".Lphasescope_v1_site: nop\n"
        "ret\n"
        ".size phasescope_v1_probe_, . - phasescope_v1_probe_\n"
        ".4byte _.stapsdt.base - .\n"
        ".popsection\n"
        ".pushsection .note.stapsdt,\"G\",@note,phasescope_v1_probe_,comdat\n"
        ".balign 4\n"
        ".4byte 8, .Lphasescope_v1_end - .Lphasescope_v1_note, 3\n"
        ".asciz \"stapsdt\"\n"
        ".Lphasescope_v1_note:\n"
        ".8byte .Lphasescope_v1_site, _.stapsdt.base, phasescope_v1_state_\n"
        ".asciz \"phasescope\", \"marker\", \"" PHASESCOPE_ARGUMENTS_ "\"\n"
        ".Lphasescope_v1_end: .balign 4\n"
        ".popsection\n"
        ".endif");

    /* Measuring the text also brings its pages in, which the tracer cannot do. */
    while (bytes && size < 1024 && bytes[size])
        size++;
    phasescope_v1_probe_(kind, text, size, value);
    if (!__atomic_load_n(maybe_valgrind, __ATOMIC_RELAXED))
        return;
    if (phasescope_valgrind_(running_on_valgrind, ""))
        phasescope_dump_(kind, text, size);
    else
        __atomic_store_n(maybe_valgrind, 0, __ATOMIC_RELAXED);
}

PHASESCOPE_INLINE_ void phasescope_marker_(unsigned kind, const char *text, uint64_t value)
{
    if (__builtin_expect(__atomic_load_n(&phasescope_v1_state_, __ATOMIC_RELAXED) != 0, 0))
        phasescope_v1_send_(kind, text, value);
}

PHASESCOPE_INLINE_ void phasescope_leave_(const char *watch)
{
    (void)watch;
    PHASESCOPE_END();
}

#ifdef __cplusplus
}
#endif

#endif
#endif
