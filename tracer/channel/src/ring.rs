//! A stream of bytes from one thread to the launcher.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::{ptr, slice};

use cugltrace_sys::shared_memory::Mapping;
use cugltrace_sys::{arch, errno, wait};

use crate::cache_padded::CachePadded;
use crate::{Channel, Header, frame};

/// The most bytes that [`Producer::publish_short`] takes.
pub const SHORT_WRITE: usize = 256;

/// The room for a ring's [`Control`]. It is no page size, since processes need not agree on that.
pub(crate) const CONTROL_BYTES: usize = 4096;

/// The start of a ring. The counts wrap.
#[repr(C)]
struct Control {
    written: CachePadded<AtomicU32>,
    read: CachePadded<AtomicU32>,
    writer_waits: AtomicU32,
    /// [`ASKED`], or else the position in [`Answer::ALL`] of the last answer.
    answer: AtomicU32,
    /// The number of the thread that has asked.
    asker: AtomicU32,
    /// How much of `piece` is a reply's next part, or [`NO_PIECE`]. The last part does not fill it.
    piece_length: AtomicU32,
    piece: [AtomicU8; PIECE_BYTES],
}

const _: () = assert!(size_of::<Control>() <= CONTROL_BYTES);

const PIECE_BYTES: usize = 3 << 10;
const NO_PIECE: u32 = u32::MAX;
const ASKED: u32 = u32::MAX;

/// What the launcher tells a thread that has [asked](Producer::ask).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Return to the program.
    GoOn,
    /// Send a [`frame::Stopped`], and ask again.
    Stop,
    /// Stop in the debugger.
    Trap,
    /// End the process with a core.
    Abort,
}

impl Answer {
    const ALL: [Self; 4] = [Self::GoOn, Self::Stop, Self::Trap, Self::Abort];
}

struct Ring(Mapping);

impl Ring {
    #[inline]
    fn control(&self) -> &Control {
        // SAFETY: the mapping is aligned and large enough, and a `Control` is all atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }

    /// A power of two.
    #[inline]
    fn capacity(&self) -> usize {
        self.0.len() - CONTROL_BYTES
    }

    /// How much either end works through before it attends to the other.
    fn portion(&self) -> usize {
        self.capacity() / 4
    }

    #[inline]
    fn at(&self, position: u32) -> *mut u8 {
        self.0.as_mut_ptr().wrapping_add(CONTROL_BYTES + (position as usize & (self.capacity() - 1)))
    }

    fn bytes_before_wrap(&self, position: u32) -> usize {
        self.capacity() - (position as usize & (self.capacity() - 1))
    }
}

/// The writing end of a ring.
pub struct Producer {
    channel: &'static Channel,
    /// The channel's, which every call reads.
    header: &'static Header,
    ring: Ring,
    written: u32,
    next: *mut u8,
    /// Bytes from `next` on that can be written in one piece without looking at the launcher's progress.
    room: usize,
    ticket: u64,
    /// Where a short write is put together when the ring has no room for it in one piece.
    spare: [u8; SHORT_WRITE],
}

// SAFETY: `next` points into the ring, which moves with it.
unsafe impl Send for Producer {}

impl Producer {
    pub(crate) fn new(channel: &'static Channel, mapping: Mapping) -> Self {
        let ring = Ring(mapping);
        let written = ring.control().written.0.load(Acquire);
        Self {
            channel,
            header: channel.header(),
            ring,
            written,
            next: ptr::null_mut(),
            room: 0,
            ticket: u64::MAX,
            spare: [0; SHORT_WRITE],
        }
    }

    /// Places what is written next after everything that any thread has written so far.
    ///
    /// Records are ordered by the ticket before them. A thread that still holds the last ticket
    /// needs no new one, so a program with one busy thread writes to no shared word.
    #[inline]
    pub fn order(&mut self) {
        if self.header.last_ticket() != self.ticket {
            self.take_ticket();
        }
    }

    /// How many bytes have been published. It wraps.
    pub fn position(&self) -> u32 {
        self.written
    }

    /// Publishes `bytes`, waiting for room while the launcher lives. They are dropped once the
    /// recording has ended.
    pub fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && (self.room > 0 || self.make_room()) {
            let (now, later) = bytes.split_at(bytes.len().min(self.room));
            // SAFETY: `room` bytes from here lie in the ring, and the launcher has read them.
            unsafe { ptr::copy_nonoverlapping(now.as_ptr(), self.next, now.len()) };
            self.publish(now.len());
            bytes = later;
        }
    }

    /// Where to put a few bytes together for [`Producer::publish_short`]: as a rule, the ring itself.
    #[inline(always)]
    pub fn short_room(&mut self) -> &mut [u8; SHORT_WRITE] {
        // SAFETY: as in `write`.
        if self.room >= SHORT_WRITE { unsafe { &mut *self.next.cast() } } else { &mut self.spare }
    }

    /// As [`Producer::write`], for the first `length` bytes of [`Producer::short_room`].
    #[inline(always)]
    pub fn publish_short(&mut self, length: usize) {
        let length = length.min(SHORT_WRITE);
        if self.room >= SHORT_WRITE { self.publish(length) } else { self.write_spare(length) }
    }

