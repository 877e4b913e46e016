//! The USDT probe and Callgrind's client requests. phasescope.h has the same, with the reasons.

use crate::Kind;
use core::arch::asm;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

const MAYBE_VALGRIND: u32 = u32::from_ne_bytes([0, 0, 1, 0]);
const TEXT_LIMIT: usize = 256;

/// The first two bytes are the probe's semaphore, which the kernel writes. It begins a page.
#[repr(C, align(4096))]
struct State(AtomicU32);

#[link_section = ".probes"]
static STATE: State = State(AtomicU32::new(MAYBE_VALGRIND));

/// The note would outlive a `send` that the linker discards, and point at nothing.
#[used]
static KEEP: fn(Kind, &str, u64) = send;

#[inline(always)]
pub fn marker(kind: Kind, text: &str, value: u64) {
    if STATE.0.load(Relaxed) != 0 {
        send(kind, text, value);
    }
}

/// Each copy of this crate in a process counts from a place of its own.
pub fn new_id() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let origin = (&COUNT as *const AtomicU64 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);

    origin.wrapping_add(COUNT.fetch_add(1, Relaxed)) | 1 << 63
}

macro_rules! probe {
    ($arguments:literal, $($operands:tt)*) => {
        asm!(
            "990: nop",
            ".pushsection .note.stapsdt, \"\", \"note\"",
            ".balign 4",
            ".4byte 8, 992f - 991f, 3",
            ".asciz \"stapsdt\"",
            "991: .8byte 990b, _.stapsdt.base, {state}",
            concat!(".asciz \"phasescope\", \"marker\", \"", $arguments, "\""),
            "992: .balign 4",
            ".popsection",
            ".ifndef _.stapsdt.base",
            ".pushsection .stapsdt.base, \"aGR\", \"progbits\", .stapsdt.base, comdat",
            ".weak _.stapsdt.base",
            ".hidden _.stapsdt.base",
            "_.stapsdt.base: .byte 0",
            ".size _.stapsdt.base, 1",
            ".popsection",
            ".endif",
            state = sym STATE,
            $($operands)*
            options(readonly, nostack, preserves_flags),
        )
    };
}

#[cold]
#[inline(never)]
fn send(kind: Kind, text: &str, value: u64) {
    let shown = &text.as_bytes()[..text.len().min(TEXT_LIMIT)];

    // SAFETY: the bytes are borrowed, and the probe is a nop.
    unsafe {
        // The tracer cannot bring the text's pages in.
        for byte in [shown.first(), shown.last()].into_iter().flatten() {
            core::ptr::read_volatile(byte);
        }
        #[cfg(target_arch = "x86_64")]
        probe!("8@%rdi 8@%rsi 8@%rdx 8@%rcx",
            in("rdi") kind as u64, in("rsi") text.as_ptr(), in("rdx") text.len(), in("rcx") value,);
        #[cfg(target_arch = "aarch64")]
        probe!("8@x0 8@x1 8@x2 8@x3",
            in("x0") kind as u64, in("x1") text.as_ptr(), in("x2") text.len(), in("x3") value,);
    }
    if STATE.0.load(Relaxed) & MAYBE_VALGRIND != 0 {
        tell_callgrind(kind, shown);
    }
}

fn tell_callgrind(kind: Kind, name: &[u8]) {
    const RUNNING_ON_VALGRIND: u64 = 0x1001;
    const DUMP_STATS_AT: u64 = 0x4354_0003;
    const BEGIN: &[u8] = b"phasescope:begin:";

    if valgrind(RUNNING_ON_VALGRIND, b"\0") == 0 {
        STATE.0.fetch_and(!MAYBE_VALGRIND, Relaxed);
    } else if let Kind::Begin = kind {
        let mut label = [0; BEGIN.len() + TEXT_LIMIT + 1];

        for (to, &byte) in label.iter_mut().zip(BEGIN.iter().chain(name)) {
            *to = if b"\r\n".contains(&byte) { b' ' } else { byte };
        }
        valgrind(DUMP_STATS_AT, &label);
    } else if let Kind::End = kind {
        valgrind(DUMP_STATS_AT, b"phasescope:end\0");
    }
}

/// `text` ends with a NUL. Returns 0 without Valgrind.
fn valgrind(request: u64, text: &[u8]) -> u64 {
    let block = [request, text.as_ptr() as u64, 0, 0, 0, 0];
    let mut answer = 0;

    // SAFETY: the rotations add up to whole turns, so only Valgrind gives these any effect.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            inout("rdx") answer, in("rax") block.as_ptr(), options(nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10", inout("x3") answer, in("x4") block.as_ptr(), options(nostack));
    }
    answer
}
