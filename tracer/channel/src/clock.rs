//! The times of a thread's calls.
//!
//! Reading the system's clock twice would be a large part of what recording a launch costs. So it is
//! read once a millisecond, and the processor's own counter gives the time since.

use crate::Header;

/// For how many nanoseconds the counter stands in for the clock.
const WINDOW: u64 = 1_000_000;
const FRACTION_BITS: u32 = 24;
/// Two measures of the counter's rate agree if they differ by under one part in this many: a
/// microsecond in a window.
const PRECISION: u64 = 1000;

/// One thread's clock.
#[derive(Default)]
pub struct Clock {
    /// The counter and the clock, when they were last compared.
    ticks: u64,
    nanoseconds: u64,
    /// Nanoseconds a tick, in fixed point.
    rate: u64,
    /// The ticks in a window, or 0 while the counter's rate is in doubt.
    trusted_ticks: u64,
    latest: u64,
}

impl Clock {
    /// Microseconds since the recording started, given the counter. It is never 0, and never goes back.
    #[inline(always)]
    pub fn now(&mut self, ticks: u64, header: &Header) -> u64 {
        self.at(ticks, || header.nanoseconds())
    }

    #[inline(always)]
    fn at(&mut self, ticks: u64, read: impl FnOnce() -> u64) -> u64 {
        let nanoseconds = match ticks.wrapping_sub(self.ticks) {
            since if since < self.trusted_ticks => self.nanoseconds + ((since * self.rate) >> FRACTION_BITS),
            _ => self.compare(ticks, read),
        };
        self.latest = (nanoseconds / 1000).max(self.latest).max(1);
        self.latest
    }

    /// Reads the clock. A counter that has jumped or changed its pace is not used until it is steady again.
    #[cold]
    #[inline(never)]
    fn compare(&mut self, ticks: u64, read: impl FnOnce() -> u64) -> u64 {
        let nanoseconds = read();
        let (passed, counted) =
            (nanoseconds.saturating_sub(self.nanoseconds), ticks.wrapping_sub(self.ticks));
        if passed >= WINDOW {
            let rate = passed.saturating_mul(1 << FRACTION_BITS).checked_div(counted).unwrap_or(0);
            let is_steady = rate.abs_diff(self.rate) < rate / PRECISION;
            let trusted_ticks = if is_steady { (WINDOW << FRACTION_BITS) / rate } else { 0 };
            *self = Self { ticks, nanoseconds, rate, trusted_ticks, ..*self };
        }
        nanoseconds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLS: u64 = 10_000;

    /// The worst error in microseconds and the number of readings, with a call every 7 µs.
    fn follow(counter: impl Fn(u64) -> u64) -> (u64, u64) {
        let (mut clock, mut worst, mut readings, mut latest) = (Clock::default(), 0, 0, 0);
        for nanoseconds in (1..=CALLS).map(|call| call * 7000) {
            let time = clock.at(counter(nanoseconds), || {
                readings += 1;
                nanoseconds
            });
            assert!(time >= std::mem::replace(&mut latest, time));
            worst = worst.max(time.abs_diff(nanoseconds / 1000));
        }
        (worst, readings)
    }

    #[test]
    fn a_steady_counter_spares_most_readings() {
        let (worst, readings) = follow(|nanoseconds| (1 << 50) + nanoseconds * 27 / 10);
        assert!(worst <= 1 && readings < CALLS / 10, "{worst} µs, {readings} readings");
    }

    #[test]
    fn a_counter_that_jumps_or_stands_still_gives_way_to_the_clock() {
        let jumping = |nanoseconds: u64| 3 * nanoseconds + ((nanoseconds / 9_500_000 % 2) << 40);
        assert!(follow(jumping).0 <= 1);
        assert_eq!(follow(|_| 0), (0, CALLS));
    }
}