    /// Has the processor fetch so many cache lines of room for the next records. The launcher's core has read that last, and a
    /// driver's first lock would wait for the writes to it.
    #[inline(always)]
    pub fn prefetch(&self, lines: usize) {
        for line in 1..=lines {
            arch::prefetch_for_writing(self.next.wrapping_add(line * arch::CACHE_LINE));
        }
    }

    /// Publishes a [`frame`] with a short body.
    #[inline(always)]
    pub fn write_frame(&mut self, kind: u8, body: &[u8]) {
        let length = frame::put(self.short_room(), kind, body);
        self.publish_short(length);
    }

    /// Waits until the launcher has dealt with all that was published. Once the recording has ended, the answer
    /// is to go on.
    pub fn ask(&mut self, thread: u32) -> Answer {
        let (header, control) = (self.header, self.ring.control());
        control.asker.store(thread, SeqCst);
        control.answer.store(ASKED, SeqCst);
        header.launcher().set();
        while !header.is_closed() {
            self.channel.wait_for_launcher(&control.answer, ASKED);
            if let Some(&answer) = Answer::ALL.get(control.answer.load(SeqCst) as usize) {
                return answer;
            }
        }
        Answer::GoOn
    }

    /// Waits for the reply to a [`frame::TOPIC`], unless the recording ends first.
    pub fn receive(&mut self, thread: u32) -> Option<Vec<u8>> {
        let mut reply = Vec::new();
        while !self.header.is_closed() {
            self.ring.control().piece_length.store(NO_PIECE, SeqCst);
            self.ask(thread);
            let control = self.ring.control();
            // Under `--break`, an answer may come before the reply does.
            if let Some(piece) = control.piece.get(..control.piece_length.load(SeqCst) as usize) {
                reply.extend(piece.iter().map(|byte| byte.load(Relaxed)));
                if piece.len() < PIECE_BYTES {
                    return Some(reply);
                }
            }
        }
        None
    }

    #[cold]
    fn write_spare(&mut self, length: usize) {
        let bytes = self.spare;
        self.write(&bytes[..length]);
    }

    #[inline(never)]
    fn take_ticket(&mut self) {
        let ticket = self.header.take_ticket();
        self.ticket = ticket;
        self.write_frame(frame::TICKET, &ticket.to_le_bytes());
    }

    #[inline]
    fn publish(&mut self, length: usize) {
        self.room -= length;
        self.next = self.next.wrapping_add(length);
        self.written = self.written.wrapping_add(length as u32);
        self.ring.control().written.0.store(self.written, Release);
    }

    #[cold]
    fn make_room(&mut self) -> bool {
        // This waits in the middle of the program's call.
        let _errno = errno::keep();
        let (header, control, capacity) = (self.header, self.ring.control(), self.ring.capacity());
        while !header.is_closed() {
            let read = control.read.0.load(SeqCst);
            let used = self.written.wrapping_sub(read) as usize;
            if used >= self.ring.portion() {
                header.launcher().set();
            }
            if used < capacity {
                self.next = self.ring.at(self.written);
                self.room =
                    (capacity - used).min(self.ring.portion()).min(self.ring.bytes_before_wrap(self.written));
                return true;
            }
            control.writer_waits.store(1, SeqCst);
            self.channel.wait_for_launcher(&control.read.0, read);
        }
        false
    }
}

/// The reading end of a ring. Bytes are read where they lie.
pub struct Consumer {
    ring: Ring,
    read: u32,
    /// How many bytes after `read` are known to have been published.
    seen: usize,
    /// How many bytes before `read` the writer does not yet know to be free.
    unreleased: usize,
}

impl Consumer {
    pub(crate) fn new(mapping: Mapping) -> Self {
        Self { ring: Ring(mapping), read: 0, seen: 0, unreleased: 0 }
    }

    /// The bytes that the ring can hold.
    pub fn capacity(&self) -> usize {
        self.ring.capacity()
    }

    /// How many bytes have been published and not yet read.
    pub fn unread(&self) -> usize {
        (self.ring.control().written.0.load(SeqCst).wrapping_sub(self.read) as usize).min(self.capacity())
    }

    /// Whether enough is unread that the writer wants the launcher awake.
    pub fn is_filling(&self) -> bool {
        self.unread() >= self.ring.portion()
    }

    /// The thread that is waiting for an answer, if one is. It publishes nothing until it has that.
    pub fn asker(&self) -> Option<u32> {
        let control = self.ring.control();
        (control.answer.load(SeqCst) == ASKED).then(|| control.asker.load(SeqCst))
    }

    /// Ends the wait of the [`Consumer::asker`].
    pub fn answer(&self, answer: Answer) {
        self.ring.control().answer.store(answer as u32, SeqCst);
        wait::wake(&self.ring.control().answer);
    }

