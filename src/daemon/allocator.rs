//! Makes the allocator give memory back.

/// Left to itself, glibc keeps freed blocks of up to 32 MiB in each of many arenas, so the copies
/// of one large message add up, and stay.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no safe wrapper has `mallopt`")]
pub fn tune() {
    for (setting, value) in [
        (libc::M_MMAP_THRESHOLD, 512 << 10),
        (libc::M_TRIM_THRESHOLD, 1 << 20),
        (libc::M_ARENA_MAX, 4),
    ] {
        // SAFETY: it takes two numbers, and changes only how later allocations are made.
        unsafe { libc::mallopt(setting, value) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn tune() {}
