//! A ring's bytes as whole frames.

use cugltrace_channel::{Consumer, frame};

/// Frames are read in the ring. One that does not lie there whole and in one piece is put together first.
pub struct Frames {
    pub ring: Consumer,
    /// That frame, or as much of it as has come.
    gathered: Vec<u8>,
}

impl Frames {
    pub fn new(ring: Consumer) -> Self {
        Self { ring, gathered: Vec::new() }
    }

    /// How many bytes have been published and not yet passed.
    pub fn unread(&self) -> usize {
        self.gathered.len() + self.ring.unread()
    }

    /// Reads on until [`Frames::peek`] starts with a whole frame, if the ring has one.
    #[inline]
    pub fn has_frame(&mut self) -> bool {
        frame::first(self.peek()).is_some() || self.find_frame()
    }

    fn find_frame(&mut self) -> bool {
        self.ring.look_for_more();
        while frame::first(self.peek()).is_none() {
            let missing = frame::length(&self.gathered).map_or(1, |length| length - self.gathered.len());
            let here = self.ring.peek();
            let part = &here[..missing.min(here.len())];
            if part.is_empty() {
                return false;
            }
            self.gathered.extend_from_slice(part);
            self.ring.pass(part.len());
        }
        true
    }

    /// The next frames. The last may be cut short.
    #[inline]
    pub fn peek(&self) -> &[u8] {
        if self.gathered.is_empty() { self.ring.peek() } else { &self.gathered }
    }

    /// Moves on by whole frames of those that [`Frames::peek`] gave.
    #[inline]
    pub fn pass(&mut self, length: usize) {
        if self.gathered.is_empty() {
            self.ring.pass(length);
        } else {
            self.gathered.drain(..length);
        }
    }

    /// Forgets a frame whose writer has died in the middle of it.
    pub fn drop_unfinished(&mut self) {
        self.gathered = Vec::new();
    }
}

#[cfg(test)]
mod tests {
    use cugltrace_channel::{Channel, ContentsMode};
    use cugltrace_format::wire;

    use super::*;

    #[test]
    fn frames_come_whole_wherever_the_writes_and_the_ring_end() {
        let channel: &Channel = Box::leak(Box::new(Channel::create(ContentsMode::None).unwrap()));
        let (mut producer, mut frames) =
            (channel.claim().unwrap(), Frames::new(channel.consumer(0).unwrap()));
        let capacity = frames.ring.capacity();
        let lengths = [0, 1, 250, 251, 70_000, capacity / 3, capacity + 5, 7];
        let bodies = Vec::from_iter((0..24).map(|number| vec![number; lengths[usize::from(number) % 8]]));
        let mut stream = Vec::new();
        for body in &bodies {
            wire::frame_bytes(frame::KEEP, body, &mut stream);
        }
        let (mut unsent, mut received) = (&stream[..], Vec::new());
        for step in [1, 2, 3, 300, 99_991].into_iter().cycle() {
            let Some(part @ [_, ..]) = unsent.split_off(..step.min(unsent.len())) else { break };
            producer.write(part);
            while frames.has_frame() {
                let (_, body, length) = frame::first(frames.peek()).unwrap();
                received.push(body.to_vec());
                frames.pass(length);
            }
        }
        assert!(received == bodies);
        assert_eq!(frames.unread(), 0);
    }
}