    /// Gives the [`Consumer::asker`] the start of `reply`, and says whether that was the last of it.
    pub fn reply(&self, reply: &mut VecDeque<u8>) -> bool {
        let (control, length) = (self.ring.control(), reply.len().min(PIECE_BYTES));
        for (to, byte) in control.piece.iter().zip(reply.drain(..length)) {
            to.store(byte, Relaxed);
        }
        control.piece_length.store(length as u32, SeqCst);
        self.answer(Answer::GoOn);
        length < PIECE_BYTES
    }

    /// Finds out how far the writer has got, which takes a line out of its cache.
    pub fn look_for_more(&mut self) {
        self.seen = self.unread();
    }

    /// The next of the bytes that were there at the last [look](Consumer::look_for_more), up to a portion.
    #[inline]
    pub fn peek(&self) -> &[u8] {
        let length = self.seen.min(self.ring.portion()).min(self.ring.bytes_before_wrap(self.read));
        // SAFETY: the range lies in the ring, and the writer leaves it alone until it is released.
        unsafe { slice::from_raw_parts(self.ring.at(self.read), length) }
    }

    /// Moves on by some of what [`Consumer::peek`] gave. The writer gets their room back in large steps.
    #[inline]
    pub fn pass(&mut self, length: usize) {
        self.read = self.read.wrapping_add(length as u32);
        self.seen -= length;
        self.unreleased += length;
        if self.unreleased >= self.ring.portion() / 2 {
            self.release();
        }
    }

    /// Gives the writer the room of all that has been passed.
    pub fn release(&mut self) {
        if std::mem::take(&mut self.unreleased) == 0 {
            return;
        }
        let control = self.ring.control();
        control.read.0.store(self.read, SeqCst);
        if control.writer_waits.swap(0, SeqCst) != 0 {
            wait::wake(&control.read.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::ContentsMode;

    fn channel() -> (&'static Channel, &'static Channel) {
        let launcher = Box::leak(Box::new(Channel::create(ContentsMode::None).unwrap()));
        (launcher, Box::leak(Box::new(Channel::join(&launcher.address()).unwrap())))
    }

    #[test]
    fn a_stream_longer_than_the_ring_arrives_whole() {
        let (launcher, program) = channel();
        let sent: Vec<u8> = (0..5_000_000u32).map(|n| (n % 251) as u8).collect();
        let mut producer = program.claim().unwrap();
        let mut consumer = launcher.consumer(0).unwrap();
        let mut received = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for part in sent.chunks(1_500_000) {
                    producer.write(part);
                }
            });
            while received.len() < sent.len() {
                launcher.header().launcher().wait(Duration::from_millis(5));
                consumer.look_for_more();
                while let part @ [_, ..] = consumer.peek() {
                    received.extend_from_slice(part);
                    consumer.pass(part.len());
                }
                consumer.release();
            }
        });
        assert!(received == sent);
    }

    #[test]
    fn a_writer_gives_up_once_the_launcher_is_gone() {
        let launcher = Channel::create(ContentsMode::None).unwrap();
        let program = Box::leak(Box::new(Channel::join(&launcher.address()).unwrap()));
        let mut producer = program.claim().unwrap();
        drop(launcher);
        producer.write(&vec![0; 2 << 20]);
        assert!(program.header().is_closed());
    }

    #[test]
    fn a_thread_that_asks_gets_its_answer_or_goes_on_without_the_launcher() {
        let launcher = Channel::create(ContentsMode::None).unwrap();
        let mut producer = Box::leak(Box::new(Channel::join(&launcher.address()).unwrap())).claim().unwrap();
        let consumer = launcher.consumer(0).unwrap();
        let asking = std::thread::spawn(move || [7, 8].map(|thread| producer.ask(thread)));
        let wait_for = |thread| {
            while consumer.asker() != Some(thread) {
                launcher.header().launcher().wait(Duration::from_millis(5));
            }
        };
        wait_for(7);
        consumer.answer(Answer::Abort);
        wait_for(8);
        drop(launcher);
        assert_eq!(asking.join().unwrap(), [Answer::Abort, Answer::GoOn]);
    }

    #[test]
    fn a_reply_of_any_length_arrives_whole() {
        let (launcher, program) = channel();
        let (mut producer, consumer) = (program.claim().unwrap(), launcher.consumer(0).unwrap());
        for length in [0, 1, PIECE_BYTES, 2 * PIECE_BYTES + 1] {
            let sent = Vec::from_iter((0..length).map(|n| (n % 251) as u8));
            let mut unsent = VecDeque::from(sent.clone());
            std::thread::scope(|scope| {
                let receiving = scope.spawn(|| producer.receive(0));
                while consumer.asker().is_none() || !consumer.reply(&mut unsent) {
                    launcher.header().launcher().wait(Duration::from_millis(5));
                }
                assert_eq!(receiving.join().unwrap(), Some(sent));
            });
        }
    }

    #[test]
    fn a_ticket_is_taken_only_after_another_thread_took_one() {
        let (launcher, program) = channel();
        let (mut first, mut second) = (program.claim().unwrap(), program.claim().unwrap());
        first.order();
        first.order();
        second.order();
        first.order();
        assert_eq!(launcher.header().last_ticket(), 3);
    }
}
